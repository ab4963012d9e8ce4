package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/messages"
)

// heldLease is one lease and the actors that run under it. They end with it, so nothing that
// they hold in memory can be taken for current under the next.
type heldLease struct {
	member *member
	id     string
	// ctx ends a little before the lease does.
	ctx    context.Context
	end    context.CancelFunc
	expiry *time.Timer
	local  node.Local
	callee *actor.PID
	// releases counts the handed-over sessions that are still being released in the database.
	releases sync.WaitGroup
	// visitors holds the ids of the sessions that were taken only to be let go again. Any call may be the one that wakes them.
	visitors sync.Map
}

func (m *member) begin(id string, asked time.Time) *heldLease {
	l := &heldLease{member: m, id: id}
	l.ctx, l.end = context.WithCancel(m.Life)
	l.expiry = time.AfterFunc(time.Until(asked.Add(m.share(fenceAfter))), l.end)
	l.local = m.machine.Start(node.Lease{
		Store: fenced{m.patient(m.db.On(id)), l.ctx, m.network.notify}, Feed: m.Feed, StoreRetry: m.options.Lease, Remote: m.Do,
		Yielded: func(session string) { l.releases.Go(func() { l.release(session) }) },
		Passing: func(session string) bool {
			_, visiting := l.visitors.Load(session)
			return visiting
		},
	})
	l.local.KeepAgentsUntil(asked.Add(m.share(killAfter)))
	l.callee = m.network.openCallee(id, func(request proto.Message) (proto.Message, error) { return l.serve(m.Life, request) })
	return l
}

// extend reports whether the renewal came in time.
func (l *heldLease) extend(asked time.Time) bool {
	if !l.expiry.Reset(time.Until(asked.Add(l.member.share(fenceAfter)))) {
		return false
	}
	l.local.KeepAgentsUntil(asked.Add(l.member.share(killAfter)))
	return true
}

func (l *heldLease) closeCallee() {
	l.expiry.Stop()
	l.releases.Wait()
	l.member.network.closeCallee(l.callee)
}

// serve carries out a request for a session that this node owns or is to own.
func (l *heldLease) serve(ctx context.Context, request proto.Message) (proto.Message, error) {
	if l.ctx.Err() != nil {
		return nil, notServed(l.member.options.Address, "has given up its lease")
	}
	if adopt, ok := request.(*wire.Adopt); ok {
		return &emptypb.Empty{}, l.adopt(adopt)
	}
	if first, ok := request.(*wire.FirstTry); ok {
		ctx, request = engine.WithFirstTry(ctx, first.GetPrompt()), first.GetPrompt()
	}
	response, err := l.local.Do(ctx, request)
	if r, ok := response.(interface{ GetSession() *messages.SessionInfo }); ok && r.GetSession() != nil && r.GetSession().GetNode() == "" {
		// A repeated creation answers with a session that may be on another node, and says so.
		r.GetSession().Node = l.member.options.Address
	}
	return response, err
}

// adopt takes a session and wakes it in one step, so that the node never owns a session that nobody woke.
func (l *heldLease) adopt(want *wire.Adopt) error {
	m := l.member
	if m.leaving.Err() != nil {
		return notServed(m.options.Address, "is draining")
	}
	if err := m.check(want); err != nil || want.GetSession() == "" {
		return err
	}
	l.visitors.Delete(want.GetSession())
	won, err := l.take(want.GetSession())
	if won {
		// If this fails, the supervisor tries again, and the next call gets the cause.
		_ = l.local.Wake(l.ctx, want.GetSession())
	}
	return err
}

// visit serves a session that no node can host, and lets it go again. Its queued runs
// stay queued. With no request, it only ends what the last owner left open.
func (l *heldLease) visit(session string, request proto.Message) (proto.Message, error) {
	l.visitors.Store(session, true)
	won, err := l.take(session)
	switch {
	case err != nil:
		return nil, err
	case !won:
		return nil, notServed(l.member.options.Address, "does not own the session")
	case request == nil:
		return nil, l.local.Wake(l.ctx, session)
	}
	// The caller's context is not used: if it ended before the session woke, the session would never be let go.
	return l.local.Do(l.member.Life, request)
}

func (l *heldLease) take(session string) (won bool, err error) {
	m := l.member
	owner, err := persist(l.ctx, m.patience(), func(ctx context.Context) (string, error) { return m.db.Place(ctx, session, l.id) })
	if l.ctx.Err() != nil || err == nil && owner == "" {
		return false, notServed(m.options.Address, "has lost its lease")
	}
	if err = m.StoreError(m.Life, err, session); errors.Is(err, fault.Store) {
		// The placement may have succeeded, and then only this node can wake the session. Otherwise its claim is refused.
		_ = l.local.Wake(l.ctx, session)
	}
	return owner == l.id, err
}

func (l *heldLease) release(session string) {
	// If the database stays away, the lease runs out, and that releases every session.
	_, _ = persist(l.ctx, l.member.patience(), func(ctx context.Context) (struct{}, error) {
		return struct{}{}, l.member.db.Release(ctx, session, l.id)
	})
}

// notServed is the failure of a call that has had no effect, and that another node may take.
func notServed(name, why string) *messages.Failure {
	return fault.New(fault.Closed, "node %s %s", name, why)
}
