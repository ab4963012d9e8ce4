package chat

import (
	"cmp"
	"slices"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// An opening chat reads this many events, and shows the last of their turns.
const (
	recentEvents = 2000
	recentTurns  = 5
	recentRows   = 200
)

// recall shows the recent conversation, and learns from it the messages and the words that can be brought back.
// They come from the log and not from a history file, so that deleting a session leaves nothing behind.
func (m *model) recall() error {
	session := m.Session
	after := max(session.GetLastSeq(), recentEvents) - recentEvents
	events, err := m.eventsAfter(after)
	if err != nil {
		return err
	}
	var starts []int
	for i, event := range events {
		m.words.take(event)
		if message := event.GetUserMessage(); message != nil && message.GetOrigin() == messages.Origin_ORIGIN_UNSPECIFIED {
			m.draft.remember(message.GetText())
		}
		if event.GetRunEnded() != nil {
			starts = append(starts, i+1)
		}
	}
	partial := after > 0
	if len(starts) > recentTurns {
		events, partial = events[starts[len(starts)-recentTurns-1]:], true
	}
	m.transcript.take(events)
	m.transcript.turns.align(session)
	m.transcript.asks.align(session)
	if !m.busy() {
		m.transcript.finish()
	}

	p, rows := m.out.pen, m.out.rows
	heading := slices.Concat(
		p.Prose(terminal.Bold, terminal.Line(cmp.Or(session.GetTitle(), session.GetName()))),
		p.Prose(terminal.Faint, terminal.Line(place(session))),
		p.Prose(terminal.Faint, "Ctrl-C stops a turn, Ctrl-D leaves, /help lists the commands."))
	if partial || len(rows) > recentRows {
		heading = append(heading, p.Prose(terminal.Faint, "/history has the earlier conversation.")...)
	}
	m.out.rows = slices.Concat(heading, rows[max(len(rows)-recentRows, 0):])
	m.findSkills()().(then)()
	return nil
}

// eventsAfter reads as far as the session's info goes, and leaves out what has been taken back.
func (m *model) eventsAfter(after uint64) (events []*messages.Event, _ error) {
	stream, err := m.API.Watch(m.ctx, &messages.WatchRequest{Session: m.Session.GetId(), After: after, AsStored: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	for stream.Receive() {
		for _, event := range stream.Msg().GetEvents() {
			if event.GetSeq() <= m.Session.GetLastSeq() && !state.TakenBack(m.Session.GetRewinds(), event) {
				events = append(events, event)
			}
		}
	}
	return events, stream.Err()
}

func place(session *messages.SessionInfo) string {
	text := session.GetCwd()
	if worktree := session.GetWorkspace().GetWorktree(); worktree != nil {
		text += ", on the branch " + worktree.GetBranch()
	}
	if session.GetWorkspace().GetSandbox() {
		text += ", in a sandbox"
	}
	return text
}
