package state

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// Info returns what clients see of the state. It shares no memory with it.
func (s *State) Info() *messages.SessionInfo {
	agent, created := s.Current(), s.GetCreated()
	info := &messages.SessionInfo{
		Id: created.GetId(), Name: created.GetName(), Cwd: s.Cwd(), Labels: created.GetLabels(),
		Agent: s.GetAgent(), Profile: agent.GetProfile(), Config: agent.GetSnapshot().GetConfig(), Permissions: s.GetPermissions(),
		NativeId: agent.GetNative().GetId(), Usage: agent.GetNative().GetUsage(), Execution: s.GetExecution(), Requests: s.GetRequests(),
		Questions: s.GetQuestions(), Rules: s.GetRules(), BackgroundWork: s.GetBackgroundWork(), AdditionalDirectories: created.GetAdditionalDirectories(),
		Workspace: created.GetWorkspace(), Rewinds: s.GetRewinds(), Spend: s.GetSpend(), Budget: created.GetBudget(),
		Instructions: created.GetInstructions(), RequestTimeout: created.GetRequestTimeout(), Parent: created.GetParent(), LastRun: s.GetLastRun(),
		LastSeq: s.GetSeq(), CreateTime: s.GetCreateTime(), UpdateTime: s.GetUpdateTime(), Title: s.GetTranscript().GetTitle(),
		OtherNativeIds: s.otherNativeIDs(),
	}
	if run := s.GetRun(); run != nil {
		info.Runs = append(info.Runs, &messages.RunInfo{Id: run.GetId(), Status: run.status(), Attempt: run.GetAttempt(), Waiting: run.GetWaiting()})
	}
	for _, run := range s.GetQueue() {
		info.Runs = append(info.Runs, &messages.RunInfo{Id: run.GetId(), Status: messages.RunStatus_RUN_STATUS_QUEUED})
	}
	for _, child := range s.GetChildren() {
		info.Children = append(info.Children, child.GetInfo())
	}
	info.State = stateOf(info, s.GetLastStatus() == messages.RunStatus_RUN_STATUS_FAILED)
	return proto.CloneOf(info)
}

func (r *Run) status() messages.RunStatus {
	switch {
	case r.GetWaiting() != nil:
		return messages.RunStatus_RUN_STATUS_WAITING
	case r.GetOpen() && r.GetDelivery() == nil:
		return messages.RunStatus_RUN_STATUS_STARTING
	}
	return messages.RunStatus_RUN_STATUS_RUNNING
}

// Of returns a session's state. An info that was stored in format 1 has none, and does not say how its last run ended.
func Of(info *messages.SessionInfo) messages.SessionState {
	if info.GetState() != 0 {
		return info.GetState()
	}
	return stateOf(info, false)
}

func stateOf(info *messages.SessionInfo, lastFailed bool) messages.SessionState {
	execution, run := info.GetExecution().GetStatus(), messages.RunStatus_RUN_STATUS_UNSPECIFIED
	if runs := info.GetRuns(); len(runs) > 0 {
		run = runs[0].GetStatus()
	}
	switch {
	case len(info.GetRequests())+len(info.GetQuestions()) > 0:
		return messages.SessionState_SESSION_STATE_ASKING
	case execution == messages.ExecutionStatus_EXECUTION_STATUS_WAITING, run == messages.RunStatus_RUN_STATUS_WAITING:
		return messages.SessionState_SESSION_STATE_WAITING
	case run == messages.RunStatus_RUN_STATUS_RUNNING:
		return messages.SessionState_SESSION_STATE_RUNNING
	case run == messages.RunStatus_RUN_STATUS_QUEUED:
		return messages.SessionState_SESSION_STATE_QUEUED
	case run == messages.RunStatus_RUN_STATUS_STARTING, execution == messages.ExecutionStatus_EXECUTION_STATUS_STARTING:
		return messages.SessionState_SESSION_STATE_STARTING
	case info.GetBackgroundWork():
		return messages.SessionState_SESSION_STATE_WORKING
	case execution == messages.ExecutionStatus_EXECUTION_STATUS_RESTORING:
		return messages.SessionState_SESSION_STATE_RESTORING
	case lastFailed, execution == messages.ExecutionStatus_EXECUTION_STATUS_FAILED:
		return messages.SessionState_SESSION_STATE_FAILED
	case execution == messages.ExecutionStatus_EXECUTION_STATUS_READY:
		return messages.SessionState_SESSION_STATE_READY
	}
	return messages.SessionState_SESSION_STATE_PARKED
}
