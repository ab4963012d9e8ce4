package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// holdFor is how long a call such as "Terminal" waits for the update that gives its command.
	holdFor = time.Second
	// mostNamed bounds the memory for calls that never end.
	mostNamed = 1024
)

// toolLines writes a line for each tool call, and another if its command or files change or it fails.
type toolLines struct {
	console *terminal.Console
	// named holds the last line of each open call whose command, file or tool is known.
	named map[string]string
	// held is the call whose line is put off.
	held *messages.ToolCall
}

func (t *toolLines) started(call *messages.ToolCall) {
	t.release()
	delete(t.named, call.GetId())
	t.held = call
	if hasTarget(call) || work.Finished(call) || !slices.Contains([]string{"execute", "read", "edit", "delete", "move"}, call.GetKind()) {
		t.release()
	}
	t.ended(call)
}

// changed takes the merged call.
func (t *toolLines) changed(call *messages.ToolCall) {
	if t.held != nil && t.held.GetId() == call.GetId() {
		t.held = call
		if hasTarget(call) || work.Finished(call) {
			t.release()
		}
	} else if hasTarget(call) && t.named[call.GetId()] != summary(call) {
		t.write(call)
	}
	t.ended(call)
}

// release writes the line that was put off, if there is one.
func (t *toolLines) release() {
	if call := t.held; call != nil {
		t.held = nil
		t.write(call)
	}
}

// overdue fires when the held line has waited long enough. It is nil if there is none.
func (t *toolLines) overdue() <-chan time.Time {
	if t.held == nil {
		return nil
	}
	return time.After(holdFor)
}

func (t *toolLines) write(call *messages.ToolCall) {
	line := summary(call)
	t.console.Say(terminal.Faint, "[tool] "+line)
	if hasTarget(call) {
		if t.named == nil || len(t.named) >= mostNamed {
			t.named = map[string]string{}
		}
		t.named[call.GetId()] = line
	}
}

func (t *toolLines) ended(call *messages.ToolCall) {
	if !work.Finished(call) {
		return
	}
	delete(t.named, call.GetId())
	if code := call.GetExitCode(); code != 0 {
		t.console.Say(terminal.Faint, fmt.Sprintf("[tool failed] %s (exit status %d)", summary(call), code))
	} else if call.GetStatus() == "failed" {
		t.console.Say(terminal.Faint, "[tool failed] "+summary(call))
	}
}

// cutShort takes the calls that were still open when their agent or their run ended.
func (t *toolLines) cutShort(calls []*messages.ToolCall) {
	t.named = nil
	for _, call := range calls {
		t.console.Say(terminal.Faint, "[tool ended unfinished] "+summary(call))
	}
}

// summary names a call on one line. A title that is all there is to go by stays whole, as it may be the command.
func summary(call *messages.ToolCall) string {
	if call = work.Typed(call); !hasTarget(call) && strings.TrimSpace(call.GetTitle()) != "" {
		return terminal.Line(call.GetTitle())
	}
	return work.Summary(call)
}

func hasTarget(call *messages.ToolCall) bool {
	return call.GetCommand() != "" || len(call.GetPaths()) > 0 || call.GetMcpTool() != ""
}
