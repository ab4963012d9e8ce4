package sim

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// ledger is the truth about one session. It checks each commit as it reaches the disk.
// Apart from the fold that it compares with the live state, it shares no logic with the runtime.
type ledger struct {
	sim *simulation
	id  string
	record
	past
	kinship
	account
	hosting
	arrival
	// adopted is the conversation that it was created to go on with, if any.
	adopted *conversation
	folder  folder
	// exists says that it is on the disk, and promised that its creation was acknowledged.
	exists, promised bool
	// These are the resets and deletes that may yet happen, and the messages that must not.
	resets, deletes int
	refused         []tag
	subscription    *feed.Subscription

	natives map[string][]*native
	// The user's messages that reached an agent, that an agent took on, and that must not be sent again.
	reached, taken, spent []tag
	// inTurn is set from a prompt's posting to the provider until the turn's end. What the
	// agent changes meanwhile is in changed.
	inTurn  bool
	changed []string
	// wishes are the users' settings that may yet be stored.
	wishes []*messages.Settings

	jobs []*job
	// withdrawn are requests, and replaced the native sessions that were given up though only the service was at fault.
	withdrawn, replaced []string
	// met has the native sessions and processes whose lasting trouble has failed a call.
	met map[any]bool
}

// record is what the log says.
type record struct {
	events []*messages.Event
	// folds has the state after each commit, and state is the last.
	folds map[uint64]*state.State
	state *state.State

	runs    []*run
	current *run
	// down says that the newest execution has stopped or failed.
	down bool
	// answers has the answer to each request.
	answers map[string]string
	// Since the last reset: all that was sent or said, and the part that is in accepted turns.
	said, accepted []tag
	forgotten      []tag
	// doubtful are the messages that were on their way to an agent when it, or the host, was ended.
	doubtful []tag
	// history has accepted as it was at the end of each run.
	history map[uint64][]tag
}

type run struct {
	id      uint64
	tags    []tag
	attempt uint32
	course
	children []*ledger
	// These are about the open attempt, if there is one.
	open, accepted bool
	sent, replies  []tag
	prompt         *messages.PromptSent

	// replaced counts its replacements, by agent.
	replaced map[string]int
	ended    *messages.Event
	stopped  bool
	// toClear are its messages up to the last that asks for a reset, and cleared those that a reset has made void.
	toClear, cleared []tag
}

func newRecord() record {
	return record{folds: map[uint64]*state.State{}, state: state.New(), answers: map[string]string{}, history: map[uint64][]tag{}}
}

func (s *simulation) newLedger() *ledger {
	l := &ledger{
		sim: s, id: fmt.Sprint("s", len(s.ledgers)+1), record: newRecord(), natives: map[string][]*native{}, met: map[any]bool{},
		account: account{ofChildren: map[string]uint64{}},
		hosting: hosting{vetoed: map[string]bool{}, done: map[string]*messages.CommandDone{}, sent: map[string]int{}},
	}
	s.ledgers = append(s.ledgers, l)
	l.subscribe()
	return l
}

func (s *simulation) ledger(id string) *ledger {
	return s.ledgers[slices.IndexFunc(s.ledgers, func(l *ledger) bool { return l.id == id })]
}

func (l *ledger) subscribe() { l.subscription = l.sim.host.Feed.Subscribe(l.id, false) }

func (l *ledger) run(id uint64) *run {
	if at := slices.IndexFunc(l.runs, func(r *run) bool { return r.id == id }); at >= 0 {
		return l.runs[at]
	}
	return nil
}

func (l *ledger) written(batch []*messages.Event) {
	if !l.exists && len(l.events) > 0 {
		l.sim.violate("%s came back after it was deleted", l.id)
	}
	l.exists = true
	for _, e := range batch {
		l.sim.traceEvent(l.id, e)
		if l.events = append(l.events, e); e.GetSeq() != uint64(len(l.events)) {
			l.sim.violate("event %d of %s has the number %d", len(l.events), l.id, e.GetSeq())
		}
		if e.GetRun() != 0 {
			l.noteRun(e)
		}
		l.note(e, batch)
		l.notePast(e)
	}
	l.checkRefused()
	before := l.state
	l.state = before.With(batch...)
	l.folds[l.state.GetSeq()] = l.state
	if l.exported != nil && before.GetSeq() == 0 {
		l.checkImported()
	} else if l.state.GetEstablished() && !before.GetEstablished() {
		l.checkAdopted()
	}
	l.checkKept(before, batch)
	l.checkSpend(before, batch)
	if slices.ContainsFunc(batch, func(e *messages.Event) bool { return e.GetSettingsChanged() != nil }) {
		l.checkSettings(before, batch)
	}
}

