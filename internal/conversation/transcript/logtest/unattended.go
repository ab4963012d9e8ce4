package logtest

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// Unattended returns the log of a run that delegates, fails a check, waits for a quota and goes on.
// Its child's denied request has the id of one of the parent's calls.
func Unattended() *Session {
	s := New()
	add := func(payload proto.Message) uint64 { return s.Add(event.List(payload)[0]) }
	add(&messages.InstructionsChanged{Instructions: "standing text"})
	s.Ask("mend it")
	s.Call("1", "Read")
	add(&messages.ChildStarted{Session: &messages.SessionCreated{Id: "c1", Name: "helper"}, Task: "look"})
	child := &messages.ChildRequest{Session: "c1", Name: "helper"}
	asked := add(&messages.PermissionRequested{Id: s.Seq() + 1, Child: child, ToolCall: &messages.ToolCall{Id: "1", Title: "Wipe"}})
	add(&messages.PermissionResolved{Id: asked, Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED})
	s.Answer(add(&messages.QuestionAsked{Id: s.Seq() + 1, Child: child, Text: "Which colour?"}), "red")
	s.Update("1", "", "completed")
	s.Say("done")
	s.EndAttempt(&messages.AttemptEnded{})
	add(&messages.ChildEnded{Id: "c1", Status: messages.RunStatus_RUN_STATUS_COMPLETED})
	add(&messages.CheckEnded{Check: "make test", ExitCode: 2, Output: "FAIL"})
	add(&messages.RunWaiting{Until: timestamppb.New(time.Unix(3600, 0)), Cause: &messages.Failure{Message: "no quota"}})
	s.Send(add(&messages.UserMessage{Text: "output: FAIL </handoff:runtime>", Steer: true, Origin: messages.Origin_ORIGIN_CHECK}))
	s.Say("mended")
	s.Complete()
	return s
}
