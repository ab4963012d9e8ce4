package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/internal/storage/pg"
)

// lastCalls is how long a node that has left waits for the calls that it passed on to others.
const lastCalls = 5 * time.Second

// member is this node. It serves calls with or without a lease, but owns sessions only with one.
type member struct {
	engine.Reader
	options Options
	machine node.Machine
	logger  *slog.Logger
	db      *pg.DB
	network *network
	roster  *roster
	placer  placer
	checks  singleflight.Group

	offer atomic.Pointer[wire.Offer]
	// held is nil between two leases.
	held atomic.Pointer[heldLease]
	// lookups is the work of the loop that looks for other nodes' events.
	lookups *lookups

	// leaving ends when Close begins. The reader's Life ends when Close has nearly finished.
	leaving      context.Context
	leave, end   context.CancelFunc
	left         chan error
	loops, calls sync.WaitGroup
	mu           sync.Mutex
	closed       bool
}

func join(ctx context.Context, options Options, machine node.Machine) (_ *member, err error) {
	db, err := pg.Open(ctx, options.Database)
	if err != nil {
		return nil, fault.From(err, fault.Store)
	}
	m := &member{
		options: options, machine: machine, logger: machine.Logger().With("node", options.Address), db: db,
		roster: &roster{}, lookups: newLookups(), left: make(chan error, 1),
	}
	m.Reader = engine.Reader{Store: m.patient(db), Feed: &feed.Hub{Shared: true, Began: m.lookups.add}, Limits: machine.Limits()}
	m.Life, m.end = context.WithCancel(context.Background())
	m.leaving, m.leave = context.WithCancel(m.Life)
	defer func() {
		if err != nil {
			err = errors.Join(fault.From(err, fault.Store), m.stop())
		}
	}()

	m.describe(ctx)
	if err := m.checkPeers(ctx); err != nil {
		return nil, err
	}
	secret, err := db.Secret(ctx)
	if err != nil {
		return nil, err
	}
	if m.network, err = listen(options, secret, m.Limits, m.roster, lookup{db}, notifierProps(m.Feed, m.lookups.add, time.Now)); err != nil {
		return nil, err
	}
	first, err := m.acquire(ctx, newLeaseID())
	if errors.Is(err, pg.ErrNameInUse) {
		// Most likely this node was killed a moment ago. Its calls go to the others meanwhile.
		m.logger.Warn("another lease has this node's name; it joins when that has run out")
	} else if err != nil {
		return nil, err
	}
	go func() { m.left <- m.live(first) }()
	for _, loop := range []func(){m.followMembers, m.followLogs, m.adoptOrphans, m.followConfiguration} {
		m.loops.Go(loop)
	}
	return m, nil
}

// Close drains the node, which serves calls all the while, and then leaves.
func (m *member) Close() error {
	m.leave()
	err := <-m.left

	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	impatient := time.AfterFunc(lastCalls, m.end)
	m.calls.Wait()
	impatient.Stop()
	return errors.Join(err, m.stop())
}

func (m *member) stop() error {
	m.Feed.Close(fault.RuntimeClosed())
	m.end()
	m.loops.Wait()
	if m.network != nil {
		m.network.close()
	}
	return m.db.Close()
}

// enter reports whether a call may begin. If so, it ends with calls.Done.
func (m *member) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.calls.Add(1)
	}
	return !m.closed
}

// Busy reports only on this node's own sessions.
func (m *member) Busy(ctx context.Context) (bool, error) {
	if l := m.held.Load(); l != nil {
		return l.local.Busy(ctx)
	}
	return false, nil
}
