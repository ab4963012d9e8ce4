package provider

import (
	"time"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// turnLimit is how long the prompt of an agent that died may take to return.
const turnLimit = 2 * time.Second

type launched struct {
	mail.Private
	conn driver.Conn
}

type died struct {
	mail.Private
	cause *messages.Failure
}

type gone struct{ mail.Private }

// ending is the way from the decision to end an agent, or its death, to Exited.
type ending struct {
	cause     *messages.Failure
	gone      bool
	announced bool
	timer     deps.Timer
}

func (p *provider) applyForRoom() {
	d, self, session := p.deps, p.self, p.start.Session.GetId()
	p.life = newLifetime(d, func() {
		d.Send(d.Admission, &mail.Released{Session: session, Provider: self})
		d.Send(self, &gone{})
	})
	d.Send(d.Admission, &mail.Admit{Session: session, Agent: p.start.Agent, Owner: p.session, Provider: self, Labels: p.start.Session.GetLabels()})
}

func (p *provider) launch() {
	p.tell(&mail.Launching{FromAgent: p.tag()})
	d, self, life, start, host := p.deps, p.self, p.life, p.start, p.host()
	// The session's state is soon out of date, and would be kept for as long as the agent lives.
	start.Credit, p.start.State = p.credit, nil
	life.starting()
	d.Go(self, func() mail.Message {
		var conn driver.Conn
		err := d.Try(func() (err error) {
			conn, err = d.Host.Start(life.ctx, start, host)
			return err
		})
		if err != nil {
			life.started(nil)
			return &died{cause: fault.From(err, fault.LaunchFailed)}
		}
		life.started(conn)
		return &launched{conn: conn}
	})
}

// end is the session's wish. The session then wants nothing more from the agent.
func (p *provider) end(kill bool) {
	p.lose(nil)
	p.life.end(kill)
	p.cancel()
	p.turn, p.holding, p.held = nil, false, nil
	p.ending.timer.Stop()
	if p.conn == nil {
		// A start that ignores its context must not hold the session up. No other
		// agent is admitted for it until this one is gone.
		p.ending.gone = true
	}
}

// lose ends an agent that died or misbehaved. What it said until then is still passed on.
func (p *provider) lose(cause *messages.Failure) {
	if p.ending != nil {
		return
	}
	p.ending = &ending{cause: cause}
	p.credit.Close()
	if cause == nil {
		return
	}
	p.life.end(true)
	if p.turn != nil {
		// The agent may have answered just before it died, so the prompt's own result comes first.
		p.ending.timer.Set(p.deps, p.self, turnLimit, &prompted{err: cause})
	}
}

// abandon cleans up when the session's actor has died.
func (p *provider) abandon() {
	if p.life != nil {
		p.end(false)
		p.ending.announced = true
	}
}

func (p *provider) announceExit() {
	if e := p.ending; e != nil && e.gone && !e.announced && p.turn == nil && !p.holding {
		e.announced = true
		e.timer.Stop()
		p.tell(&mail.Exited{FromAgent: p.tag(), Cause: e.cause})
	}
}
