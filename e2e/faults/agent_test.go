//go:build e2e && linux

package faults

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// scripted names the agent that this test binary can be. It cannot load a session, so each new process is handed off to.
const scripted = "scripted"

type call struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID  string
		MCPServers json.RawMessage
		Prompt     []struct{ Text string }
	}
}

type agent struct {
	out     *bufio.Writer
	ledger  *os.File
	session string
	servers json.RawMessage
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// beAgent has turn play each prompt, which it gets as the texts of its blocks.
func beAgent(ledger string, turn func(a *agent, blocks []string) (result string)) {
	a := &agent{out: bufio.NewWriter(os.Stdout), ledger: must(os.OpenFile(ledger, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))}
	for in := json.NewDecoder(os.Stdin); ; {
		var c call
		if in.Decode(&c) != nil {
			return
		}
		result := `"result":{}`
		switch c.Method {
		case "initialize":
			result = `"result":{"protocolVersion":1,"agentCapabilities":{"mcpCapabilities":{"http":true}}}`
		case "session/new":
			a.servers = c.Params.MCPServers
			result = fmt.Sprintf(`"result":{"sessionId":%q,"configOptions":[]}`, rand.Text())
		case "session/prompt":
			a.session = c.Params.SessionID
			var blocks []string
			for _, block := range c.Params.Prompt {
				blocks = append(blocks, block.Text)
			}
			result = turn(a, blocks)
		}
		if c.ID != nil {
			fmt.Fprintf(a.out, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", c.ID, result)
		}
		_ = a.out.Flush()
	}
}

func (a *agent) turn(blocks []string) (result string) {
	message := blocks[len(blocks)-1]
	fmt.Fprintln(a.ledger, message[:min(len(message), 100)])
	directive, rest, _ := strings.Cut(message, " ")
	count, _ := strconv.Atoi(strings.Split(rest, " ")[0])
	switch directive {
	case "@tools": // of 4 KiB each, which cannot be merged
		for i := range count {
			a.update(fmt.Sprintf(`{"sessionUpdate":"tool_call","toolCallId":"%d","title":"Read","status":"completed","rawOutput":%q}`,
				i, strings.Repeat(rand.Text(), 4<<10/26)))
		}
	case "@line": // of so many MiB and of a kind, which cannot be compressed much, once a named pipe is closed
		words := strings.SplitN(rest, " ", 3)
		must(os.ReadFile(words[2]))
		kind := lineKinds[words[1]]
		before, after, _ := strings.Cut(kind.update, "…")
		fmt.Fprintf(a.out, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%q,"update":%s`, a.session, before)
		for random := make([]byte, 96); count > 0; count-- {
			for range 1 << 20 / 128 {
				must(rand.Read(random))
				fmt.Fprint(a.out, base64.StdEncoding.EncodeToString(random)[len(kind.newline):], kind.newline)
			}
		}
		fmt.Fprintln(a.out, after+"}}")
		return `"result":{"stopReason":"end_turn"}`
	case "@spawn": // a grandchild that only SIGKILL ends
		must(0, exec.Command("sh", "-c", "trap '' TERM HUP; sleep 1000 & wait").Start())
	case "@endless":
		for chunk := strings.Repeat("x", 1<<16); ; {
			must(a.out.WriteString(chunk))
		}
	case "@nest":
		a.update(`{"sessionUpdate":"other","deep":` + strings.Repeat("[", count) + strings.Repeat("]", count) + "}")
	case "@hang":
		a.say("hanging")
		must(0, a.out.Flush())
		_, _ = os.Stdin.Read(make([]byte, 1))
		os.Exit(0)
	case "@tell": // to the ledger, which the runtime never reads
		fmt.Fprintln(a.ledger, a.secrets())
	case "@die":
		fmt.Fprintln(os.Stderr, "last words:", a.secrets())
		os.Exit(7)
	case "@refuse":
		return fmt.Sprintf(`"error":{"code":-32603,"message":%s}`, must(json.Marshal("last words: "+a.secrets())))
	}
	a.say("done")
	return `"result":{"stopReason":"end_turn"}`
}

// secrets is all that the agent was given and that a careless one would print.
func (a *agent) secrets() string {
	return strings.Join(os.Environ(), " ") + " " + string(a.servers)
}

func (a *agent) say(text string) {
	a.update(fmt.Sprintf(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}`, text))
}

func (a *agent) update(update string) {
	fmt.Fprintf(a.out, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%q,"update":%s}}`+"\n", a.session, update)
}
