//go:build e2e && linux

package cluster

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/app/demo"
)

// The test binary is also an agent: the demo agent, with a witness in its working folder that no
// node can edit, and with these prompts of its own.
const (
	agentArgument = "scripted-agent"

	// hold starts a tool call, and talks until the file releaseFile is there.
	hold = "@hold"
	// burst makes as many tool calls as the number after it, with the ids 0, 1 and so on.
	burst = "@burst"
	// digest answers with the SHA-256 of the prompt.
	digest = "@digest"

	// journalFile has a line for each prompt that reached an agent.
	journalFile = "journal"
	// overlapFile is made by an agent that finds another at work in its folder.
	overlapFile = "overlap"
	releaseFile = "release"
)

type agent struct {
	writing   sync.Mutex
	cancelled atomic.Bool
}

func serveAgent(sessions string) error {
	journal, err := os.OpenFile(journalFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if syscall.Flock(int(journal.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		if err := os.WriteFile(overlapFile, nil, 0o600); err != nil {
			return err
		}
	}
	a := &agent{}
	forDemo, toDemo := io.Pipe()
	go func() { toDemo.CloseWithError(a.filter(journal, toDemo)) }()
	return errors.Join(demo.Serve(sessions, forDemo, a), journal.Close())
}

func (a *agent) filter(journal, toDemo io.Writer) error {
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		switch gjson.Get(line, "method").Str {
		case "session/cancel":
			a.cancelled.Store(true)
		case "session/prompt":
			blocks := gjson.Get(line, "params.prompt").Array()
			text := blocks[len(blocks)-1].Get("text").Str
			if _, err := fmt.Fprintf(journal, "%.100s\n", text); err != nil {
				return err
			}
			if directive, _, _ := strings.Cut(text, " "); directive == hold || directive == burst || directive == digest {
				a.cancelled.Store(false)
				go a.play(gjson.Get(line, "id").Raw, gjson.Get(line, "params.sessionId").Raw, text)
				continue
			}
		}
		if _, err := io.WriteString(toDemo, line); err != nil {
			return err
		}
	}
}

func (a *agent) play(request, session, text string) {
	update := func(format string, args ...any) {
		fmt.Fprintf(a, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%s,"update":%s}}`+"\n", session, fmt.Sprintf(format, args...))
	}
	call := func(id int) {
		update(`{"sessionUpdate":"tool_call","toolCallId":"%d","title":"Work","status":"completed"}`, id)
	}
	say := func(text string) {
		quoted, _ := json.Marshal(text)
		update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s}}`, quoted)
	}
	switch directive, rest, _ := strings.Cut(text, " "); directive {
	case hold:
		call(0)
		for i := 0; !a.cancelled.Load() && os.Remove(releaseFile) != nil; i++ {
			say(fmt.Sprint(i, " "))
			time.Sleep(50 * time.Millisecond)
		}
	case burst:
		count, _ := strconv.Atoi(rest)
		for i := range count {
			call(i)
		}
	case digest:
		say(sum(text))
	}
	reason := "end_turn"
	if a.cancelled.Load() {
		reason = "cancelled"
	}
	fmt.Fprintf(a, `{"jsonrpc":"2.0","id":%s,"result":{"stopReason":%q}}`+"\n", request, reason)
}

func (a *agent) Write(line []byte) (int, error) {
	a.writing.Lock()
	defer a.writing.Unlock()
	return os.Stdout.Write(line)
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
