package acp

import (
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/messages"
)

// maxEarly bounds the state that ids which turn out to be strangers can take.
const maxEarly = 8

// session is what is known about one native session.
type session struct {
	catalog catalog
	tools   toolCalls
	turn    turn
	// prompted says that it has had a turn in this process.
	prompted bool
	// unclaimed are the last updates of its sub-agents' tool calls.
	unclaimed []unclaimedCall
	// spent is the agent's last count of tokens, if it gives running totals.
	spent *messages.TokenCounts
	// replay is set while what the agent says is history.
	replay *replay
}

// sessions are the native sessions of one agent.
type sessions struct {
	open map[string]*session
	// current is the one that was last opened or prompted.
	current string
	// retired are those that we have let go of, and parents maps a sub-agent's id to its session's.
	retired map[string]struct{}
	parents map[string]string
	// early holds the unknown ids that spoke while a session was being opened, as the
	// response may name one of them. It is nil at other times.
	early   map[string]*session
	loading bool
	// recording says that replays are kept whole.
	recording bool
}

func (s *sessions) newReplay() *replay {
	if s.recording {
		return &replay{record: &record{}}
	}
	return &replay{}
}

// expect starts the opening of a session.
func (s *sessions) expect(loading bool) { s.early, s.loading = map[string]*session{}, loading }

// settle ends it.
func (s *sessions) settle() { s.early, s.loading = nil, false }

func (s *sessions) put(id string, opened *session) {
	if s.open == nil {
		s.open = map[string]*session{}
	}
	s.open[id], s.current = opened, id
	delete(s.retired, id)
}

func (s *sessions) retire(id string) {
	if s.retired == nil {
		s.retired = map[string]struct{}{}
	}
	s.retired[id] = struct{}{}
	delete(s.open, id)
}

// get returns nil for a stranger.
func (s *sessions) get(id string) *session {
	if found := s.open[id]; found != nil || s.early == nil {
		return found
	}
	if s.early[id] == nil && len(s.early) < maxEarly {
		early := &session{}
		if s.loading {
			early.replay = s.newReplay()
		}
		s.early[strings.Clone(id)] = early
	}
	return s.early[id]
}

func (s *sessions) replaying(id string) *replay {
	return s.get(id).replaying()
}

// replaying returns the replay, if what the agent says now is history. The session may be nil.
func (s *session) replaying() *replay {
	if s == nil {
		return nil
	}
	if r := s.replay; r != nil && r.lapses && time.Since(r.heard) > maxLateReplay {
		s.replay = nil
	}
	return s.replay
}

func (s *sessions) offers(id, field, value string) bool {
	found := s.get(id)
	if found == nil {
		return false
	}
	offered := found.catalog.find(field)
	return offered != nil && slices.Contains(offered.values, value)
}
