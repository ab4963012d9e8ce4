package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	parked  = messages.SessionState_SESSION_STATE_PARKED
	running = messages.SessionState_SESSION_STATE_RUNNING
	asking  = messages.SessionState_SESSION_STATE_ASKING
)

// create makes a parked session that is named after its id, and has no text.
func (s *suite) create(id string, labels map[string]string) {
	s.Helper()
	b := batch(id, 1, 1)
	b.Events[0].Payload = &messages.Event_SessionCreated{SessionCreated: &messages.SessionCreated{Id: id}}
	b.Info = &messages.SessionInfo{Id: id, Name: id, Labels: labels, State: parked}
	s.append(b)
}

// next returns a batch that goes on with a session's log. Its Info is the stored one, for the caller to change.
func (s *suite) next(id string, events ...*messages.Event) store.Batch {
	s.Helper()
	info := s.find(id)
	for i, e := range events {
		if e.Seq = info.GetLastSeq() + 1 + uint64(i); e.GetTime() == nil {
			e.Time = event(e.GetSeq(), "", "").GetTime()
		}
	}
	return store.Batch{Session: id, Epoch: firstEpoch, Events: events, Info: info}
}

func (s *suite) renaming(id, name string) store.Batch {
	b := s.next(id, &messages.Event{Payload: &messages.Event_SessionRenamed{SessionRenamed: &messages.SessionRenamed{Name: name}}})
	b.Info.Name = name
	return b
}

func (s *suite) relabelling(id string, labels map[string]string) store.Batch {
	b := s.next(id, &messages.Event{Payload: &messages.Event_LabelsChanged{LabelsChanged: &messages.LabelsChanged{Labels: labels}}})
	b.Info.Labels = labels
	return b
}

func (s *suite) entering(id string, state messages.SessionState) store.Batch {
	b := s.next(id, &messages.Event{Payload: &messages.Event_RunStarted{RunStarted: &messages.RunStarted{}}})
	b.Info.State = state
	return b
}

func renameMovesTheNameOrFailsAlone(s *suite, _ store.Indexer) {
	labels := map[string]string{"k": "v"}
	for _, id := range []string{"a", "b", "c"} {
		s.create(id, labels)
	}
	first := s.renaming("a", "first")
	s.append(first)
	s.append(first) // as after a lost answer
	s.append(s.renaming("a", "second"))
	s.append(s.renaming("a", "second"))
	s.requireGone("first")
	require.Equal(s, "a", s.find("second").GetId())

	errs := s.store.Append(s.Context(), []store.Batch{s.renaming("b", "second"), s.renaming("c", "first")})
	require.ErrorIs(s, errs[0], store.ErrNameTaken)
	require.NoError(s, errs[1])
	require.Len(s, s.read("b", store.Range{}), 1)
	require.Equal(s, []string{"b", "first", "second"}, s.names(store.Query{Labels: labels}))

	errs = s.store.Append(s.Context(), []store.Batch{s.renaming("a", "wanted"), s.renaming("b", "wanted"), s.entering("c", running)})
	if errs[0] != nil {
		errs[0], errs[1] = errs[1], errs[0]
	}
	require.NoError(s, errs[0])
	require.ErrorIs(s, errs[1], store.ErrNameTaken)
	require.NoError(s, errs[2])
}

func listStateFollowsStatesNamesAndLabels(s *suite, index store.Indexer) {
	m := &model{suite: s, rand: rand.New(rand.NewPCG(3, 4))}
	states := []messages.SessionState{parked, running, asking}
	infos := map[string]*messages.SessionInfo{}
	for step := range 200 {
		id, state := m.pick("id", modelIDs), states[m.rand.IntN(len(states))]
		switch n := m.rand.IntN(10); {
		case infos[id] == nil:
			infos[id] = &messages.SessionInfo{Name: id, Labels: m.labels(), State: parked}
			s.create(id, infos[id].GetLabels())
		case n == 0:
			require.NoError(s, s.store.Delete(s.Context(), id, firstEpoch))
			delete(infos, id)
		default:
			b := s.entering(id, state)
			if n < 3 {
				b = s.renaming(id, fmt.Sprint(m.pick("name", 9), "-", step))
			} else if n < 6 {
				b = s.relabelling(id, m.labels())
			}
			if m.oneIn(2) {
				b.Info.State = state
			}
			s.append(b)
			infos[id] = b.Info
		}

		q := store.Query{Labels: m.labels(), Limit: m.rand.IntN(3), After: []string{"", "id2", "name4"}[m.rand.IntN(3)]}
		var all, inState, got []string
		for _, info := range infos {
			match := info.GetName() > q.After
			for key, value := range q.Labels {
				match = match && info.GetLabels()[key] == value
			}
			if match {
				all = append(all, info.GetName())
			}
			if match && info.GetState() == state {
				inState = append(inState, info.GetName())
			}
		}
		page := func(names []string) []string {
			if slices.Sort(names); q.Limit > 0 && len(names) > q.Limit {
				return names[:q.Limit]
			}
			return names
		}
		list, err := index.ListState(s.Context(), q, state)
		require.NoError(s, err)
		for _, info := range list {
			got = append(got, info.GetName())
		}
		require.Equal(s, page(inState), got, "step %d: %s, %+v", step, state, q)
		require.Equal(s, page(all), s.names(q), "step %d: %+v", step, q)
	}
}
