package cluster

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/storage/pg"
	"github.com/agentruntime/agentruntime/messages"
)

// adoptSilence is how long a node may take to answer before the next is asked. It may be dead, with a lease yet to run out.
const adoptSilence = time.Second

// countStored is how far a placement counts the sessions that a node has stored, so that it costs the same with any number.
const countStored = 1000

// placer holds what this node knows of the others that the database does not, by lease id. The zero value is ready.
type placer struct {
	mu sync.Mutex
	// coming counts the sessions on their way to a node, so that a burst is spread too.
	coming map[string]int
	// silent has the nodes that did not answer, and until when they are asked last.
	silent map[string]time.Time
}

// pick takes the least loaded node out of the candidates. It counts as more loaded until settled is called.
func (p *placer) pick(candidates *[]pg.Node, loads map[string]pg.Load) (chosen pg.Node, settled func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	rank := func(n pg.Node) []int {
		var suspect int
		if p.silent[n.ID].After(now) {
			suspect = 1
		}
		return []int{suspect, loads[n.ID].Unfinished + p.coming[n.ID], loads[n.ID].Sessions}
	}
	chosen = slices.MinFunc(*candidates, func(a, b pg.Node) int { return slices.Compare(rank(a), rank(b)) })
	*candidates = slices.DeleteFunc(*candidates, func(n pg.Node) bool { return n.ID == chosen.ID })
	if p.coming == nil {
		p.coming = map[string]int{}
	}
	p.coming[chosen.ID]++
	return chosen, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.coming[chosen.ID]--; p.coming[chosen.ID] == 0 {
			delete(p.coming, chosen.ID)
		}
	}
}

func (p *placer) suspect(lease string, d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, silent := time.Now(), map[string]time.Time{}
	for id, until := range p.silent {
		if until.After(now) {
			silent[id] = until
		}
	}
	silent[lease], p.silent = now.Add(d), silent
}

// rehome finds an owner for a session that has none.
func (m *member) rehome(ctx context.Context, session *messages.SessionInfo) (*actor.PID, error) {
	want := &wire.Adopt{Session: session.GetId(), Agent: session.GetAgent(), Cwd: session.GetCwd()}
	if kept := session.GetWorkspace(); kept != nil {
		// The next owner makes a worktree of its own.
		want.Cwd, want.Workspace = cmp.Or(kept.GetWorktree().GetOrigin(), want.GetCwd()), engine.OptionsOf(kept)
	}
	callee, settled, err := m.place(ctx, want)
	if err == nil {
		settled()
	}
	return callee, err
}

// place asks the nodes, the least loaded first, until one has the agent and the folder.
func (m *member) place(ctx context.Context, want *wire.Adopt) (callee *actor.PID, settled func(), err error) {
	nodes, loads, err := m.members(ctx, countStored)
	if err != nil {
		return nil, nil, err
	}
	candidates := slices.DeleteFunc(nodes, func(n pg.Node) bool { return n.Draining })
	if slices.ContainsFunc(candidates, func(n pg.Node) bool { return loads[n.ID].Sessions >= countStored }) {
		// Such nodes look alike, and the first would get every session.
		rand.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	}
	var refusals []refusal
	for len(candidates) > 0 {
		chosen, settled := m.placer.pick(&candidates, loads)
		callee := calleeOf(chosen.Name, chosen.ID)
		_, err := m.send(ctx, callee, want, adoptSilence)
		if err == nil {
			return callee, settled, nil
		}
		settled()
		if errors.As(err, new(unanswered)) {
			m.placer.suspect(chosen.ID, m.options.Lease)
			err = notServed(chosen.Name, "does not answer")
		}
		if ctx.Err() != nil || errors.Is(err, fault.NotFound) || errors.Is(err, fault.Store) {
			return nil, nil, err
		}
		refusals = append(refusals, refusal{chosen.Name, fault.From(err, fault.Internal)})
	}
	return nil, nil, noHost(want, refusals)
}

// members counts the sessions of each node up to a limit, or with zero all.
func (m *member) members(ctx context.Context, limit int) ([]pg.Node, map[string]pg.Load, error) {
	nodes, err := persist(ctx, m.patience(), m.db.Nodes)
	if err != nil {
		return nil, nil, m.StoreError(ctx, err, "")
	}
	loads, err := persist(ctx, m.patience(), func(ctx context.Context) (map[string]pg.Load, error) { return m.db.Loads(ctx, limit) })
	return nodes, loads, m.StoreError(ctx, err, "")
}

type refusal struct {
	node  string
	cause *messages.Failure
}

// noHost names what each node lacks. If a node was only unreachable, it says that the call may be tried again.
func noHost(want *wire.Adopt, refusals []refusal) *messages.Failure {
	if len(refusals) == 0 {
		return fault.New(fault.Closed, "every node is draining or has no lease")
	}
	slices.SortFunc(refusals, func(a, b refusal) int { return cmp.Compare(a.node, b.node) })
	first, code := refusals[0].cause, fault.LaunchFailed
	var lines []string
	for _, r := range refusals {
		lines = append(lines, r.node+": "+r.cause.GetMessage())
		if fault.Moved(r.cause) {
			code = fault.Closed
		}
	}
	if slices.ContainsFunc(refusals, func(r refusal) bool { return r.cause.GetMessage() != first.GetMessage() }) {
		return fault.New(code, "no node can host the session:\n%s", strings.Join(lines, "\n"))
	}
	if want.GetSession() == "" && code != fault.Closed {
		code = first.GetCode()
	}
	return fault.New(code, "no node can host the session: %s", first.GetMessage())
}
