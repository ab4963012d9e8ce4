package sim

import (
	"iter"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// past is what a ledger keeps in order to follow rewinds.
type past struct {
	starts map[uint64]recollection
	// rewound is all that was taken back, and rewoundBy has that as it was after each rewind.
	rewound   []tag
	rewoundBy map[uint64][]tag
	// recalled is what a reset had made forgotten, before a rewind took the reset back.
	recalled []tag
	// rewinds may yet happen, and forced says that one was asked for with force.
	rewinds int
	forced  bool
}

// recollection is the conversation as it was when a run started, at the event seq.
type recollection struct {
	seq                                uint64
	said, accepted, forgotten, reached []tag
}

func (s *simulation) rewind(l *ledger) *call {
	inspected := s.call(l, mail.Inspect{})
	if !inspected.ok() {
		return inspected
	}
	now := inspected.response.(mail.View).State
	request := &messages.RewindRequest{Force: s.oneIn(4), KeepFiles: !l.folder.kept || s.oneIn(5)}
	if len(l.runs) > 0 && s.oneIn(2) {
		request.Run = pick(s, l.runs...).id
	}
	prepared, err := engine.RewindOf(now, inOrder(l.events[:now.GetSeq()]), request)
	if err != nil {
		return nil
	}
	l.rewinds, l.forced = l.rewinds+1, l.forced || request.GetForce()
	c := s.call(l, prepared)
	if !c.ok() && !c.uncertain() && !strings.Contains(c.failure.GetMessage(), mail.HalfRewound) {
		l.spendRewind()
	}
	return c
}

func inOrder(events []*messages.Event) iter.Seq2[*messages.Event, error] {
	return func(yield func(*messages.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (l *ledger) spendRewind() {
	if l.rewinds--; l.rewinds < 0 {
		l.sim.violate("%s was rewound more often than users were told", l.id)
	}
}

// notePast follows each event that is stored.
func (l *ledger) notePast(e *messages.Event) {
	if l.starts == nil {
		l.starts, l.rewoundBy = map[uint64]recollection{}, map[uint64][]tag{}
	}
	switch {
	case e.GetRunStarted() != nil:
		l.starts[e.GetRun()] = recollection{e.GetSeq(), slices.Clone(l.said), slices.Clone(l.accepted), slices.Clone(l.forgotten), slices.Clone(l.reached)}
	case e.GetWorkspaceReady().GetRebuilt():
		l.sim.count("path", "a worktree is rebuilt")
	case e.GetRewound() != nil:
		l.noteRewind(e.GetRewound())
		l.rewoundBy[e.GetSeq()] = slices.Clone(l.rewound)
	}
}

func (l *ledger) noteRewind(rewound *messages.Rewound) {
	run := rewound.GetRewind().GetRun()
	then := l.starts[run]
	// One in an import was its source's.
	own := l.state.GetEstablished()
	if own {
		l.spendRewind()
	}
	for _, e := range l.events {
		if e.GetSeq() >= then.seq || e.GetRun() >= run {
			l.rewound = append(l.rewound, tagsIn(e.GetUserMessage().GetText()+e.GetAgentMessage().GetText())...)
		}
	}
	l.recalled = append(l.recalled, l.forgotten...)
	l.said, l.accepted, l.forgotten, l.reached = slices.Clone(then.said), slices.Clone(then.accepted), slices.Clone(then.forgotten), slices.Clone(then.reached)
	if f := &l.folder; own && rewound.GetToCheckpoint() != "" {
		f.owed, f.want = true, nil
		if text, prompted := f.before[run]; prompted {
			f.want = &text
		}
	}
}

// checkRewind runs when a rewind is acknowledged.
func (l *ledger) checkRewind(request *mail.Rewind, response *messages.RewindResponse) bool {
	_, stored := l.rewoundBy[response.GetRewind().GetSeq()]
	return stored && (len(request.Turns) == 0 || !l.folder.owed || l.state.GetRewinds()[len(l.state.GetRewinds())-1].GetSeq() > response.GetRewind().GetSeq())
}

// checkUnseen runs when a prompt reaches an agent.
func (l *ledger) checkUnseen(p *process, prompt *turn) {
	for _, t := range l.rewound {
		if slices.Contains(p.native.shown, t) || slices.Contains(prompt.tags, t) {
			l.sim.violate("%s is shown %v, which was rewound", p.name(), t)
		}
	}
}
