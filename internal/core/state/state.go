// Package state folds a session's events into its state. It does no I/O.
package state

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// version changes whenever the same log would fold to another state.
const version = 9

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

// Completing is With for events that are not stored yet. It gives a run's end the spend that those before it have left.
func (s *State) Completing(events []*messages.Event) *State {
	next := s.draft(events)
	for _, event := range events {
		if ended := event.GetRunEnded(); ended != nil && ended.Spend == nil && next.GetEstablished() && s.GetSeq() > 0 && event.GetRun() == next.GetRun().GetId() {
			ended.Spend = proto.CloneOf(next.GetRun().GetSpend())
		}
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
	return !s.GetEstablished() || s.GetRun() != nil || len(s.GetQueue()) > 0 || s.Live() || s.filesOwed() || len(s.Working()) > 0
}
