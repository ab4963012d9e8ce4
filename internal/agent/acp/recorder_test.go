package acp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// recorder is a host that keeps what it is told.
type recorder struct {
	mu      sync.Mutex
	updates []driver.Update
	lines   []string
	reports int
	// heard has a token after each report.
	heard     chan struct{}
	asks      chan driver.PermissionRequest
	questions chan driver.Question
	withdrawn chan string
	exited    chan error
}

func (r *recorder) host() driver.Host {
	r.heard, r.asks, r.exited = make(chan struct{}, 1), make(chan driver.PermissionRequest, 1024), make(chan error, 2)
	r.questions, r.withdrawn = make(chan driver.Question, 1024), make(chan string, 1024)
	return driver.Host{
		Question: func(_ string, question driver.Question) { r.questions <- question },
		Withdraw: func(id string) { r.withdrawn <- id },
		Report: func(id string, updates ...driver.Update) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.reports++
			for _, update := range updates {
				r.updates = append(r.updates, update)
				r.note(strings.TrimPrefix(id+": "+describe(update), "s: "))
			}
			select {
			case r.heard <- struct{}{}:
			default:
			}
		},
		Ask: func(id string, request driver.PermissionRequest) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.note(strings.TrimPrefix(id+": ask "+request.ToolCall.GetId(), "s: "))
			select {
			case r.asks <- request:
			default:
			}
		},
		Exited: func(cause error) { r.exited <- cause },
	}
}

// note joins text, as where a batch ends is chance.
func (r *recorder) note(line string) {
	for _, kind := range []string{"say ", "think "} {
		if last := len(r.lines) - 1; last >= 0 && strings.HasPrefix(line, kind) && strings.HasPrefix(r.lines[last], kind) {
			r.lines[last] += line[len(kind):]
			return
		}
	}
	r.lines = append(r.lines, line)
}

// story is one line for each thing that the host was told.
func (r *recorder) story() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines)
}

func describe(update driver.Update) string {
	if update.TurnOver {
		return "over"
	}
	if catalog := update.Catalog; catalog != nil {
		words := []string{"catalog"}
		for _, o := range append([]*messages.Option{catalog.GetModel(), catalog.GetMode()}, catalog.GetOptions()...) {
			if o != nil {
				words = append(words, fmt.Sprintf("%s=%s%v", o.GetId(), o.GetCurrent(), o.GetValues()))
			}
		}
		return strings.Join(words, " ")
	}
	call := func(c *messages.ToolCall) string {
		return strings.Join([]string{c.GetId(), c.GetTitle(), c.GetKind(), c.GetStatus(), c.GetJson()}, "|")
	}
	switch e := update.Event; {
	case e.GetAgentMessage().GetContent() != nil:
		content := e.GetAgentMessage().GetContent()
		return fmt.Sprintf("content %s%s %s%s", content.GetImage().GetMimeType(), content.GetFile().GetUri(), content.GetImage().GetData(), content.GetFile().GetData())
	case e.GetAgentMessage() != nil:
		return "say " + e.GetAgentMessage().GetText()
	case e.GetAgentThought() != nil:
		return "think " + e.GetAgentThought().GetText()
	case e.GetToolCall() != nil:
		return "call " + call(e.GetToolCall())
	case e.GetToolCallUpdate() != nil:
		return "update " + call(e.GetToolCallUpdate())
	case e.GetUsage() != nil:
		return fmt.Sprintf("usage %d/%d %v%s", e.GetUsage().GetUsed(), e.GetUsage().GetWindow(), e.GetUsage().GetCost(), e.GetUsage().GetCurrency())
	case e.GetAgentCommands() != nil:
		return fmt.Sprint("commands ", e.GetAgentCommands().GetNames())
	case e.GetOtherUpdate().GetNotice() != nil:
		return e.GetOtherUpdate().GetNotice().GetSeverity() + ": " + e.GetOtherUpdate().GetNotice().GetText()
	default:
		return "other " + e.GetOtherUpdate().GetKind() + " " + e.GetOtherUpdate().GetJson()
	}
}

func notifyFor(id, update string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"` + id + `","update":` + update + `}}`
}

func notify(update string) string { return notifyFor("s", update) }

// chunk takes the text as a JSON literal.
func chunk(kind, literal string) string {
	return notify(`{"sessionUpdate":"` + kind + `_chunk","content":{"type":"text","text":` + literal + `}}`)
}

func say(text string) string { return chunk("agent_message", strconv.Quote(text)) }

func user(text string) string { return chunk("user_message", strconv.Quote(text)) }
