// Package chat is a conversation with one session on a terminal, built on Bubble Tea.
//
// All that it shows of the session comes from the session's log, whoever wrote it. What is settled goes to
// the terminal's own scrollback, and only the rows below that are drawn again.
package chat

import (
	"context"
	"errors"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/agentruntime/agentruntime/internal/app/chat/hush"
	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func init() { hush.End() }

// ErrInterrupted means that the user left with a second Ctrl-C, or that the context ended.
var ErrInterrupted = errors.New("the chat was interrupted")

// Options are a chat's terminal, its session, and what its program does for it.
type Options struct {
	Keys, Screen *os.File
	// Interrupts act as Ctrl-C.
	Interrupts <-chan os.Signal

	API     *client.Client
	Session *messages.SessionInfo

	// Commands describes the program's slash commands, by name.
	Commands map[string]string
	// Take sends a message or carries out a command, and says any error. One line is taken at a time.
	Take func(ctx context.Context, line Line) Outcome
	// Advise says how to get past a setting that the agent has refused.
	Advise func(*messages.RefusedSetting) string
}

// Line is a message or a command that the user has entered.
type Line struct {
	Text string
	// MayWait lets a command that needs an idle session be put off.
	MayWait bool
	// Say shows whole lines of text.
	Say func(terminal.Style, string)
}

// Outcome is what came of a Line.
type Outcome struct {
	// Run is the run that a message has queued.
	Run uint64
	// PutOff says that the command is to be taken again when the session is idle.
	PutOff bool
	// Over ends the chat.
	Over bool
}

// Run has the terminal until the user leaves. It returns the session as it was last seen, or nil if it is gone.
func Run(ctx context.Context, options Options) (*messages.SessionInfo, error) {
	calls, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(calls, options)
	if err := m.recall(); err != nil {
		return nil, err
	}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(options.Keys), tea.WithOutput(options.Screen),
		tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI))
	m.post = program.Send
	go func() {
		for {
			select {
			case <-options.Interrupts:
				program.Send(tea.KeyPressMsg{Code: 'c', Mod: tea.ModCtrl})
			case <-calls.Done():
				return
			}
		}
	}()
	if _, err := program.Run(); ctx.Err() != nil {
		return nil, ErrInterrupted
	} else if err != nil {
		return nil, err
	}
	if m.failure != nil {
		return nil, m.failure
	}
	return m.lastSeen(), nil
}
