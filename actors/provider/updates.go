package provider

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// Bounds on what is kept of native sessions that may turn out to be ours.
const (
	earlySessions = 16
	earlyNotices  = 16
)

// reported is a stretch of an agent's updates, up to the end of a turn if there is one.
type reported struct {
	mail.Private
	nativeID string
	events   []*messages.Event
	catalog  *messages.Catalog
	turnOver bool
	loan     credit.Loan
}

// host returns the functions that the agent calls. They run on its goroutines, and touch no state of the actor.
func (p *provider) host() driver.Host {
	d, self, line, agent := p.deps, p.self, p.credit, p.start.Agent
	return driver.Host{
		Report: func(nativeID string, updates ...driver.Update) {
			for len(updates) > 0 {
				var batch *reported
				batch, updates = gather(nativeID, updates)
				batch.loan = line.Borrow(event.Size(batch.events) + proto.Size(batch.catalog) + 1024)
				d.Send(self, batch)
			}
		},
		Ask: func(nativeID string, request driver.PermissionRequest) {
			owned := proto.CloneOf(&messages.PermissionRequested{ToolCall: request.ToolCall, Options: request.Options})
			event.MendText(owned)
			request.ToolCall, request.Options = owned.GetToolCall(), owned.GetOptions()
			size := proto.Size(owned)
			d.Send(self, &asked{nativeID: nativeID, request: &request, size: size, loan: line.Charge(size)})
		},
		Question: func(nativeID string, q driver.Question) {
			q.Asked = cmp.Or(proto.CloneOf(q.Asked), &messages.QuestionAsked{})
			event.MendText(q.Asked)
			size := proto.Size(q.Asked)
			d.Send(self, &asked{nativeID: nativeID, question: &q, size: size, loan: line.Charge(size)})
		},
		Withdraw: func(id string) { d.Send(self, &withdrawn{id: id}) },
		Exited: func(cause error) {
			if cause == nil {
				cause = fault.New(fault.AgentExited, "%s exited", agent)
			}
			d.Send(self, &died{cause: fault.From(cause, fault.AgentExited)})
		},
	}
}

func gather(nativeID string, updates []driver.Update) (batch *reported, rest []driver.Update) {
	batch = &reported{nativeID: nativeID, events: make([]*messages.Event, 0, len(updates))}
	for i, update := range updates {
		// A provider may not write the events that are the runtime's own.
		if event.FromAgent(update.Event) {
			event.MendText(update.Event)
			batch.events = append(batch.events, &messages.Event{Payload: update.Event.Payload})
		}
		if update.Catalog != nil {
			batch.catalog = proto.CloneOf(update.Catalog)
			event.MendText(batch.catalog)
		}
		if update.TurnOver {
			batch.turnOver = true
			return batch, updates[i+1:]
		}
	}
	return batch, nil
}

func (p *provider) report(batch *reported) {
	if p.native == nil || p.native.id != batch.nativeID || p.ending != nil && p.ending.cause == nil {
		p.keepEarly(batch)
		batch.loan.Repay()
		return
	}
	if batch.catalog != nil {
		p.native.catalog = batch.catalog
	}
	if len(batch.events) == 0 && batch.catalog == nil {
		batch.loan.Repay()
	} else {
		p.route(&mail.Updates{FromAgent: p.tag(), Attempt: p.attempt(), Events: batch.events, Catalog: batch.catalog, Loan: p.excuse(batch.loan)})
	}
	if batch.turnOver && p.turn != nil {
		p.holding = true
	}
}

// keepEarly keeps what overtakes the answer that names the session being opened.
func (p *provider) keepEarly(batch *reported) {
	kept := p.early[batch.nativeID]
	if kept == nil {
		if p.early == nil || len(p.early) >= earlySessions {
			return
		}
		kept = &native{id: batch.nativeID}
		p.early[batch.nativeID] = kept
	}
	if batch.catalog != nil {
		kept.catalog = batch.catalog
	}
	kept.notices = append(kept.notices, slices.DeleteFunc(batch.events, func(e *messages.Event) bool { return !event.IsNotice(e) })...)
	kept.notices = kept.notices[max(0, len(kept.notices)-earlyNotices):]
}
