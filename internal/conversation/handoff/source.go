package handoff

import (
	"context"
	"slices"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/messages"
)

// source is the range of the log that a handoff covers.
type source struct {
	Request
	log transcript.Log
	// skipped holds those of Skip that are in the range.
	skipped map[uint64]bool
	// bodies holds the three chief items' messages, which may be large, so that each is read once.
	bodies map[uint64]body
	// endless is the first reply whose start was not reached. It is not tried again.
	endless *item
}

// prompts returns the prompts in the range that the state knows of, oldest first.
func (s *source) prompts() []uint64 {
	prompts := []uint64{s.From.GetSeq()}
	for _, seq := range s.Transcript.GetPrompts() {
		if s.From.GetSeq() < seq && seq <= s.Through {
			prompts = append(prompts, seq)
		}
	}
	return prompts
}

// message returns one of a prompt's messages, or nil if it is to be skipped.
func (s *source) message(ctx context.Context, prompt *messages.Event, index int, near []*messages.Event) (*item, error) {
	seq, at := prompt.GetPromptSent().GetMessages()[index], place{prompt.GetSeq(), index}
	if slices.Contains(s.Skip, seq) {
		s.skipped[seq] = true
		return nil, nil
	}
	if known, ok := s.bodies[seq]; ok {
		return &item{id: seq, place: at, body: known}, nil
	}
	event, err := s.log.Event(ctx, seq, near)
	if err != nil {
		return nil, err
	}
	author := userFrame
	if event.GetUserMessage().GetOrigin() != messages.Origin_ORIGIN_UNSPECIFIED {
		author = runtimeFrame
	}
	return &item{id: seq, place: at, body: newBody(author, transcript.UserText(event.GetUserMessage()), s.Budget)}, nil
}

// chief returns the last user message, the last reply and the first user message, where the range has them.
func (s *source) chief(ctx context.Context) ([]*item, error) {
	prompts := s.prompts()
	first, err := s.edgeMessage(ctx, prompts[:1], false)
	if err != nil {
		return nil, err
	}
	last, err := s.edgeMessage(ctx, prompts, true)
	if err != nil {
		return nil, err
	}
	var reply *item
	if end := s.Transcript.GetLastReply(); s.From.GetSeq() < end && end <= s.Through {
		if reply, err = s.walk(end).next(ctx); err != nil {
			return nil, err
		}
	}
	var items []*item
	for _, next := range []*item{last, reply, first} {
		if next != nil && !slices.ContainsFunc(items, func(i *item) bool { return i.id == next.id }) {
			items = append(items, next)
		}
	}
	return items, nil
}

// edgeMessage returns the first or the last of the user's own messages in some prompts.
func (s *source) edgeMessage(ctx context.Context, prompts []uint64, last bool) (*item, error) {
	for _, seq := range slices.Backward(prompts) {
		prompt, err := s.log.Event(ctx, seq, nil)
		if err != nil {
			return nil, err
		}
		order := slices.All(prompt.GetPromptSent().GetMessages())
		if last {
			order = slices.Backward(prompt.GetPromptSent().GetMessages())
		}
		for index := range order {
			message, err := s.message(ctx, prompt, index, nil)
			if message != nil && message.body.frame == runtimeFrame {
				continue
			}
			if message != nil {
				s.bodies[message.id] = message.body
			}
			if message != nil || err != nil {
				return message, err
			}
		}
	}
	return nil, nil
}

// total returns the number of items in the range, from the state, less the messages that are skipped.
func (s *source) total() uint64 {
	before := s.From.GetItems() + uint64(len(s.skipped))
	return max(s.Transcript.GetItems(), before) - before
}