func (l *ledger) note(e *messages.Event, batch []*messages.Event) {
	s := l.sim
	switch p := e.GetPayload().(type) {
	case *messages.Event_ContextReset:
		if r := l.current; r != nil && len(r.toClear) > 0 {
			s.count("path", "a message clears the conversation")
			r.cleared = r.toClear
		} else if l.state.GetEstablished() {
			l.resets--
		}
		l.forgotten = append(l.forgotten, l.said...)
		l.said, l.accepted, l.reached = nil, nil, nil
	case *messages.Event_HandoffRecorded, *messages.Event_TransferRecorded:
		withPrompt := slices.ContainsFunc(batch, func(other *messages.Event) bool {
			return other.GetPromptSent() != nil && other.GetSeq() > e.GetSeq() && other.GetAttempt() == e.GetAttempt()
		})
		if l.current != nil && !withPrompt {
			s.violate("event %d of %s is a handoff or a transfer, and no part of its attempt's one write", e.GetSeq(), l.id)
		}
		if moved := e.GetTransferRecorded(); moved != nil && l.state.GetEstablished() {
			s.count("transfer", moved.GetReason().String())
			l.checkReplacements(moved)
			l.checkLoss(moved)
		}
	case *messages.Event_AgentSwitched:
		if l.current != nil {
			// A fallback counts as another agent, even if it is only another profile.
			clear(l.current.replaced)
		}
	case *messages.Event_RecoveryPlanned:
		s.count("recovery", p.RecoveryPlanned.GetNext().String())
		if r := l.current; r != nil && p.RecoveryPlanned.GetNext() == messages.RecoveryStep_RECOVERY_STEP_REPLACE {
			// What a stuck native session did not take on may go to its replacement.
			l.spent = slices.DeleteFunc(l.spent, func(t tag) bool { return slices.Contains(r.tags, t) && !slices.Contains(l.taken, t) })
		}
	case *messages.Event_ExecutionStarted:
		l.down = false
	case *messages.Event_ExecutionStopped, *messages.Event_ExecutionFailed:
		l.down = true
		l.checkRoom(e.GetExecutionStopped())
	case *messages.Event_ToolCall:
		l.noteCall(p.ToolCall)
	case *messages.Event_ExecutionReady:
		if p.ExecutionReady.GetTurnsMissing() > 0 {
			s.count("path", "a replay lacks turns")
		}
	case *messages.Event_PermissionResolved:
		l.noteResolved(p.PermissionResolved)
	case *messages.Event_QuestionAnswered:
		if asked := l.events[p.QuestionAnswered.GetId()-1].GetQuestionAsked(); asked.GetChild() != nil {
			l.checkRelayed(asked.GetChild(), asked.GetText(), inWords(p.QuestionAnswered))
		} else {
			l.noteAnswer(asked.GetText(), inWords(p.QuestionAnswered))
		}
		s.count("question", p.QuestionAnswered.GetOutcome().String())
	case *messages.Event_CommandDone:
		l.noteDone(p.CommandDone)
	case *messages.Event_SessionForked:
		l.checkFork(p.SessionForked)
	}
}

// checkFork wants the source's conversation up to the chosen run, unless a reset came after that.
func (l *ledger) checkFork(forked *messages.SessionForked) {
	source := l.sim.ledger(forked.GetSource())
	for _, t := range source.history[forked.GetSourceRun()] {
		if !slices.Contains(l.accepted, t) && !slices.Contains(source.forgotten, t) && !slices.Contains(source.recalled, t) {
			l.sim.violate("the fork %s lacks %v of %s", l.id, t, source.id)
		}
	}
}

func (l *ledger) deleted() {
	l.sim.trace(l.id+" log", "is deleted")
	l.checkFreed()
	l.checkOrphans()
	if l.exists = false; l.deletes == 0 && !l.mayGoWithParent() && (l.promised || l.state.GetEstablished()) {
		l.sim.violate("%s was deleted, and nobody asked for that", l.id)
	}
}

func (l *ledger) checkLive(live *state.State) {
	if folded := l.folds[live.GetSeq()]; live.GetSeq() > 0 && !proto.Equal(live, folded) {
		l.sim.violate("the live state of %s is not the fold of its log\nlive: %v\nfold: %v", l.id, live, folded)
	}
}

func (l *ledger) checkPublished() {
	for _, e := range l.subscription.Take() {
		if e.GetSeq() > uint64(len(l.events)) {
			l.sim.violate("event %d of %s was published before it was stored", e.GetSeq(), l.id)
		}
	}
}

// conversational leaves out an agent's commands, which are no part of what it remembers.
func conversational(text string) bool { return !strings.HasPrefix(text, "/") }
