package acp

import (
	"slices"
	"strings"
)

// maxEarly bounds the state that ids which turn out to be strangers can take.
const maxEarly = 8

// session is what is known about one native session.
type session struct {
	catalog catalog
	tools   toolCalls
	// prompted is set during a turn.
	prompted bool
	// replay is set while what the agent says is history.
	replay *replay
}

// sessions are the native sessions of one agent.
type sessions struct {
	open map[string]*session
	// early holds the unknown ids that spoke while a session was being opened, as the
	// response may name one of them. It is nil at other times.
	early   map[string]*session
	loading bool
}

// expect starts the opening of a session.
func (s *sessions) expect(loading bool) { s.early, s.loading = map[string]*session{}, loading }

// settle ends it.
func (s *sessions) settle() { s.early, s.loading = nil, false }

func (s *sessions) put(id string, opened *session) {
	if s.open == nil {
		s.open = map[string]*session{}
	}
	s.open[id] = opened
}

// get returns nil for a stranger.
func (s *sessions) get(id string) *session {
	if found := s.open[id]; found != nil || s.early == nil {
		return found
	}
	if s.early[id] == nil && len(s.early) < maxEarly {
		early := &session{}
		if s.loading {
			early.replay = &replay{}
		}
		s.early[strings.Clone(id)] = early
	}
	return s.early[id]
}

func (s *sessions) replaying(id string) *replay {
	if found := s.get(id); found != nil {
		return found.replay
	}
	return nil
}

func (s *sessions) offers(id, field, value string) bool {
	found := s.get(id)
	if found == nil {
		return false
	}
	offered := found.catalog.find(field)
	return offered != nil && slices.Contains(offered.values, value)
}
