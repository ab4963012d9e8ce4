package cluster

import (
	"maps"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/store"
)

const (
	notifierName = "notifier"
	// followFor is how long a Follow holds. A node repeats it in every round.
	followFor = 5 * pollMembers
	// A commit of more than carryBytes is only announced, and the follower reads it from the database.
	carryBytes = 64 << 10
	// window bounds the bytes that a follower has not confirmed, and so what a stalled link queues.
	// Events go only in its first half. Each commit counts as headBytes besides.
	window    = 8 << 20
	headBytes = 128
)

// notifier is the actor through which nodes tell each other of commits. PostgreSQL's NOTIFY
// would have every commit that sends one wait for the others, and would go to every node.
type notifier struct {
	hub *feed.Hub
	// lookUp has the database asked where a session's log ends.
	lookUp func(session string)
	now    func() time.Time

	// followers and owners are by address. For each owner there is the count in its last notice.
	followers map[string]*follower
	owners    map[string]uint64
	swept     time.Time
}

// follower is another node that has subscribers to this one's sessions.
type follower struct {
	pid *actor.PID
	// until says when it stops following each session.
	until           map[string]time.Time
	sent, confirmed uint64
}

// follow has the notifier follow sessions at their owner.
type follow struct {
	owner    string
	sessions []string
}

// committed is the batches of one of this node's commits.
type committed []store.Batch

func notifierProps(hub *feed.Hub, lookUp func(string), now func() time.Time) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor {
		return &notifier{hub: hub, lookUp: lookUp, now: now, followers: map[string]*follower{}, owners: map[string]uint64{}}
	})
}

func (n *notifier) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case follow:
		ctx.Request(actor.NewPID(msg.owner, notifierName), &wire.Follow{Sessions: msg.sessions, Confirmed: n.owners[msg.owner]})
	case *wire.Follow:
		n.sweep()
		if notice := n.admit(ctx.Sender(), msg); notice != nil {
			ctx.Request(ctx.Sender(), notice)
		}
	case committed:
		n.sweep()
		for _, f := range n.followers {
			if notice := f.noticeOf(msg); notice != nil {
				ctx.Request(f.pid, notice)
			}
		}
	case *wire.Notice:
		n.owners[ctx.Sender().GetAddress()] = msg.GetSent()
		n.hear(msg)
	}
}

// admit returns an answer if the follower needs one: to catch up on new sessions, or to confirm notices that were lost.
func (n *notifier) admit(from *actor.PID, request *wire.Follow) *wire.Notice {
	f := n.followers[from.GetAddress()]
	if f == nil {
		f = &follower{pid: from, until: map[string]time.Time{}, sent: request.GetConfirmed()}
		n.followers[from.GetAddress()] = f
	}
	f.confirmed = min(request.GetConfirmed(), f.sent)
	answer, until := &wire.Notice{Sent: f.sent}, n.now().Add(followFor)
	for _, session := range request.GetSessions() {
		if _, followed := f.until[session]; !followed {
			answer.Begun = append(answer.Begun, session)
		}
		f.until[session] = until
	}
	if len(answer.GetBegun()) == 0 && f.sent-f.confirmed < window/4 {
		return nil
	}
	return answer
}

func (n *notifier) sweep() {
	now := n.now()
	if now.Sub(n.swept) < followFor {
		return
	}
	n.swept = now
	maps.DeleteFunc(n.followers, func(_ string, f *follower) bool {
		maps.DeleteFunc(f.until, func(_ string, until time.Time) bool { return until.Before(now) })
		return len(f.until) == 0
	})
}

// noticeOf returns nil if there is nothing to tell the follower, or no room to.
func (f *follower) noticeOf(batches committed) *wire.Notice {
	var commits []*wire.Commit
	for _, b := range batches {
		// A draft is no part of the log, even if another try at its import has made the session.
		if _, followed := f.until[b.Session]; !followed || b.Draft != "" || f.sent-f.confirmed >= window {
			continue
		}
		commit := &wire.Commit{Session: b.Session, Head: b.Events[len(b.Events)-1].GetSeq()}
		if size := uint64(event.Size(b.Events)); size <= carryBytes && f.sent-f.confirmed < window/2 {
			commit.Events, f.sent = b.Events, f.sent+size
		}
		commits, f.sent = append(commits, commit), f.sent+headBytes
	}
	if commits == nil {
		return nil
	}
	return &wire.Notice{Commits: commits, Sent: f.sent}
}

func (n *notifier) hear(notice *wire.Notice) {
	for _, session := range notice.GetBegun() {
		n.lookUp(session)
	}
	for _, commit := range notice.GetCommits() {
		if events := commit.GetEvents(); len(events) > 0 {
			n.hub.Publish(commit.GetSession(), events, event.Size(events))
		} else {
			n.hub.Reached(commit.GetSession(), commit.GetHead())
		}
	}
}
