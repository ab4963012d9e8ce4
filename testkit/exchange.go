package testkit

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// exchange is one call in progress, and what its steps have decided about its answer.
type exchange struct {
	ctx    context.Context
	conn   *conn
	native *native
	id     string
	turn   driver.Turn
	// spent is what the turn has used so far, or nil.
	spent *messages.TokenCounts
	// messageID goes on text that has none, to part it from a tool's result.
	messageID string

	scripted, withhold, noReplay, pretend, noWait bool
}

func (x *exchange) run(s script) error {
	steps := s.steps
	if !slices.ContainsFunc(steps, func(step Step) bool { return step.pause }) {
		steps = append([]Step{Pause()}, steps...)
	}
	for _, step := range steps {
		switch {
		case step.pause && s.hold != nil:
			if !s.hold.wait(x.ctx, x.conn.gone) {
				return x.interruption()
			}
			s.hold = nil
		case step.do != nil:
			if err := step.do(x); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *exchange) interruption() error {
	if closed(x.conn.gone) {
		return errGone
	}
	return cmp.Or(x.ctx.Err(), context.Canceled)
}

func (x *exchange) send(payload proto.Message) {
	event := proto.CloneOf(asEvent(payload))
	if text := event.GetAgentMessage(); text != nil {
		text.MessageId = cmp.Or(text.GetMessageId(), x.messageID)
	}
	x.conn.host.Report(x.id, driver.Update{Event: event})
}

func (x *exchange) reportCatalog() {
	var catalog *messages.Catalog
	x.conn.agent.change(func() { catalog = proto.CloneOf(x.native.catalog) })
	x.conn.host.Report(x.id, driver.Update{Catalog: catalog})
}

func (x *exchange) change(field, value string) (err error) {
	agent := x.conn.agent
	agent.change(func() { err = x.native.set(field, value, agent.perModel) })
	if err == nil {
		x.reportCatalog()
	}
	return err
}

func (x *exchange) dropPrompt() {
	m := x.native.memory
	x.conn.agent.change(func() { m.turns = m.turns[:max(0, len(m.turns)-1)] })
}
