package chat

import (
	"context"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// beat is the pace of the spinner.
const beat = 120 * time.Millisecond

// model joins the parts of a chat. Only Update changes it.
type model struct {
	Options
	ctx  context.Context
	post func(tea.Msg)

	out        *scrollback
	transcript *transcript
	feed       feed
	outbox     outbox
	draft      *composer
	words      completer
	dialog     dialog

	height  int
	frame   frame
	beats   int
	beating bool
	// away says that the window has lost the focus, and occupied that the agent needed nothing at the last look.
	away, occupied bool
	// stopping is set from Ctrl-C until the work has stopped.
	stopping bool
	// leaving ends the chat, with any failure, once all is sent and printed.
	leaving bool
	failure error
}

// then is the result of slow work: a change to make in Update, and what to do next.
type then func() tea.Cmd

// later does slow work outside Update. The work must not touch the model, but what it returns may.
func later(work func() then) tea.Cmd { return func() tea.Msg { return work() } }

func after(wait time.Duration, change then) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg { return change })
}

func newModel(ctx context.Context, options Options) *model {
	out := &scrollback{pen: draw.Pen{Plain: os.Getenv("NO_COLOR") != ""}}
	m := &model{
		Options: options, ctx: ctx, out: out, draft: newComposer(), dialog: dialog{field: newComposer()},
		transcript: newTranscript(out, options.Session.GetCwd(), options.Advise),
		feed:       feed{after: options.Session.GetLastSeq()},
		words:      completer{commands: options.Commands},
	}
	m.resize(terminal.Width(options.Screen), 24)
	return m
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case then:
		cmd = msg()
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		m.focused().paste(msg.Content)
	case tea.FocusMsg:
		m.away = false
	case tea.BlurMsg:
		m.away = true
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	}
	return m, tea.Batch(cmd, m.advance())
}

// advance starts whatever can start now.
func (m *model) advance() tea.Cmd {
	cmds := []tea.Cmd{m.dispatch(), m.present(), m.listen(), m.refresh(), m.spin(), m.ring()}
	m.stopping = m.stopping && (m.busy() || m.outbox.current != nil)
	if m.done() {
		m.transcript.finish()
		m.dropWaiting()
	}
	m.frame = m.layOut()
	cmds = append(cmds, m.out.print(m.height-len(m.frame.rows)))
	if m.done() && m.out.idle() {
		return tea.Quit
	}
	return tea.Batch(cmds...)
}

func (m *model) done() bool { return m.leaving && (m.outbox.current == nil || m.failure != nil) }

func (m *model) resize(width, height int) {
	// Terminals differ over a character in the last column.
	m.out.pen.Width, m.height = max(width-1, 4), height
}

// busy reports whether the session is at work, or is about to be on a message from here.
func (m *model) busy() bool { return m.transcript.turns.busy() || m.outbox.newestRun > m.feed.after }

func (m *model) spin() tea.Cmd {
	if m.beating || !m.busy() && m.outbox.current == nil || m.dialog.ask != nil {
		return nil
	}
	m.beating = true
	return after(beat, func() tea.Cmd {
		m.beats, m.beating = m.beats+1, false
		return nil
	})
}

// ring calls back a user who is in another window, when the agent asks or has finished.
func (m *model) ring() tea.Cmd {
	was := m.occupied
	if m.occupied = m.busy() && m.transcript.asks.next() == nil; was && !m.occupied && m.away {
		return tea.Raw("\a")
	}
	return nil
}

// complain shows the failure of a call, if there is one.
func (m *model) complain(what string, err error) {
	text := ""
	switch failure := rpc.Failure(err); {
	case err == nil:
		return
	case failure.GetCode() == fault.NothingPending:
		text = "it had been answered already"
	case failure != nil:
		text = failure.GetMessage()
	case connect.CodeOf(err) == connect.CodeUnavailable:
		text = "the server cannot be reached"
	default:
		text = err.Error()
	}
	m.out.note(terminal.Red, what+": "+text)
}
