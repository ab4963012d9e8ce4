package terminal

import (
	"bufio"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Is reports whether a stream is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Width returns a terminal's columns, or 80 if it does not say.
func Width(stream any) int {
	if file, ok := stream.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// Dumb reports whether the user's terminal understands no escape sequence.
func Dumb() bool { return os.Getenv("TERM") == "dumb" }

// Console buffers a command's two outputs, and keeps their order. It is for one goroutine.
type Console struct {
	// Out is neutralised on a terminal, and exact anywhere else.
	Out *Stream
	// Err is always neutralised, as it is for people even when it is piped.
	Err *Stream

	stderr   io.Writer
	progress *progress
	// relay is set if another program draws the terminal.
	relay func(Style, string)
}

// NewConsole returns the console on stdout and stderr.
func NewConsole(stdout, stderr io.Writer) *Console {
	c := &Console{stderr: stderr}
	c.Out = &Stream{console: c, buffer: bufio.NewWriterSize(stdout, 64<<10), terminal: Is(stdout)}
	c.Err = &Stream{console: c, buffer: bufio.NewWriterSize(stderr, 64<<10), terminal: Is(stderr), other: c.Out, neutral: true}
	c.Out.other, c.Out.neutral = c.Err, c.Out.terminal
	c.Err.shared = sameFile(stdout, stderr)
	return c
}

func sameFile(a, b io.Writer) bool {
	x, _ := a.(*os.File)
	y, _ := b.(*os.File)
	// What is not an open file has no info, and is the same as nothing.
	first, _ := x.Stat()
	second, _ := y.Stat()
	return os.SameFile(first, second)
}

// Flush writes what is buffered. It returns the first error that stdout ever had.
func (c *Console) Flush() error {
	_ = c.Err.buffer.Flush()
	return c.Out.buffer.Flush()
}

// Say writes text to stderr, on lines of its own. Only a relay shows the style.
func (c *Console) Say(style Style, text string) {
	if c.Err.EndLine(); c.relay != nil {
		_ = c.Flush()
		c.relay(style, text)
		return
	}
	c.Err.write(Neutralise(text) + "\n")
}

// Stream is one output. After an error it drops what it is given.
type Stream struct {
	console  *Console
	buffer   *bufio.Writer
	other    *Stream
	terminal bool
	neutral  bool
	midLine  bool
	// shared says that the other goes to the same file or pipe, as after 2>&1.
	shared bool
}

// Terminal reports whether the stream goes to a terminal.
func (s *Stream) Terminal() bool { return s.terminal }

// Write takes whole characters only.
func (s *Stream) Write(p []byte) (int, error) {
	s.Print(string(p))
	return len(p), nil
}

// Print writes text. [Console.Flush] reports any error.
func (s *Stream) Print(text string) {
	if s.neutral {
		text = Neutralise(text)
	}
	s.write(text)
}

func (s *Stream) write(text string) {
	if text == "" {
		return
	}
	s.console.EndProgress()
	if s.shared || s.terminal && s.other.terminal {
		s.other.EndLine()
	}
	_ = s.other.buffer.Flush()
	s.put(text)
}

func (s *Stream) put(text string) {
	s.midLine = !strings.HasSuffix(text, "\n")
	_, _ = s.buffer.WriteString(text)
}

// EndLine ends the current line, if one has begun.
func (s *Stream) EndLine() {
	if s.midLine {
		s.put("\n")
	}
}

// LineEnded records that the user's Enter has ended the current line.
func (s *Stream) LineEnded() { s.midLine = false }
