package chat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	tea "charm.land/bubbletea/v2"
	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// lookAgain is the pause between two looks for a server that has gone.
const lookAgain = time.Second

var errLogShrank = errors.New("the session has lost turns that this chat has shown, as when a backup is restored; open the chat again")

// feed is the chat's place in the session's log.
type feed struct {
	// after is the last event that has been taken.
	after   uint64
	stream  *connect.ServerStreamForClient[messages.WatchResponse]
	reading bool
	// lost says that the server has gone, paused that it is too soon to look again, and revive that the look may start one.
	lost, paused, revive bool
	// stale says that the session's info is older than the log, and asking that a newer one is on its way.
	stale, asking bool
}

// listen reads the next events, once the terminal has kept up with the last.
func (m *model) listen() tea.Cmd {
	f := &m.feed
	if f.reading || f.paused || m.leaving || len(m.out.rows) > 0 {
		return nil
	}
	f.reading = true
	if f.stream == nil {
		return m.connect()
	}
	stream := f.stream
	return later(func() then {
		if stream.Receive() {
			return func() tea.Cmd { return m.received(stream.Msg().GetEvents()) }
		}
		err := stream.Err()
		_ = stream.Close()
		return func() tea.Cmd { return m.broke(err) }
	})
}

func (m *model) connect() tea.Cmd {
	// A shutdown would never hold if those who listen started the server again.
	api := m.API.Running()
	if m.feed.revive {
		api = m.API
	}
	session, request := m.Session.GetId(), &messages.WatchRequest{Session: m.Session.GetId(), After: m.feed.after, Follow: true, AsStored: true}
	return later(func() then {
		// A quiet stream does not say that a server is there, and this does.
		found, err := api.GetSession(m.ctx, &messages.GetSessionRequest{Session: session})
		var stream *connect.ServerStreamForClient[messages.WatchResponse]
		if err == nil {
			stream, err = m.API.Running().Watch(m.ctx, request)
		}
		return func() tea.Cmd {
			if err != nil {
				return m.broke(err)
			}
			if found.GetSession().GetLastSeq() < m.feed.after {
				// The next events would be passed over, and an answer could go to another request with the same id.
				return m.broke(errLogShrank)
			}
			m.Session, m.feed = found.GetSession(), feed{after: m.feed.after, stream: stream, asking: m.feed.asking}
			return nil
		}
	})
}

func (m *model) received(events []*messages.Event) tea.Cmd {
	m.feed.reading = false
	for _, event := range events {
		m.words.take(event)
		m.feed.after = event.GetSeq()
		switch event.GetPayload().(type) {
		case *messages.Event_AgentMessage, *messages.Event_AgentThought, *messages.Event_ToolCall, *messages.Event_ToolCallUpdate:
		case *messages.Event_RunEnded:
			delete(m.outbox.runs, event.GetRun())
			m.feed.stale = true
		default:
			m.feed.stale = true
		}
	}
	m.transcript.take(events)
	return nil
}

// broke takes the end of the stream, or a failure to open one.
func (m *model) broke(err error) tea.Cmd {
	f, code := &m.feed, rpc.Failure(err).GetCode()
	crashed := f.stream != nil && err != nil && code != fault.Closed
	f.reading, f.stream, f.revive = false, nil, false
	switch {
	case code == fault.NotFound:
		m.out.note(terminal.Yellow, "the session has been deleted")
		m.transcript.turns, m.leaving = turns{}, true
	case errors.Is(err, errLogShrank), err != nil && !client.Lost(err) && !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled):
		m.leaving, m.failure = true, err
	case crashed && m.busy() && !f.lost:
		// Only the next server can end the run, or go on with it.
		m.out.note(terminal.Yellow, "the server was lost while the session was at work")
		f.lost, f.revive = true, true
	default:
		f.lost, f.paused = true, true
		return after(lookAgain, func() tea.Cmd {
			f.paused = false
			return nil
		})
	}
	return nil
}

// refresh asks for what the status line shows.
func (m *model) refresh() tea.Cmd {
	f := &m.feed
	if !f.stale || f.asking {
		return nil
	}
	f.stale, f.asking = false, true
	request := &messages.GetSessionRequest{Session: m.Session.GetId()}
	return later(func() then {
		found, err := m.API.Running().GetSession(m.ctx, request)
		return func() tea.Cmd {
			if f.asking = false; err == nil { // The stream meets any failure too.
				m.Session = found.GetSession()
			}
			return nil
		}
	})
}

// lastSeen returns the session's info for a chat that has ended, or nil if the session is gone.
func (m *model) lastSeen() *messages.SessionInfo {
	ctx, cancel := context.WithTimeout(m.ctx, patience)
	defer cancel()
	found, err := m.API.Running().GetSession(ctx, &messages.GetSessionRequest{Session: m.Session.GetId()})
	if rpc.Failure(err).GetCode() == fault.NotFound {
		return nil
	}
	return cmp.Or(found.GetSession(), m.Session)
}
