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
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/messages"
)

// term is a node's time under one lease. Its actors end with it, so nothing that
// they hold in memory can be taken for current under the next.
type term struct {
	member *member
	id     string
	// ctx ends a little before the lease does.
	ctx    context.Context
	end    context.CancelFunc
	expiry *time.Timer
	local  node.Local
	gate   *actor.PID
	// releases are those of sessions that were handed over.
	releases sync.WaitGroup
	// visitors holds the ids of the sessions that were taken only to be let go again. Any call may be the one that wakes them.
	visitors sync.Map
}

func (m *member) begin(id string, asked time.Time) *term {
	t := &term{member: m, id: id}
	t.ctx, t.end = context.WithCancel(m.Life)
	t.expiry = time.AfterFunc(time.Until(asked.Add(m.share(fenceAfter))), t.end)
	t.local = m.machine.Start(node.Lease{
		Store: fenced{m.patient(m.db.On(id)), t.ctx}, Feed: m.Feed, StoreRetry: m.options.Lease,
		Yielded: func(session string) { t.releases.Go(func() { t.release(session) }) },
		Passing: func(session string) bool {
			_, visiting := t.visitors.Load(session)
			return visiting
		},
	})
	t.local.KeepAgentsUntil(asked.Add(m.share(killAfter)))
	t.gate = m.network.openGate(id, func(request proto.Message) (proto.Message, error) { return t.serve(m.Life, request) })
	return t
}

// extend reports whether the renewal came in time.
func (t *term) extend(asked time.Time) bool {
	if !t.expiry.Reset(time.Until(asked.Add(t.member.share(fenceAfter)))) {
		return false
	}
	t.local.KeepAgentsUntil(asked.Add(t.member.share(killAfter)))
	return true
}

func (t *term) closeGate() {
	t.expiry.Stop()
	t.releases.Wait()
	t.member.network.closeGate(t.gate)
}

// serve carries out a request for a session that this node owns or is to own.
func (t *term) serve(ctx context.Context, request proto.Message) (proto.Message, error) {
	if t.ctx.Err() != nil {
		return nil, notServed(t.member.options.Address, "has given up its lease")
	}
	if adopt, ok := request.(*wire.Adopt); ok {
		return &emptypb.Empty{}, t.adopt(adopt)
	}
	response, err := t.local.Do(ctx, request)
	if r, ok := response.(interface{ GetSession() *messages.SessionInfo }); ok && r.GetSession() != nil {
		r.GetSession().Node = t.member.options.Address
	}
	return response, err
}

// adopt has the node take the session itself, so that it is never the owner of one that nobody woke.
func (t *term) adopt(want *wire.Adopt) error {
	m := t.member
	if m.leaving.Err() != nil {
		return notServed(m.options.Address, "is draining")
	}
	if err := m.check(want); err != nil || want.GetSession() == "" {
		return err
	}
	t.visitors.Delete(want.GetSession())
	won, err := t.take(want.GetSession())
	if won {
		// If this fails, the supervisor tries again, and the next call gets the cause.
		_ = t.local.Wake(t.ctx, want.GetSession())
	}
	return err
}

// visit serves a session that no node can host, and lets it go again. Its queued runs
// stay queued. With no request, it only ends what the last owner left open.
func (t *term) visit(session string, request proto.Message) (proto.Message, error) {
	t.visitors.Store(session, true)
	won, err := t.take(session)
	switch {
	case err != nil:
		return nil, err
	case !won:
		return nil, notServed(t.member.options.Address, "does not own the session")
	case request == nil:
		return nil, t.local.Wake(t.ctx, session)
	}
	// Not the caller's context: a call that is given up before it wakes the session would leave it here.
	return t.local.Do(t.member.Life, request)
}

func (t *term) take(session string) (won bool, err error) {
	m := t.member
	owner, err := persist(t.ctx, m.patience(), func(ctx context.Context) (string, error) { return m.db.Place(ctx, session, t.id) })
	if t.ctx.Err() != nil || err == nil && owner == "" {
		return false, notServed(m.options.Address, "has lost its lease")
	}
	if err = m.StoreError(m.Life, err, session); errors.Is(err, fault.Store) {
		// It may have been placed all the same, and nobody else would wake it. If not, the claim is refused.
		_ = t.local.Wake(t.ctx, session)
	}
	return owner == t.id, err
}

func (t *term) release(session string) {
	// If it fails for good, so does the lease, and that releases everything.
	_, _ = persist(t.ctx, t.member.patience(), func(ctx context.Context) (struct{}, error) {
		return struct{}{}, t.member.db.Release(ctx, session, t.id)
	})
}

// notServed is the failure of a call that has had no effect, and that another node may take.
func notServed(name, why string) *messages.Failure {
	return fault.New(fault.Closed, "node %s %s", name, why)
}
