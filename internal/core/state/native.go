package state

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	keptTurns   = 8
	keptRetired = 4
	// A replay shows only its last messages, so no more repeats than this can be looked for.
	mostRepeats = 200
)

func (a *Agent) setSnapshot(snapshot *messages.Snapshot) {
	if snapshot.GetConfig().GetModel() != a.Snapshot.GetConfig().GetModel() {
		a.Window = 0
	}
	a.Snapshot = snapshot
}

func (s *State) opened(ready *messages.ExecutionReady) {
	agent := s.Current()
	agent.Reporting = proto.CloneOf(ready.GetReporting())
	agent.open(ready, s.Transcript.GetFirst())
	agent.Native.openInstructions(ready)
	s.openMeter(ready)
}

// open points the agent at a native session. A new one is owed the whole transcript, from first.
func (a *Agent) open(ready *messages.ExecutionReady, first *Mark) {
	if !ready.GetResumed() || a.Native == nil {
		if a.Native.onTrial() && a.Original == nil {
			a.Original = a.Native
		}
		a.retire()
		a.Native = &Native{Id: ready.GetNativeId(), Owed: first}
		return
	}
	native := a.Native
	native.Id = ready.GetNativeId()
	if !native.GetAccepted() && ready.GetTurnsMissing() > 0 {
		native.Owed = first
	}
	if kept := max(0, len(native.Turns)-int(ready.GetTurnsMissing())); kept < len(native.Turns) {
		native.Owed = native.Turns[kept].GetFrom()
		native.Turns = native.Turns[:kept]
	}
}

func (s *State) otherNativeIDs() (ids []string) {
	for name, agent := range s.GetAgents() {
		if ids = append(ids, agent.GetRetired()...); name != s.GetAgent() && agent.GetNative().GetId() != "" {
			ids = append(ids, agent.GetNative().GetId())
		}
	}
	slices.Sort(ids)
	return ids
}

func (a *Agent) retire() {
	if a.Native.GetPrompted() && a.Native.GetId() != "" {
		a.Retired = keepLast(a.Retired, a.Native.GetId(), keptRetired)
	}
	a.Native = nil
}

func (n *Native) accept(delivery *Delivery) {
	prompt := delivery.GetPrompt()
	n.Prompted = true
	n.recover()
	if prompt.GetCommand() {
		// A command is not replayed as it was typed, and may rewrite the history, as /compact does.
		n.Turns = nil
		return
	}
	turn := &Turn{Tail: prompt.GetTail(), From: delivery.GetMark()}
	if n.Owed != nil {
		turn.From = n.Owed
	}
	if count := len(n.Turns); count > 0 && n.Turns[count-1].GetTail() == turn.GetTail() {
		turn.Repeats = min(n.Turns[count-1].GetRepeats()+1, mostRepeats)
	}
	n.Accepted, n.Owed, n.Turns = true, nil, keepLast(n.Turns, turn, keptTurns)
	n.Indexed = n.Indexed || prompt.GetSkillIndex()
	n.Note = merge(n.Note, undo(prompt.GetSkillsNote()))
}

func (n *Native) endTurn(delivery *Delivery, cause *messages.Failure) {
	n.Prompted = true
	switch {
	case delivery.GetAccepted():
		n.Exhausted = cause.GetCode() == fault.ContextExhausted
	case delivery.GetPrompt().GetHandoff() && n.GetAccepted() && n.blameless(cause):
		// It stays owed. To be told it twice costs less than the loss of all else that the native session holds.
	case delivery.GetPrompt().GetHandoff():
		n.Uncertain = true
	default:
		n.Owed = nil
	}
}
