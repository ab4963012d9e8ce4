package state

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	keptTurns   = 8
	keptRetired = 4
	tailRunes   = 64
	// A shorter tail, such as "yes", could turn up inside any other message.
	distinctTail = 16
)

func (a *Agent) setSnapshot(snapshot *messages.Snapshot) {
	if snapshot.GetConfig().GetModel() != a.Snapshot.GetConfig().GetModel() {
		a.Window = 0
	}
	a.Snapshot = snapshot
}

// open points the agent at a native session. A new one is owed the whole transcript, from first.
func (a *Agent) open(ready *messages.ExecutionReady, first *Mark) {
	if !ready.GetResumed() || a.Native == nil {
		a.retire()
		a.Native = &Native{Id: ready.GetNativeId(), Owed: first}
		return
	}
	native := a.Native
	native.Id = ready.GetNativeId()
	if kept := max(0, len(native.Turns)-int(ready.GetTurnsMissing())); kept < len(native.Turns) {
		native.Owed = native.Turns[kept].GetFrom()
		native.Turns = native.Turns[:kept]
	}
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
	if prompt.GetCommand() {
		// A command is not replayed as it was typed, and may rewrite the history, as /compact does.
		n.Turns = nil
		return
	}
	turn := &Turn{Tail: prompt.GetTail(), From: delivery.GetMark()}
	if n.Owed != nil {
		turn.From = n.Owed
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
	case delivery.GetPrompt().GetHandoff():
		n.Uncertain = true
	default:
		n.Owed = nil
	}
}

// Tail returns the end of a message's last text, in the form in which it is looked for in a replay.
func Tail(content []*messages.Content) string {
	for _, block := range slices.Backward(content) {
		text := strings.TrimRightFunc(block.GetText(), unicode.IsSpace)
		text = strings.ToValidUTF8(text[max(0, len(text)-16*tailRunes):], "")
		if tail := []rune(squeeze(text)); len(tail) > 0 {
			return string(tail[max(0, len(tail)-tailRunes):])
		}
	}
	return ""
}

// Missing returns how many of the native session's last accepted turns a replay lacks.
func (n *Native) Missing(userMessages []string) int {
	replayed := make([]string, len(userMessages))
	for i, message := range userMessages {
		replayed[i] = squeeze(message)
	}
	turns := n.GetTurns()
	for i, turn := range slices.Backward(turns) {
		// The same words sent twice must be found twice.
		wanted := 0
		for _, earlier := range turns[:i+1] {
			if earlier.GetTail() == turn.GetTail() {
				wanted++
			}
		}
		if turn.GetTail() == "" || occurrences(replayed, turn.GetTail()) >= wanted {
			return len(turns) - 1 - i
		}
	}
	return len(turns)
}

func occurrences(replayed []string, tail string) int {
	found := 0
	for _, message := range replayed {
		if len(tail) >= distinctTail {
			found += strings.Count(message, tail)
		} else if strings.HasSuffix(message, tail) {
			found++
		}
	}
	return found
}

// squeeze removes white space, which agents trim and join in ways of their own.
func squeeze(text string) string {
	return strings.Join(strings.Fields(text), "")
}
