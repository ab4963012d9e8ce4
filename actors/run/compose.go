package run

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/internal/conversation/handoff"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// draft is all that a prompt is made from. It shares nothing that the actor changes.
type draft struct {
	deps     *deps.Deps
	caller   mail.Caller
	state    *state.State
	attempt  uint32
	messages []message
}

// composed is a prompt, and the events that record it.
type composed struct {
	mail.Private
	attempt          uint32
	content          []*messages.Content
	events           []*messages.Event
	handoff, command bool
	failure          *messages.Failure
}

// plain reports whether composing reads neither the store nor the disk.
func (d draft) plain() bool { return d.native().GetOwed() == nil && !d.needsSkills() }

func (d draft) native() *state.Native { return d.state.Current().GetNative() }

func (d draft) needsSkills() bool {
	return !d.native().GetIndexed() || slices.ContainsFunc(d.messages, func(m message) bool { return slashWord(m) != "" })
}

func (d draft) compose(ctx context.Context) *composed {
	prompt, err := d.build(ctx)
	if err != nil {
		prompt = &composed{failure: fault.From(err, fault.Invalid)}
	}
	prompt.attempt = d.attempt
	return prompt
}

func (d draft) build(ctx context.Context) (*composed, error) {
	own, sent := contentOf(d.messages), &messages.PromptSent{}
	for _, m := range d.messages {
		sent.Messages = append(sent.Messages, m.seq)
	}
	word := slashWord(d.messages[0])
	isCommand := len(d.messages) == 1 && word != "" && slices.Contains(d.state.Current().GetCommands(), word)
	if isCommand && d.native().GetOwed() == nil {
		sent.Command = true
		return &composed{content: own, events: event.List(sent), command: true}, nil
	}

	prompt := &composed{}
	index, invoked, err := d.skills(ctx, prompt, sent)
	if err != nil {
		return nil, err
	}
	// An agent lists the skills that it finds by itself among its commands. Those can still be sent, as ours.
	if isCommand && len(invoked) == 0 {
		return nil, fault.New(fault.Invalid,
			"/%s must be sent alone, but %s is still owed the conversation; send an ordinary message first", word, d.state.GetAgent())
	}
	front := slices.Concat(d.instructions(sent), index)
	sent.MovedNote = d.state.GetFiles().GetMoved()
	rest := slices.Concat(texts(movedNote(d.state)), texts(skills.Note(sent.GetSkillsNote())), invoked, d.schema(), own)
	history, err := d.handoff(ctx, sent.GetMessages(), slices.Concat(front, rest))
	if err != nil {
		return nil, err
	}
	if history != nil {
		prompt.events = append(prompt.events, event.List(history)...)
	}
	prompt.handoff, sent.Handoff, sent.Tail = history != nil, history != nil, state.Tail(own)
	prompt.content = slices.Concat(front, texts(history.GetText()), rest)
	prompt.events = append(prompt.events, event.List(sent)...)
	return prompt, nil
}

// instructions returns what the native session has yet to be told of the standing instructions, and records that.
func (d draft) instructions(sent *messages.PromptSent) []*messages.Content {
	standing := d.state.GetCreated().GetInstructions()
	if d.native().Holds(standing) {
		return nil
	}
	sent.Instructions, sent.InstructionsSum = true, state.InstructionsSum(standing)
	if standing == "" {
		return texts("[The standing instructions that you were given for this session no longer apply.]\n\n")
	}
	heading := "[Standing instructions for this whole session, from its host. Follow them in every turn."
	if d.native().GetInstructionsSum() != 0 {
		heading += " They replace any that you were given before."
	}
	return texts(heading + "]\n" + standing + "\n[End of the standing instructions.]\n\n")
}

// skills returns the index and the bodies of invoked skills, and records the index or the note.
func (d draft) skills(ctx context.Context, prompt *composed, sent *messages.PromptSent) (index, invoked []*messages.Content, err error) {
	if d.native().GetIndexed() {
		sent.SkillsNote = d.native().GetNote()
	}
	if !d.needsSkills() {
		return nil, nil, nil
	}
	source, err := d.deps.Host.Skills(ctx, d.state.GetCreated().GetId(), d.state.Cwd(), d.caller)
	if err != nil {
		return nil, nil, err
	}
	found := source.Scan()
	if !d.native().GetIndexed() {
		sent.SkillIndex, index = true, texts(found.Index())
		if diff := d.state.SkillsDiff(found.Briefs()); diff != nil {
			prompt.events = event.List(&messages.SkillsChanged{Diff: diff})
		}
	}
	for _, m := range d.messages {
		body, _, err := found.Invoked(m.content[0].GetText())
		if err != nil {
			return nil, nil, err
		}
		invoked = append(invoked, texts(body)...)
	}
	return index, invoked, nil
}

func (d draft) handoff(ctx context.Context, skip []uint64, rest []*messages.Content) (*messages.HandoffRecorded, error) {
	s := d.state
	if d.native().GetOwed() == nil {
		return nil, nil
	}
	history, err := handoff.Build(ctx, d.deps.Log(s), handoff.Request{
		From: d.native().GetOwed(), Through: s.GetSeq(), Transcript: s.GetTranscript(), Skip: skip,
		Budget: handoff.Budget(s.Current().GetWindow(), d.native().GetUsage().GetUsed(), rest, d.deps.Limits),
	})
	switch {
	case errors.Is(err, handoff.ErrNoRoom):
		return nil, fault.New(fault.ContextExhausted, "the conversation and this message do not fit together in %s's context window", s.GetAgent())
	case err != nil:
		return nil, fault.InStore(err)
	}
	return history, nil
}

// movedNote tells an agent that its worktree was rebuilt, or is empty.
func movedNote(now *state.State) string {
	if !now.GetFiles().GetMoved() {
		return ""
	}
	note := "[Your working folder was made again from the stored changes, and is now " + now.Cwd() + ". Ignored files, such as build output, were not carried over."
	if now.GetFiles().GetTurnLost() {
		note += " The changes of the last turn were lost, so look at the files before you rely on them."
	}
	return note + "]"
}

// slashWord returns "name" for a message that starts with "/name", and "" for any other.
func slashWord(m message) string {
	rest, ok := strings.CutPrefix(strings.TrimLeftFunc(m.content[0].GetText(), unicode.IsSpace), "/")
	if !ok {
		return ""
	}
	if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
		return rest[:end]
	}
	return rest
}

func contentOf(list []message) (content []*messages.Content) {
	for _, m := range list {
		content = append(content, m.content...)
	}
	return content
}

// texts returns a text block, or none for no text.
func texts(text string) []*messages.Content {
	if text == "" {
		return nil
	}
	return []*messages.Content{{Block: &messages.Content_Text{Text: text}}}
}
