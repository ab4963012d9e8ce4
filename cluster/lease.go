package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/storage/pg"
)

// The database counts a lease from when it gets the request, and the node from before it sent it,
// so the node's deadlines always come first. These are in hundredths of the lease.
const (
	retryAfter = 2
	renewAfter = 10
	// renewLimit leaves time to try again on another connection.
	renewLimit = 35
	// The node stops writing, and then the reaper kills its agents.
	fenceAfter = 85
	killAfter  = 90
)

// linger is how long a callee outlives its lease, to turn away the calls that were on their way.
const linger = 250 * time.Millisecond

func (m *member) share(hundredths time.Duration) time.Duration {
	return m.options.Lease / 100 * hundredths
}

func newLeaseID() string { return uuid.NewString() }

// live holds one lease after another, until the node has left.
func (m *member) live(l *heldLease) (err error) {
	for {
		if l != nil {
			err = m.hold(l)
		}
		if l = m.rejoin(); l == nil {
			return err
		}
	}
}

func (m *member) rejoin() *heldLease {
	var told string
	for id := newLeaseID(); m.leaving.Err() == nil; pause(m.leaving, pollMembers, nil) {
		l, err := within(m.leaving, m.patience(), func(ctx context.Context) (*heldLease, error) { return m.acquire(ctx, id) })
		if err == nil {
			return l
		}
		if errors.Is(err, pg.ErrLeaseLost) {
			id = newLeaseID()
		}
		if err.Error() != told && m.leaving.Err() == nil {
			told = err.Error()
			m.logger.Warn("cannot join the cluster yet", "error", err)
		}
	}
	return nil
}

func (m *member) acquire(ctx context.Context, id string) (*heldLease, error) {
	offer, _ := proto.Marshal(m.offer.Load()) // The offer is only for show, so a lease does not depend on it.
	if err := m.db.Join(ctx, id, m.options.Address, m.options.Lease, offer); err != nil {
		return nil, err
	}
	// Joining can take seconds, and the lease is counted from before it is asked for.
	asked := time.Now()
	if err := m.renew(ctx, id); err != nil {
		return nil, err
	}
	l := m.begin(id, asked)
	m.held.Store(l)
	m.logger.Info("joined the cluster", "lease", id)
	return l, nil
}

func (m *member) renew(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, m.share(renewLimit))
	defer cancel()
	offer, _ := proto.Marshal(m.offer.Load())
	return m.db.Renew(ctx, id, m.options.Lease, offer, m.leaving.Err() != nil)
}

// hold keeps a lease until it is lost or the node leaves. It gives the lease up only once no agent is left.
func (m *member) hold(l *heldLease) error {
	now, kept := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(kept)
		m.keep(l, now)
	}()
	select {
	case <-l.ctx.Done():
		m.logger.Error("the lease could not be renewed: this node's agents are ended, and its sessions go to others")
	case <-m.leaving.Done():
		signal(now)
		m.drain(l)
	}
	err := l.local.Close()
	l.end()
	<-kept
	m.held.Store(nil)

	ctx, cancel := context.WithTimeout(m.Life, m.share(renewLimit))
	defer cancel()
	if err := m.db.Leave(ctx, l.id); err != nil {
		m.logger.Warn("the lease could not be given up, and is left to run out", "error", err)
	}
	pause(m.Life, linger, nil)
	l.closeCallee()
	return err
}

func (m *member) drain(l *heldLease) {
	m.logger.Info("draining", "timeout", m.options.DrainTimeout)
	ctx, cancel := context.WithTimeout(l.ctx, m.options.DrainTimeout)
	defer cancel()
	if l.local.Drain(ctx) != nil {
		m.logger.Warn("draining was cut short: the turns that are left are interrupted")
	}
}

func (m *member) keep(l *heldLease, now <-chan struct{}) {
	defer func() { l.local.KeepAgentsUntil(time.Now()) }()
	for wait := m.share(renewAfter); pause(l.ctx, wait, now); {
		asked := time.Now()
		switch err := m.renew(l.ctx, l.id); {
		case err == nil && l.extend(asked):
			wait = m.share(renewAfter)
		case err == nil, errors.Is(err, pg.ErrLeaseLost):
			l.end()
		case wait != m.share(retryAfter) && l.ctx.Err() == nil:
			wait = m.share(retryAfter)
			m.logger.Warn("renewing the lease failed; trying again", "error", err)
		}
	}
}
