package event

import (
	"log/slog"
	"reflect"
	"unsafe"

	"github.com/agentruntime/agentruntime/messages"
)

// meaning is what a kind of event is to the code that only needs to sort events.
type meaning uint16

const (
	fromAgent      meaning = 1 << iota // a provider may report it; every other kind is the runtime's own
	notice                             // it is no part of the conversation, and so is kept while an agent starts
	keepsState                         // it only lengthens the log and the transcript
	inFork                             // a fork copies it
	inWorktreeFork                     // a fork copies it if the session has a worktree
	betweenRuns                        // an import refuses it while a run is in progress
	endsReply                          // in a transcript, the agent's text after it is a new reply
	logDebug                           // the host's log gets a line for it, at this level
	logInfo
	logWarn
)

// kinds has a row for each payload of messages.Event. It is searched from the top, so the kinds that come in floods go first.
var kinds = []kind{
	row[messages.Event_AgentMessage](fromAgent | keepsState | inFork),
	row[messages.Event_ToolCall](fromAgent | keepsState | inFork | endsReply),
	row[messages.Event_ToolCallUpdate](fromAgent | keepsState | inFork),
	row[messages.Event_AgentThought](fromAgent | keepsState | inFork),
	row[messages.Event_OtherUpdate](fromAgent | keepsState | notice | inFork),
	row[messages.Event_Usage](fromAgent | notice),
	row[messages.Event_AgentCommands](fromAgent | notice),

	row[messages.Event_UserMessage](inFork),
	row[messages.Event_RunStarted](inFork | logDebug),
	row[messages.Event_AttemptStarted](inFork | logDebug),
	row[messages.Event_PromptSent](inFork | endsReply),
	row[messages.Event_PromptAccepted](inFork),
	row[messages.Event_AttemptEnded](inFork),
	row[messages.Event_RunEnded](inFork | logInfo),
	row[messages.Event_CheckEnded](inFork | endsReply),
	row[messages.Event_RunWaiting](logInfo),
	row[messages.Event_ChildStarted](logInfo),
	row[messages.Event_ChildProgressed](0),
	row[messages.Event_ChildEnded](logInfo),
	row[messages.Event_RunStalled](logWarn),
	row[messages.Event_PermissionRequested](inFork),
	row[messages.Event_PermissionResolved](inFork),
	row[messages.Event_QuestionAsked](inFork),
	row[messages.Event_QuestionAnswered](inFork),

	row[messages.Event_ExecutionStarted](logDebug),
	row[messages.Event_ExecutionProgressed](0),
	row[messages.Event_ExecutionReady](logInfo),
	row[messages.Event_ExecutionStopped](logInfo),
	row[messages.Event_ExecutionFailed](logWarn),
	row[messages.Event_BackgroundWork](0),
	row[messages.Event_RecoveryPlanned](logWarn),

	row[messages.Event_SessionCreated](logInfo),
	row[messages.Event_SessionForked](betweenRuns),
	row[messages.Event_SessionImported](betweenRuns),
	row[messages.Event_SessionAdopted](betweenRuns),
	row[messages.Event_SettingsChanged](0),
	row[messages.Event_PolicyChanged](0),
	row[messages.Event_RulesChanged](0),
	row[messages.Event_InstructionsChanged](0),
	row[messages.Event_BudgetChanged](0),
	row[messages.Event_SessionRenamed](logInfo),
	row[messages.Event_LabelsChanged](0),
	row[messages.Event_RequestTimeoutChanged](0),
	row[messages.Event_CommandDone](0),
	row[messages.Event_ContextReset](inFork | endsReply | logInfo),
	row[messages.Event_AgentSwitched](logInfo),
	row[messages.Event_HandoffRecorded](0),
	row[messages.Event_TransferRecorded](logInfo),
	row[messages.Event_SkillsChanged](0),

	row[messages.Event_WorkspaceProgressed](0),
	row[messages.Event_WorkspaceReady](logInfo),
	row[messages.Event_CheckpointTaken](inWorktreeFork),
	row[messages.Event_FilesStored](inWorktreeFork),
	row[messages.Event_Rewound](betweenRuns | endsReply | logInfo),
}

// kind is a row of the table. A wrapper is what Event.Payload holds: an *Event_RunEnded, whose one field is a *RunEnded.
type kind struct {
	meaning          meaning
	wrapper, payload uintptr
	newWrapper       func() any
}

func row[Wrapper any](m meaning) kind {
	payload := reflect.Zero(reflect.TypeFor[Wrapper]().Field(0).Type).Interface()
	return kind{meaning: m, wrapper: typeID(new(Wrapper)), payload: typeID(payload), newWrapper: func() any { return new(Wrapper) }}
}

// typeID returns the first word of an interface value, which identifies its type. Every update is
// looked up several times, and with reflect.Type that takes five times as long as a type switch.
func typeID(value any) uintptr { return *(*uintptr)(unsafe.Pointer(&value)) }

// is reports whether the event's kind has one of the meanings. An event with no payload has none.
func is(e *messages.Event, m meaning) bool {
	wrapper := typeID(e.GetPayload())
	for i := range kinds {
		if kinds[i].wrapper == wrapper {
			return kinds[i].meaning&m != 0
		}
	}
	return false
}

// FromAgent reports whether a provider may report the event.
func FromAgent(e *messages.Event) bool { return is(e, fromAgent) }

// IsNotice reports whether an event is an agent's update that is no part of the conversation.
func IsNotice(e *messages.Event) bool { return is(e, notice) }

// ChangesState reports whether an event does more than lengthen the log and the transcript.
func ChangesState(e *messages.Event) bool { return !is(e, keepsState) }

// InFork reports whether a fork copies the event from its source.
func InFork(e *messages.Event) bool { return is(e, inFork) }

// InWorktreeFork reports whether the event is part of a worktree's files, which a fork takes too.
func InWorktreeFork(e *messages.Event) bool { return is(e, inWorktreeFork) }

// BetweenRuns reports whether the event can happen only while no run is in progress.
func BetweenRuns(e *messages.Event) bool { return is(e, betweenRuns) }

// EndsReply reports whether the event always ends the reply that a transcript is gathering.
func EndsReply(e *messages.Event) bool { return is(e, endsReply) }

// LogLevel returns the level of the event's line in the host's log, if it gets one.
func LogLevel(e *messages.Event) (level slog.Level, logged bool) {
	switch {
	case !is(e, logDebug|logInfo|logWarn):
		return 0, false
	case is(e, logDebug):
		return slog.LevelDebug, true
	case is(e, logInfo):
		return slog.LevelInfo, true
	default:
		return slog.LevelWarn, true
	}
}
