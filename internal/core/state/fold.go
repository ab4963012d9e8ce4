package state

import (
	"hash/crc32"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// apply folds one event in. It keeps no part of the event, which subscribers share.
func (s *State) apply(event *messages.Event) {
	s.Seq, s.UpdateTime = event.GetSeq(), event.GetTime()
	s.noteWork(event)
	s.noteSpend(event)
	s.noteInstructions(event)
	s.noteRequests(event)
	s.Transcript.noteTitle(event)
	switch p := event.GetPayload().(type) {
	case *messages.Event_AgentMessage:
		s.Transcript.reply(event.GetSeq())
	case *messages.Event_ToolCall:
		s.Transcript.add(1)
	case *messages.Event_Usage:
		s.noteUsage(p.Usage)
	case *messages.Event_AgentCommands:
		s.Current().Commands, s.Current().CommandsSum = slices.Clone(p.AgentCommands.GetNames()), CommandsSum(p.AgentCommands)

	case *messages.Event_UserMessage:
		s.enqueue(event, p.UserMessage)
	case *messages.Event_RunStarted:
		s.Run, s.BackgroundWork = s.dequeue(event.GetRun()), false
	case *messages.Event_AttemptStarted:
		s.Run.Attempt, s.Run.Open, s.Run.Waiting = event.GetAttempt(), true, nil
	case *messages.Event_PromptSent:
		s.send(event.GetSeq(), p.PromptSent)
	case *messages.Event_PromptAccepted:
		s.accept()
	case *messages.Event_AttemptEnded:
		s.endAttempt(p.AttemptEnded)
	case *messages.Event_RunEnded:
		s.endRun(event.GetRun(), p.RunEnded)
	case *messages.Event_RunWaiting:
		s.wait(p.RunWaiting)
	case *messages.Event_ChildStarted:
		s.startChild(event.GetRun(), p.ChildStarted)
	case *messages.Event_ChildProgressed:
		s.progressChild(p.ChildProgressed)
	case *messages.Event_ChildEnded:
		s.endChild(event.GetSeq(), p.ChildEnded)

	case *messages.Event_ExecutionStarted:
		s.Execution = &messages.Execution{Number: p.ExecutionStarted.GetNumber(), Status: messages.ExecutionStatus_EXECUTION_STATUS_STARTING}
	case *messages.Event_ExecutionProgressed:
		s.Execution.Status = p.ExecutionProgressed.GetStatus()
	case *messages.Event_ExecutionReady:
		s.Execution.Status = messages.ExecutionStatus_EXECUTION_STATUS_READY
		s.Established, s.Forked = true, false
		s.opened(p.ExecutionReady)
	case *messages.Event_ExecutionStopped:
		s.Execution.Status, s.BackgroundWork = messages.ExecutionStatus_EXECUTION_STATUS_STOPPED, false
	case *messages.Event_ExecutionFailed:
		s.Execution.Status, s.Execution.Cause = messages.ExecutionStatus_EXECUTION_STATUS_FAILED, proto.CloneOf(p.ExecutionFailed.GetCause())
		s.BackgroundWork = false
	case *messages.Event_BackgroundWork:
		s.BackgroundWork = p.BackgroundWork.GetActive()
	case *messages.Event_RecoveryPlanned:
		s.Agents[p.RecoveryPlanned.GetAgent()].planRecovery(event.GetRun(), proto.CloneOf(p.RecoveryPlanned))

	case *messages.Event_SessionCreated:
		s.create(event, proto.CloneOf(p.SessionCreated))
	case *messages.Event_SessionForked:
		s.Established, s.Forked = true, true
		s.Current().Limited, s.Current().Retired = false, slices.Clone(p.SessionForked.GetSourceNativeIds())
		s.leaveFamily()
	case *messages.Event_SessionImported:
		s.Established = true
		s.disown()
		s.leaveFamily()
	case *messages.Event_SessionAdopted:
		s.Current().Native = &Native{Id: p.SessionAdopted.GetNativeId()}
	case *messages.Event_InstructionsChanged:
		s.amend(func(c *messages.SessionCreated) { c.Instructions = p.InstructionsChanged.GetInstructions() })
	case *messages.Event_BudgetChanged:
		s.amend(func(c *messages.SessionCreated) { c.Budget = proto.CloneOf(p.BudgetChanged.GetBudget()) })
	case *messages.Event_SessionRenamed:
		s.amend(func(c *messages.SessionCreated) { c.Name = p.SessionRenamed.GetName() })
	case *messages.Event_LabelsChanged:
		s.amend(func(c *messages.SessionCreated) { c.Labels = maps.Clone(p.LabelsChanged.GetLabels()) })
	case *messages.Event_RequestTimeoutChanged:
		s.amend(func(c *messages.SessionCreated) {
			c.RequestTimeout = proto.CloneOf(p.RequestTimeoutChanged.GetTimeout())
		})
	case *messages.Event_SettingsChanged:
		s.Current().setSnapshot(proto.CloneOf(p.SettingsChanged.GetSnapshot()))
	case *messages.Event_PolicyChanged:
		s.Permissions, s.ChosenPermissions = p.PolicyChanged.GetPermissions(), true
	case *messages.Event_RulesChanged:
		s.Rules = proto.CloneOf(p.RulesChanged.GetRules())
	case *messages.Event_ContextReset:
		s.resetContext(event.GetSeq())
	case *messages.Event_AgentSwitched:
		s.noteHome(event.GetTime().AsTime(), p.AgentSwitched)
		s.switchAgent(p.AgentSwitched)
	case *messages.Event_SkillsChanged:
		s.changeSkills(p.SkillsChanged.GetDiff())

	case *messages.Event_WorkspaceReady:
		s.files().ready(p.WorkspaceReady)
	case *messages.Event_CheckpointTaken:
		s.files().checkpoint(p.CheckpointTaken)
	case *messages.Event_FilesStored:
		s.files().Stored = p.FilesStored.GetCheckpoint()
	case *messages.Event_Rewound:
		s.rewind(proto.CloneOf(p.Rewound))
	}
}

func (s *State) create(event *messages.Event, created *messages.SessionCreated) {
	s.Created, s.CreateTime, s.Established = created, event.GetTime(), created.GetParent() != nil
	s.Agent, s.Fallbacks, s.Permissions = created.GetAgent(), created.GetFallbacks(), created.GetPermissions()
	s.Agents = map[string]*Agent{s.Agent: {Profile: created.GetProfile(), Snapshot: created.GetSnapshot()}}
	// Logs of format 1 do not say who chose the policy, but only ask is a default.
	s.ChosenPermissions = created.GetChosenPermissions() || s.Permissions > messages.PermissionPolicy_PERMISSION_POLICY_ASK
	s.Rules, created.Rules, created.Snapshot = created.GetRules(), nil, nil
}

func (s *State) resetContext(seq uint64) {
	s.Transcript, s.Forked = &Transcript{ResetSeq: seq}, false
	for _, agent := range s.Agents {
		agent.retire()
		agent.Original = nil
	}
}

func (s *State) disown() {
	if s.GetCreated().GetWorkspace().GetWorktree() == nil {
		// Its checkpoints stay with the source.
		s.Files = nil
	} else {
		s.files().Cwd, s.files().Copy = "", ""
	}
	for _, agent := range s.Agents {
		agent.Limited, agent.Original = false, nil
		if agent.Native != nil {
			agent.Native.Foreign = true
		}
	}
}

func (s *State) switchAgent(switched *messages.AgentSwitched) {
	s.Current().Limited = false
	s.Agent, s.Fallbacks = switched.GetAgent(), slices.Clone(switched.GetFallbacks())
	if s.Current() == nil {
		s.Agents[s.Agent] = &Agent{}
	}
	s.Current().Profile, s.Created = switched.GetProfile(), s.CreatedWith(switched.GetMcpServers())
}

func (s *State) noteUsage(usage *messages.Usage) {
	agent := s.Current()
	if agent.Native != nil {
		agent.Native.Usage = proto.CloneOf(usage)
	}
	if usage.GetWindow() > 0 {
		agent.Window = usage.GetWindow()
	}
}

// CommandsSum tells two lists of commands apart, so that the state need not hold their descriptions.
func CommandsSum(commands *messages.AgentCommands) uint32 {
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(commands)
	return crc32.ChecksumIEEE(encoded)
}

// keepLast appends an item, and drops the oldest beyond n.
func keepLast[T any](items []T, item T, n int) []T {
	items = append(items, item)
	return items[max(0, len(items)-n):]
}
