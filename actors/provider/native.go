package provider

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// native is a native session, and the newest that the agent has said of it.
type native struct {
	id      string
	catalog *messages.Catalog
	// notices are kept only until the session is known to be ours.
	notices []*messages.Event
}

type opened struct {
	mail.Private
	id         string
	replay     *driver.Replay
	instructed bool
	reporting  *messages.Reporting
	failure    *messages.Failure
}

type applied struct {
	mail.Private
	failure *messages.Failure
}

func (p *provider) open(id, instructions string) {
	if p.native != nil {
		p.superseded = append(p.superseded, p.native.id)
	}
	p.native, p.early = nil, map[string]*native{}
	d, ctx, conn := p.deps, p.life.ctx, p.conn
	d.Go(p.self, func() mail.Message {
		var loaded driver.Loaded
		result := &opened{}
		err := d.Try(func() (err error) {
			if agent, ok := conn.(driver.Instructable); ok {
				result.instructed = agent.Instruct(instructions) && instructions != ""
			}
			if agent, ok := conn.(driver.Reporter); ok {
				result.reporting = proto.CloneOf(agent.Reporting())
			}
			if id == "" {
				loaded.ID, err = conn.NewSession(ctx)
			} else {
				loaded, err = conn.LoadSession(ctx, id)
			}
			return err
		})
		result.id, result.replay, result.failure = cmp.Or(loaded.ID, id), loaded.Replay, fault.From(err, fault.AgentError)
		return result
	})
}

func (p *provider) opened(result *opened) {
	p.deps.Send(p.deps.Admission, &mail.Settled{Session: p.start.Session.GetId(), Provider: p.self})
	early := p.early
	p.early = nil
	if result.failure != nil {
		p.tell(&mail.Opened{FromAgent: p.tag(), Failure: result.failure})
		return
	}
	p.native = cmp.Or(early[result.id], &native{id: result.id})
	p.tell(&mail.Opened{
		FromAgent: p.tag(), NativeID: strings.ToValidUTF8(result.id, "\uFFFD"), Replay: result.replay, Catalog: p.native.catalog,
		Instructed: result.instructed, Reporting: result.reporting,
	})
	if notices := p.native.notices; len(notices) > 0 {
		p.native.notices = nil
		p.tell(&mail.Updates{FromAgent: p.tag(), Events: notices})
	}
}

func (p *provider) apply(setting driver.Setting) {
	d, ctx, conn, id := p.deps, p.life.ctx, p.conn, p.native.id
	d.Go(p.self, func() mail.Message {
		return &applied{failure: fault.From(d.Try(func() error { return conn.Set(ctx, id, setting) }), fault.AgentError)}
	})
}

func (p *provider) retire() {
	d, ctx, conn := p.deps, p.life.ctx, p.conn
	for _, id := range slices.DeleteFunc(p.superseded, func(id string) bool { return id == p.native.id }) {
		d.Executor.Go(func() {
			if err := d.Try(func() error { return conn.CloseSession(ctx, id) }); err != nil && ctx.Err() == nil {
				d.Logger.Warn("closing a native session failed", "code", fault.From(err, fault.AgentError).GetCode())
			}
		})
	}
	p.superseded = nil
}
