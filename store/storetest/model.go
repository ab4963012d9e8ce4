package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// model makes random calls, and knows from plain data what each must return.
type model struct {
	*suite
	rand     *rand.Rand
	sessions map[string]*modelSession
}

type modelSession struct {
	epoch      uint64
	log        []*messages.Event
	info       *messages.SessionInfo
	checkpoint []byte
	last       store.Batch
}

const modelIDs = 6

func randomCallsAgreeWithAModel(s *suite) {
	m := &model{suite: s, rand: rand.New(rand.NewPCG(1, 2)), sessions: map[string]*modelSession{}}
	for range 600 {
		m.appendGroup()
		id := m.pick("id", modelIDs)
		session := m.sessions[id]
		switch n := m.rand.IntN(12); {
		case session == nil:
			s.requireGone(id)
		case n == 0:
			require.NoError(s, s.store.Delete(s.Context(), id, session.epoch))
			delete(m.sessions, id)
		case n < 3:
			claim := s.claim(id)
			require.NotEqual(s, session.epoch, claim.Epoch)
			require.Equal(s, store.Claim{Epoch: claim.Epoch, LastSeq: uint64(len(session.log)), Checkpoint: session.checkpoint}, claim)
			session.epoch = claim.Epoch
		default:
			m.checkLog(id, session)
		}
		m.checkList()
	}
}

func (m *model) pick(prefix string, n int) string { return fmt.Sprint(prefix, m.rand.IntN(n)) }

func (m *model) oneIn(n int) bool { return m.rand.IntN(n) == 0 }

func (m *model) appendGroup() {
	var batches []store.Batch
	var want []error
	for _, i := range m.rand.Perm(modelIDs)[:1+m.rand.IntN(3)] {
		id := fmt.Sprint("id", i)
		// A store may take a group in any order, so two creations could have either outcome.
		if m.sessions[id] == nil && len(batches) > 0 {
			continue
		}
		b := m.batch(id)
		batches, want = append(batches, b), append(want, m.apply(b))
	}
	errs := m.store.Append(m.Context(), batches)
	require.Len(m, errs, len(batches))
	for i, err := range errs {
		require.ErrorIs(m, err, want[i])
	}
}

func (m *model) batch(id string) store.Batch {
	b := store.Batch{Session: id, Epoch: m.rand.Uint64(), Unfinished: m.oneIn(2)}
	b.Info = &messages.SessionInfo{Id: id, Name: m.pick("name", 8), Labels: m.labels(), Agent: m.pick("agent", 99)}
	first := uint64(1)
	if session := m.sessions[id]; session != nil {
		if m.oneIn(8) {
			return session.last
		}
		first += uint64(len(session.log))
		b.Info.Name, b.Info.Labels = session.info.GetName(), session.info.GetLabels()
		if m.oneIn(2) {
			b.Info = nil
		}
		if !m.oneIn(10) {
			b.Epoch = session.epoch
		}
	}
	if m.oneIn(10) {
		first++
	}
	if m.oneIn(4) {
		b.Checkpoint = []byte(m.pick("checkpoint", 99))
	}
	for i := range 1 + m.rand.Uint64N(5) {
		text := strings.Repeat("x", m.rand.IntN(1<<m.rand.IntN(18)))
		b.Events = append(b.Events, event(first+i, text, m.pick("key", 40)))
	}
	return b
}

func (m *model) labels() map[string]string {
	labels := map[string]string{}
	for range m.rand.IntN(3) {
		labels[m.pick("label", 2)] = m.pick("value", 2)
	}
	return labels
}

func (m *model) apply(b store.Batch) error {
	session, first := m.sessions[b.Session], b.Events[0].GetSeq()
	switch {
	case session == nil && first != 1:
		return store.ErrNotFound
	case session == nil:
		for _, other := range m.sessions {
			if other.info.GetName() == b.Info.GetName() {
				return store.ErrNameTaken
			}
		}
		session = &modelSession{epoch: b.Epoch}
		m.sessions[b.Session] = session
	case b.Epoch != session.epoch:
		return store.ErrFenced
	case b.Events[0] == session.last.Events[0]:
		return nil
	case first != uint64(len(session.log))+1:
		return store.ErrSequence
	}
	session.log, session.last = append(session.log, b.Events...), b
	if b.Info != nil {
		session.info = b.Info
	}
	if b.Checkpoint != nil {
		session.checkpoint = b.Checkpoint
	}
	return nil
}

func (m *model) checkLog(id string, session *modelSession) {
	end := uint64(len(session.log)) + 2
	r := store.Range{After: m.rand.Uint64N(end), Through: m.rand.Uint64N(end), Bytes: m.rand.IntN(100_000), Backward: m.oneIn(2)}
	m.requirePage(session.log, r, m.read(id, r))

	key := m.pick("key", 40)
	i := slices.IndexFunc(session.log, func(e *messages.Event) bool { return e.GetUserMessage().GetKey() == key })
	require.EqualValues(m, i+1, m.keyed(id, key))
}

func (m *model) checkList() {
	q := store.Query{Labels: m.labels(), Unfinished: m.oneIn(3), Limit: m.rand.IntN(4)}
	if m.oneIn(2) {
		q.After = m.pick("name", 8)
	}
	var want []*messages.SessionInfo
	for _, session := range m.sessions {
		match := session.info.GetName() > q.After && (session.last.Unfinished || !q.Unfinished)
		for key, value := range q.Labels {
			match = match && session.info.GetLabels()[key] == value
		}
		if match {
			want = append(want, entryAfter(session.info, session.log[len(session.log)-1]))
		}
	}
	slices.SortFunc(want, func(a, b *messages.SessionInfo) int { return strings.Compare(a.GetName(), b.GetName()) })
	if q.Limit > 0 {
		want = want[:min(q.Limit, len(want))]
	}
	requireSame(m.suite, want, m.list(q))
}
