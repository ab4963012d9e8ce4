// Package handoff writes the text that carries a conversation to a native session that lacks it.
// It calls no model, and the same log and request always give the same text.
package handoff

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// ErrNoRoom means that the budget cannot hold a useful handoff.
var ErrNoRoom = errors.New("the context window has no room for the conversation so far")

// Request says which part of a conversation to hand off.
type Request struct {
	// From is the first prompt that the native session lacks.
	From *state.Mark
	// Through is the last event to cover.
	Through uint64
	// Transcript is the state's, as of Through.
	Transcript *state.Transcript
	// Skip are the user messages that are being sent now, and so are left out.
	Skip []uint64
	// Budget is the most bytes that the text may have.
	Budget int
}

// Build returns the handoff, or nil if the range holds no item. How much of the
// log it reads depends on the budget, and not on the length of the log.
func Build(ctx context.Context, log transcript.Log, r Request) (*messages.HandoffRecorded, error) {
	if r.From != nil && r.From.GetSeq() <= r.Transcript.GetResetSeq() {
		r.From = r.Transcript.GetFirst()
	}
	if r.From == nil || r.From.GetSeq() > r.Through {
		return nil, nil
	}
	from := &source{Request: r, log: log, skipped: map[uint64]bool{}, bodies: map[uint64]body{}}
	chief, err := from.chief(ctx)
	if err != nil {
		return nil, err
	}
	found, err := gather(ctx, from, chief)
	if err != nil {
		return nil, err
	}
	isCatchUp := r.Transcript.GetFirst() != nil && r.From.GetSeq() > r.Transcript.GetFirst().GetSeq()
	room := r.Budget - framing(isCatchUp)
	working := found.working.text(min(r.Budget/stateShare, room-len(chief)*leastCut))
	chosen := &choice{room: room - len(working), entries: map[uint64]*entry{}}
	if !chosen.takeChief(chief) {
		return nil, ErrNoRoom
	}
	chosen.takeRest(found.items, r.Budget)
	shown := uint64(len(chosen.entries))
	omitted := max(found.total, shown) - shown
	switch {
	case shown > 0:
		return &messages.HandoffRecorded{Text: chosen.text(header(isCatchUp, shown, omitted)+working, omitted > 0), Items: shown, Omitted: omitted}, nil
	case omitted > 0:
		return nil, ErrNoRoom
	}
	return nil, nil
}
