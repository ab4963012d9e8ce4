package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// purger is a host that can have an agent delete native sessions. It returns a sentence for each that is left.
type purger interface {
	Purge(ctx context.Context, start deps.Start, nativeIDs []string) (notPurged []string)
}

// purge deletes the agents' copies of a session and its descendants. Only the logs say which those are, so they are read first.
type purge struct {
	*Engine
	caller mail.Caller
	family []*natives
}

func (p *purge) prepare(ctx context.Context, id string) error {
	view, err := p.inspect(ctx, id)
	if err == nil {
		p.caller = view.Caller
		err = p.gather(ctx, id, "")
	}
	if failure, ok := errors.AsType[*messages.Failure](p.StoreError(ctx, err, id)); ok && failure.GetCode() != fault.NotFound {
		return fault.Reword(failure, "nothing was deleted, as the agents' copies could not be looked up: %s; try again, or delete without purging", failure.GetMessage())
	}
	return err
}

// gather reads the log of a session, if it is that parent's child, and then those of its children.
func (p *purge) gather(ctx context.Context, id, parent string) error {
	info, err := p.Find(ctx, id)
	if err != nil || parent != "" && info.GetParent().GetId() != parent {
		return err
	}
	// The session goes on until it is deleted. What it writes meanwhile is taken from the subscription.
	found := &natives{state: state.New(), log: &cursor{store: p.Store, session: id, known: info.GetLastSeq(), live: p.Feed.Subscribe(id, false)}}
	p.family = append(p.family, found)
	for {
		events, err := found.log.read(ctx)
		if err != nil {
			return err
		}
		if found.note(events); len(events) == 0 {
			break
		}
	}
	for _, child := range found.children {
		if err := p.gather(ctx, child, id); err != nil && !errors.Is(p.StoreError(ctx, err, child), fault.NotFound) {
			return err
		}
	}
	return nil
}

// carryOut is called once the sessions are deleted. It returns a sentence for each native session that is left.
func (p *purge) carryOut(ctx context.Context) (left []string) {
	host, able := p.deps.Host.(purger)
	for _, found := range p.family {
		known := len(found.children)
		found.note(found.log.unseen(found.log.live.Take()))
		for _, child := range found.children[known:] {
			left = append(left, fmt.Sprintf("any native session of the child %s, which began during the delete", child))
		}
		own, others := found.split()
		left = append(left, others...)
		_, err := p.Find(ctx, found.log.session)
		for _, agent := range slices.Sorted(maps.Keys(own)) {
			switch ids := own[agent]; {
			case !errors.Is(err, fault.NotFound):
				left = append(left, leftBecause(agent, ids, "its session is not known to be deleted")...)
			case !able:
				left = append(left, leftBecause(agent, ids, "this host cannot purge")...)
			default:
				start := deps.Start{Session: found.state.GetCreated(), State: found.state, Agent: agent, Caller: p.caller, Credit: p.deps.Budget.NewLine()}
				left = append(left, host.Purge(ctx, start, ids)...)
				start.Credit.Close()
			}
		}
	}
	return left
}

func (p *purge) close() {
	for _, found := range p.family {
		found.log.live.Close()
	}
}

func leftBecause(agent string, ids []string, reason string) (sentences []string) {
	for _, id := range ids {
		sentences = append(sentences, fmt.Sprintf("%s keeps its native session %s: %s", agent, id, reason))
	}
	return sentences
}

// natives collects from one log its native sessions and its children.
type natives struct {
	log   *cursor
	state *state.State
	// agent is that of the newest execution.
	agent    string
	opened   []native
	children []string
}

type native struct {
	agent, id string
	// foreign says why it is not this session's to delete, if it is not.
	foreign string
}

func (n *natives) note(events []*messages.Event) {
	n.state = n.state.With(events...)
	for _, e := range events {
		switch p := e.GetPayload().(type) {
		case *messages.Event_ExecutionStarted:
			n.agent = p.ExecutionStarted.GetAgent()
		case *messages.Event_AgentSwitched:
			n.agent = p.AgentSwitched.GetAgent()
		case *messages.Event_ExecutionReady:
			n.open(p.ExecutionReady)
		case *messages.Event_ChildStarted:
			n.children = append(n.children, p.ChildStarted.GetSession().GetId())
		case *messages.Event_SessionImported:
			n.children = nil
			for i := range n.opened {
				n.opened[i].foreign = "it came with an import, and is the source's"
			}
		}
	}
}

func (n *natives) open(ready *messages.ExecutionReady) {
	next := native{agent: n.agent, id: ready.GetNativeId()}
	if next.id == "" || slices.ContainsFunc(n.opened, func(old native) bool { return old.agent == next.agent && old.id == next.id }) {
		return
	}
	// An agent may give one of the session's own a new id as it loads it.
	if ready.GetResumed() && !slices.ContainsFunc(n.opened, func(old native) bool { return old.agent == next.agent && old.foreign == "" }) {
		next.foreign = "this session did not make it"
	}
	n.opened = append(n.opened, next)
}

// split returns the ids to purge, by agent, and a sentence for each of the others.
func (n *natives) split() (own map[string][]string, others []string) {
	own = map[string][]string{}
	for _, found := range n.opened {
		if found.foreign == "" {
			own[found.agent] = append(own[found.agent], found.id)
		} else {
			others = append(others, leftBecause(found.agent, []string{found.id}, found.foreign)...)
		}
	}
	return own, others
}
