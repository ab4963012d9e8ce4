package state

import (
	"hash/crc32"

	"github.com/agentruntime/agentruntime/messages"
)

// unsure is the checksum of a native session that may hold any instructions, or none. No text has it.
const unsure = 1

// InstructionsSum tells standing instructions apart, so that events need not repeat them. It is zero for none.
func InstructionsSum(instructions string) uint32 {
	if instructions == "" {
		return 0
	}
	return max(crc32.ChecksumIEEE([]byte(instructions)), unsure+1)
}

// Holds reports whether these are the standing instructions that the native session was last given.
func (n *Native) Holds(instructions string) bool {
	return n.GetInstructionsSum() == InstructionsSum(instructions)
}

// HoldsAsSystemPrompt reports whether it was opened with them, and has been told of no others since.
func (n *Native) HoldsAsSystemPrompt(instructions string) bool {
	return n.Holds(instructions) && n.GetInstructionsSeq() == 0
}

func (s *State) noteInstructions(event *messages.Event) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_PromptSent:
		// The agent may keep a prompt that it never accepts, or not.
		if native := s.Current().GetNative(); native != nil && p.PromptSent.GetInstructions() {
			native.InstructionsSum, native.InstructionsSeq = unsure, event.GetSeq()
		}
	case *messages.Event_PromptAccepted:
		if native, prompt := s.Current().GetNative(), s.Run.GetDelivery().GetPrompt(); native != nil && prompt.GetInstructions() {
			native.InstructionsSum = prompt.GetInstructionsSum()
		}
	}
}

// openInstructions follows [Agent.open].
func (n *Native) openInstructions(ready *messages.ExecutionReady) {
	switch told := n.GetInstructionsSeq(); {
	case !ready.GetResumed():
		n.InstructionsSum = ready.GetInstructionsSum()
	case told == 0 && n.GetInstructionsSum() != 0 && !ready.GetInstructed():
		// Some agents keep a system prompt through a load, and some do not.
		n.InstructionsSum = unsure
	case told != 0 && ready.GetTurnsMissing() > 0 && n.GetOwed().GetSeq() <= told:
		n.InstructionsSum = unsure
	}
}
