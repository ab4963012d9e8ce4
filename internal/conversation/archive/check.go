package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// listed bounds each list in the state, which is copied at every commit. No real session comes near it.
const listed = 20_000

// checker folds a log, or says why no runtime could have written it.
type checker struct {
	order   order
	rewinds rewinds
	folded  *state.State
}

func newChecker(rewound map[uint64]bool) *checker {
	return &checker{folded: state.New(), rewinds: rewinds{named: rewound, to: map[uint64]*messages.Rewound{}, proven: map[uint64]*messages.Rewound{}}}
}

func (c *checker) add(page []*messages.Event) (err error) {
	for _, e := range page {
		if err := c.order.check(e); err != nil {
			return err
		}
	}
	for len(page) > 0 {
		part := page
		if i := slices.IndexFunc(page[1:], c.rewinds.concerns); i >= 0 {
			part = page[:1+i]
		}
		if page = page[len(part):]; c.rewinds.concerns(part[0]) {
			if err := c.rewinds.note(c.folded, part[0]); err != nil {
				return err
			}
		}
		if c.folded, err = with(c.folded, part); err != nil {
			return err
		}
	}
	if s := c.folded; max(len(s.GetQueue()), len(s.GetRequests())+len(s.GetQuestions()), len(s.GetAgents()), len(s.GetSkills())) > listed {
		return fault.New(fault.Limit, "the export has over %d queued runs, open requests, agents or skills, and cannot be imported", listed)
	}
	return nil
}

// with turns the fold's panic at an impossible event into an error.
func with(s *state.State, events []*messages.Event) (next *state.State, err error) {
	defer func() {
		if recover() != nil {
			err = damaged("one of the events %d to %d cannot happen where it stands", events[0].GetSeq(), events[len(events)-1].GetSeq())
		}
	}()
	return s.With(events...), nil
}

// order checks what the fold takes on trust, and what readers of the transcript follow.
type order struct {
	seq uint64
	// messages are the user's so far, in order.
	messages []userMessage
	// run is in progress, and attempt is its open one.
	run     uint64
	attempt uint32
	sent    bool
}

type userMessage struct{ seq, run uint64 }

var errMisplaced = errors.New("cannot happen where it stands")

// check takes the log's next event.
func (o *order) check(e *messages.Event) (err error) {
	if o.seq++; e.GetUserMessage() != nil {
		o.messages = append(o.messages, userMessage{o.seq, e.GetRun()})
	}
	switch {
	case e.GetSeq() != o.seq:
		err = fmt.Errorf("has the number %d", e.GetSeq())
	case e.GetPayload() == nil || e.GetTime() == nil:
		err = errors.New("lacks its payload or its time")
	case (o.seq == 1) != (e.GetSessionCreated() != nil):
		err = errMisplaced
	case e.GetRun() != 0 && !o.isMessage(e.GetRun(), e.GetRun()):
		err = fmt.Errorf("names the run %d, which does not exist", e.GetRun())
	case !o.follows(e):
		err = errMisplaced
	default:
		return nil
	}
	return damaged("event %d %v", o.seq, err)
}

// isMessage reports whether an event so far is a user message of the run.
func (o *order) isMessage(seq, run uint64) bool {
	i, found := slices.BinarySearchFunc(o.messages, seq, func(m userMessage, seq uint64) int { return cmp.Compare(m.seq, seq) })
	return found && o.messages[i].run == run
}

func (o *order) follows(e *messages.Event) (ok bool) {
	current := o.run != 0 && e.GetRun() == o.run
	open := current && o.attempt != 0 && e.GetAttempt() == o.attempt
	switch p := e.GetPayload().(type) {
	case *messages.Event_UserMessage:
		return p.UserMessage.GetSteer() && current || !p.UserMessage.GetSteer() && e.GetRun() == e.GetSeq()
	case *messages.Event_RunStarted:
		ok, o.run = o.run == 0 && e.GetRun() != 0, e.GetRun()
	case *messages.Event_AttemptStarted:
		ok, o.attempt = current && o.attempt == 0 && e.GetAttempt() != 0, e.GetAttempt()
	case *messages.Event_PromptSent:
		stray := func(seq uint64) bool { return !o.isMessage(seq, o.run) }
		ok, o.sent = open && !o.sent && !slices.ContainsFunc(p.PromptSent.GetMessages(), stray), true
	case *messages.Event_PromptAccepted:
		return open && o.sent
	case *messages.Event_AttemptEnded:
		ok, o.attempt, o.sent = open, 0, false
	case *messages.Event_RunEnded:
		if ok = e.GetRun() != 0 && (!current || o.attempt == 0); current {
			o.run = 0
		}
	case *messages.Event_CheckEnded, *messages.Event_RunWaiting:
		return current
	case *messages.Event_PermissionRequested:
		return p.PermissionRequested.GetId() == e.GetSeq()
	case *messages.Event_QuestionAsked:
		return p.QuestionAsked.GetId() == e.GetSeq()
	case *messages.Event_ContextReset:
		// A run of /clear makes one, and sends no prompt.
		return o.run == 0 || open && !o.sent
	default:
		return o.run == 0 || !event.BetweenRuns(e)
	}
	return ok
}

// request gives, for an event that a caller chose, the request that would have made it.
func request(e *messages.Event) proto.Message {
	switch p := e.GetPayload().(type) {
	case *messages.Event_UserMessage:
		return &messages.PromptRequest{Content: p.UserMessage.Blocks(), Key: p.UserMessage.GetKey(), Timeout: p.UserMessage.GetTimeout(), Options: p.UserMessage.GetOptions()}
	case *messages.Event_SettingsChanged:
		return &messages.SetRequest{Config: p.SettingsChanged.GetSnapshot().GetConfig()}
	case *messages.Event_PolicyChanged:
		return &messages.SetRequest{Permissions: p.PolicyChanged.GetPermissions()}
	case *messages.Event_RulesChanged:
		return &messages.SetRequest{Rules: p.RulesChanged.GetRules()}
	case *messages.Event_InstructionsChanged:
		return &messages.SetRequest{Instructions: new(p.InstructionsChanged.GetInstructions())}
	case *messages.Event_BudgetChanged:
		return &messages.SetRequest{Budget: p.BudgetChanged.GetBudget()}
	case *messages.Event_LabelsChanged:
		return &messages.SetRequest{Labels: p.LabelsChanged.GetLabels()}
	case *messages.Event_RequestTimeoutChanged:
		return &messages.SetRequest{RequestTimeout: p.RequestTimeoutChanged.GetTimeout()}
	case *messages.Event_SessionRenamed:
		return &messages.RenameRequest{Name: p.SessionRenamed.GetName()}
	case *messages.Event_CommandDone:
		return &messages.SetRequest{Key: p.CommandDone.GetKey()}
	}
	return nil
}
