//go:build unix

package acp

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

const longSize = 2 << 20

func callWith(output string) string {
	return notify(`{"sessionUpdate":"tool_call","toolCallId":"1","rawOutput":"` + output + `"}`)
}

func askWith(id, input string) string {
	return `{"id":"` + id + `","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"1","rawInput":"` + input + `"}}}`
}

func asksOnly(ask func(driver.PermissionRequest)) driver.Host {
	return driver.Host{Report: func(string, ...driver.Update) {}, Ask: func(_ string, request driver.PermissionRequest) { ask(request) }}
}

func heap() (inUse, allocated int) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc), int(stats.TotalAlloc)
}

// talker is an agent on a budget, whose reports are stored when the test says so.
type talker struct {
	*io.PipeWriter
	line  *credit.Line
	loans chan credit.Loan
	// written counts the bytes that its pipe has taken.
	written atomic.Int64
}

func newTalker(t *testing.T, budget *credit.Budget, dir string) *talker {
	from, to := io.Pipe()
	a := &talker{PipeWriter: to, line: budget.NewLine(), loans: make(chan credit.Loan, 8)}
	c := listener(driver.Host{Report: func(_ string, updates ...driver.Update) { a.loans <- a.line.Borrow(proto.Size(updates[0].Event)) }}, limits.Limits{})
	c.agent.Credit, c.agent.TempDir = a.line, dir
	go func() { assert.NoError(t, c.readFrom(from)) }()
	t.Cleanup(func() {
		a.line.Close()
		require.NoError(t, to.Close())
	})
	return a
}

// send returns once the texts are written, or the pipe takes no more.
func (a *talker) send(texts ...[]byte) {
	go func() {
		for _, text := range texts {
			n, _ := a.Write(text)
			a.written.Add(int64(n))
		}
	}()
	synctest.Wait()
}

func TestAgentsThatStallInMidLineHoldNeitherMemoryNorBudget(t *testing.T) {
	dir, line := t.TempDir(), []byte(callWith(strings.Repeat("x", longSize))+"\n")
	synctest.Test(t, func(t *testing.T) {
		budget := credit.NewBudget(3 * longSize)
		before, _ := heap()
		for range 4 {
			newTalker(t, budget, dir).send(line[:longSize])
		}
		after, _ := heap()
		require.Less(t, after-before, 4*2*longLine)
		require.True(t, budget.Unused())

		whole := newTalker(t, budget, dir)
		whole.send(line)
		require.Len(t, whole.loans, 1)
	})
	require.Empty(t, must(os.ReadDir(dir)))
}

func TestALongLineWaitsForTheBudgetAndItsPipeWithIt(t *testing.T) {
	dir, long, short := t.TempDir(), []byte(callWith(strings.Repeat("x", longSize))+"\n"), []byte(say("hello")+"\n")
	synctest.Test(t, func(t *testing.T) {
		budget := credit.NewBudget(4 * longSize)
		first, second, ended, quiet := newTalker(t, budget, dir), newTalker(t, budget, dir), newTalker(t, budget, dir), newTalker(t, budget, dir)
		first.send(long)
		second.send(long, short)
		ended.send(long, short)
		quiet.send(short)
		require.Empty(t, second.loans)
		require.EqualValues(t, len(long), second.written.Load())
		require.Len(t, quiet.loans, 1, "a short line does not wait for long ones")

		ended.line.Close()
		synctest.Wait()
		require.EqualValues(t, len(long)+len(short), ended.written.Load(), "an agent that is being ended can write on")
		require.Empty(t, ended.loans)

		(<-first.loans).Repay()
		(<-second.loans).Repay()
		(<-second.loans).Repay()
		(<-quiet.loans).Repay()
		require.True(t, budget.Unused())
	})
}

func TestALongLineIsCopiedOnlyToDecodeIt(t *testing.T) {
	text := strings.Repeat("x", 4*longSize)
	for name, c := range map[string]struct {
		line   string
		copies int
	}{
		"a tool call":       {callWith(text + `\n`), 1},
		"a request":         {askWith("1", text+`\n`), 1},
		"an unknown update": {notify(`{"sessionUpdate":"other","text":"` + text + `"}`), 1},
		"text":              {say(text), 1},
		"text with escapes": {chunk("agent_message", `"`+text+`\n"`), 2},
		"an image":          {chunkOf(`{"type":"image","data":"` + text + `"}`), 2},
	} {
		heard := 0
		conn := listener(driver.Host{
			Report: func(_ string, updates ...driver.Update) { heard += proto.Size(updates[0].Event) },
			Ask:    func(_ string, request driver.PermissionRequest) { heard += proto.Size(request.ToolCall) },
		}, limits.Limits{})
		conn.agent.TempDir = t.TempDir()
		_, before := heap()
		require.NoError(t, conn.readFrom(strings.NewReader(c.line)))
		_, after := heap()
		assert.Greater(t, heard, len(text)*3/4, name)
		assert.Less(t, after-before, c.copies*len(text)+len(text)/4, name)
	}
}

func TestALongLineIsWholeWithAFileOrWithout(t *testing.T) {
	var text strings.Builder
	for i := 0; text.Len() < 3*longLine; i++ {
		fmt.Fprint(&text, i, " ")
	}
	line := say(text.String())
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		r := &recorder{}
		c := listener(r.host(), limits.Limits{LineBytes: len(line)})
		c.agent.TempDir = dir
		require.NoError(t, c.readFrom(iotest.HalfReader(strings.NewReader(say("<")+"\n"+line+"\r\n"+line+"\n"+say(">")))))
		require.Equal(t, "<"+text.String()+text.String()+">", strings.ReplaceAll(strings.Join(r.story(), ""), "say ", ""))
	}
}

func TestAnAgentThatReadsNoAnswersIsSlowedThroughItsPipe(t *testing.T) {
	id := strings.Repeat("7", 32<<10)
	for name, request := range map[string]string{"the host's": askWith(id, ""), "the reader's own": `{"id":"` + id + `","method":"unknown"}`} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const count = 4 * unreadBytes / (32 << 10)
				c := listener(asksOnly(func(request driver.PermissionRequest) { request.Answer("") }), limits.Limits{})
				stdin, toAgent := io.Pipe()
				c.out = newOutbox(toAgent)
				stdout := strings.NewReader(strings.Repeat(request+"\n", count))
				go func() {
					assert.NoError(t, c.readFrom(stdout))
					c.out.wait()
					assert.NoError(t, toAgent.Close())
				}()
				synctest.Wait()
				require.Less(t, int(stdout.Size())-stdout.Len(), unreadBytes+3*busyBuffer)
				require.Equal(t, count, strings.Count(string(must(io.ReadAll(stdin))), "\n"), "none is lost")
			})
		})
	}
}

func TestTheIdsOfOpenRequestsAreBounded(t *testing.T) {
	c := listener(asksOnly(func(driver.PermissionRequest) {}), limits.Limits{LineBytes: 4 << 10})
	ask := askWith(strings.Repeat("7", 3<<10), "") + "\n"
	require.NoError(t, c.readFrom(strings.NewReader(ask)))
	require.NoError(t, c.cause)
	require.NoError(t, c.readFrom(strings.NewReader(ask)))
	require.ErrorIs(t, c.cause, fault.Limit)
}
