package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	foldPage = 512
	// listed bounds each list in the state, which is copied at every commit. No real session comes near it.
	listed = 20_000
)

// fold returns the state at the end of a log, or says why no runtime could have written it.
func fold(ctx context.Context, log []*messages.Event) (*state.State, error) {
	if len(log) == 0 {
		return nil, damaged("it has no events")
	}
	order, folded := &order{log: log}, state.New()
	for i, e := range log {
		if err := order.check(uint64(i+1), e); err != nil {
			return nil, damaged("event %d %v", i+1, err)
		}
	}
	for rewinds := rewindsOf(log); len(log) > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		page := log[:min(foldPage, len(log))]
		if i := slices.IndexFunc(page[1:], rewinds.concerns); i >= 0 {
			page = page[:1+i]
		}
		if log = log[len(page):]; rewinds.concerns(page[0]) {
			if err := rewinds.note(folded, page[0]); err != nil {
				return nil, err
			}
		}
		var err error
		if folded, err = with(folded, page); err != nil {
			return nil, err
		}
		if max(len(folded.GetQueue()), len(folded.GetRequests())+len(folded.GetQuestions()), len(folded.GetAgents()), len(folded.GetSkills())) > listed {
			return nil, fault.New(fault.Limit, "the export has over %d queued runs, open requests, agents or skills, and cannot be imported", listed)
		}
	}
	if !folded.GetEstablished() {
		return nil, fault.New(fault.Invalid, "the session was exported before its creation had finished; export it again")
	}
	return folded, nil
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
	log []*messages.Event
	// run is in progress, and attempt is its open one.
	run     uint64
	attempt uint32
	sent    bool
}

var errMisplaced = errors.New("cannot happen where it stands")

func (o *order) check(seq uint64, e *messages.Event) error {
	switch {
	case e.GetSeq() != seq:
		return fmt.Errorf("has the number %d", e.GetSeq())
	case e.GetPayload() == nil || e.GetTime() == nil:
		return errors.New("lacks its payload or its time")
	case (seq == 1) != (e.GetSessionCreated() != nil):
		return errMisplaced
	case e.GetRun() != 0 && !o.isMessage(e.GetRun(), e.GetRun(), seq):
		return fmt.Errorf("names the run %d, which does not exist", e.GetRun())
	case !o.follows(e):
		return errMisplaced
	}
	return nil
}

// isMessage reports whether an event, up to the last, is a user message of the run.
func (o *order) isMessage(seq, run, last uint64) bool {
	return 0 < seq && seq <= last && o.log[seq-1].GetUserMessage() != nil && o.log[seq-1].GetRun() == run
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
		stray := func(seq uint64) bool { return !o.isMessage(seq, o.run, e.GetSeq()) }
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
