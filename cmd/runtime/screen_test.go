//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

// screen is a command on a pseudo-terminal, as a terminal emulator shows it.
type screen struct {
	*exec.Cmd
	t        *testing.T
	tty      *os.File
	emulator *vt.Emulator
	// raw is all that the command has written.
	raw []byte
}

// chat opens one in a window of 80 by 24, on the session s.
func (u *user) chat() *screen {
	return u.onScreen(u.command("chat", "s")).shows("Ctrl-D leaves,", " · demo")
}

// onScreen starts a command in such a window. A stream that it has already stays as it is.
func (u *user) onScreen(cmd *exec.Cmd) *screen {
	s := &screen{Cmd: cmd, t: u.T, emulator: vt.NewEmulator(80, 24)}
	s.Env = append(s.Env, "TERM=xterm-256color")
	var err error
	s.tty, err = pty.StartWithSize(s.Cmd, &pty.Winsize{Cols: 80, Rows: 24})
	require.NoError(u, err)
	var answering sync.WaitGroup
	answering.Go(func() { // It answers what the command asks the terminal.
		_, _ = io.Copy(s.tty, s.emulator)
		_, _ = io.Copy(io.Discard, s.emulator)
	})
	u.Cleanup(func() {
		_ = s.emulator.InputPipe().(io.Closer).Close()
		answering.Wait()
		_ = s.tty.Close()
	})
	return s
}

// text is the scrollback and then the window, with no spaces at the ends of the rows.
func (s *screen) text() string {
	var rows []string
	for _, line := range s.emulator.Scrollback().Lines() {
		rows = append(rows, line.String())
	}
	rows = append(rows, strings.Split(s.emulator.String(), "\n")...)
	for i := range rows {
		rows[i] = strings.TrimRight(rows[i], " ")
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n") + "\n"
}

func (s *screen) read() error {
	data := make([]byte, 64<<10)
	n, err := s.tty.Read(data)
	s.raw = append(s.raw, data[:n]...)
	_, _ = s.emulator.Write(data[:n])
	return err
}

func (s *screen) until(what string, holds func() bool) *screen {
	s.t.Helper()
	for !holds() {
		if err := s.read(); err != nil {
			require.FailNow(s.t, what+" never came", "%v\n%s", err, s.text())
		}
	}
	return s
}

// shows waits until the texts are there, in that order.
func (s *screen) shows(texts ...string) *screen {
	s.t.Helper()
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = regexp.QuoteMeta(text)
	}
	pattern := "(?s)" + strings.Join(quoted, ".*")
	inOrder := regexp.MustCompile(pattern)
	return s.until(pattern, func() bool { return inOrder.MatchString(s.text()) })
}

// press types, and then waits as shows does.
func (s *screen) press(keys string, texts ...string) *screen {
	s.t.Helper()
	_, err := s.tty.WriteString(keys)
	require.NoError(s.t, err)
	return s.shows(texts...)
}

// rests waits until nothing is going on, and the draft is empty.
func (s *screen) rests() *screen {
	s.t.Helper()
	prompt, busy := regexp.MustCompile(`\n\n>\n  [^\n]*demo[^\n]*\n$`), regexp.MustCompile(`[⠀-⣿]`)
	return s.until("rest", func() bool { return prompt.MatchString(s.text()) && !busy.MatchString(s.text()) })
}

func (s *screen) resize(columns, rows int) {
	s.emulator.Resize(columns, rows)
	require.NoError(s.t, pty.Setsize(s.tty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}))
}

// exits waits for the status, and returns what is left on the terminal.
func (s *screen) exits(status int) string {
	s.t.Helper()
	for err := error(nil); err == nil; {
		err = s.read()
	}
	_ = s.Wait()
	require.Equal(s.t, status, s.ProcessState.ExitCode(), s.text())
	return s.text()
}

func (s *screen) leave() string {
	s.t.Helper()
	return s.press("\x04").exits(0)
}

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }
