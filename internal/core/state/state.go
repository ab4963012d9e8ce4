// Package state folds a session's events into its state. It does no I/O.
package state

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// version changes whenever the same log would fold to another state.
const version = 4

// New returns the state of an empty log.
func New() *State {
	return &State{Version: version, Transcript: &Transcript{}}
}

// FromCheckpoint returns the state in a checkpoint. One that is missing, damaged or
// of another version gives the empty state, from which the whole log is folded again.
func FromCheckpoint(checkpoint []byte) *State {
	s := &State{}
	if proto.Unmarshal(checkpoint, s) != nil || s.GetVersion() != version || s.GetTranscript() == nil {
		return New()
	}
	return s
}

// With returns the state after more events. The receiver does not change, so a
// state can be handed to another actor.
func (s *State) With(events ...*messages.Event) *State {
	next := s.draft(events)
	for _, event := range events {
		next.apply(event)
	}
	return next
}

// Current returns the record of the session's agent.
func (s *State) Current() *Agent { return s.GetAgents()[s.GetAgent()] }

// CreatedWith returns what the session was created with, and more MCP servers.
func (s *State) CreatedWith(servers []string) *messages.SessionCreated {
	if len(servers) == 0 {
		return s.GetCreated()
	}
	created := proto.CloneOf(s.GetCreated())
	created.McpServers = append(created.McpServers, servers...)
	return created
}

// Live reports whether the newest execution has neither stopped nor failed.
func (s *State) Live() bool {
	status := s.GetExecution().GetStatus()
	return s.GetExecution() != nil &&
		status != messages.ExecutionStatus_EXECUTION_STATUS_STOPPED &&
		status != messages.ExecutionStatus_EXECUTION_STATUS_FAILED
}

// Unfinished reports whether a restart would have something to put in order.
func (s *State) Unfinished() bool {
	return !s.GetEstablished() || s.GetRun() != nil || len(s.GetQueue()) > 0 || s.Live() || s.Rewinding() || s.turnUnclosed()
}

// Info returns what clients see of the state. It shares no memory with it.
func (s *State) Info() *messages.SessionInfo {
	agent := s.Current()
	info := &messages.SessionInfo{
		Id: s.GetCreated().GetId(), Name: s.GetCreated().GetName(), Cwd: s.Cwd(), Labels: s.GetCreated().GetLabels(),
		Agent: s.GetAgent(), Profile: agent.GetProfile(), Config: agent.GetSnapshot().GetConfig(), Permissions: s.GetPermissions(),
		NativeId: agent.GetNative().GetId(), Usage: agent.GetNative().GetUsage(), Execution: s.GetExecution(), Requests: s.GetRequests(),
		Questions: s.GetQuestions(), Rules: s.GetRules(), BackgroundWork: s.GetBackgroundWork(), AdditionalDirectories: s.GetCreated().GetAdditionalDirectories(),
		Workspace: s.GetCreated().GetWorkspace(), Rewinds: s.GetRewinds(),
		LastSeq: s.GetSeq(), CreateTime: s.GetCreateTime(), UpdateTime: s.GetUpdateTime(),
	}
	if run := s.GetRun(); run != nil {
		status := messages.RunStatus_RUN_STATUS_STARTING
		if run.GetDelivery() != nil {
			status = messages.RunStatus_RUN_STATUS_RUNNING
		}
		info.Runs = append(info.Runs, &messages.RunInfo{Id: run.GetId(), Status: status, Attempt: run.GetAttempt()})
	}
	for _, run := range s.GetQueue() {
		info.Runs = append(info.Runs, &messages.RunInfo{Id: run.GetId(), Status: messages.RunStatus_RUN_STATUS_QUEUED})
	}
	return proto.CloneOf(info)
}
