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

// Console buffers a command's two outputs, and keeps their order. It is for one goroutine.
type Console struct {
	// Out is neutralised on a terminal, and exact anywhere else.
	Out *Stream
	// Err is always neutralised, as it is for people even when it is piped.
	Err *Stream
}

// NewConsole returns the console on stdout and stderr.
func NewConsole(stdout, stderr io.Writer) *Console {
	out := &Stream{buffer: bufio.NewWriterSize(stdout, 64<<10), terminal: Is(stdout)}
	err := &Stream{buffer: bufio.NewWriterSize(stderr, 64<<10), terminal: Is(stderr), other: out, neutral: true}
	out.other, out.neutral = err, out.terminal
	return &Console{Out: out, Err: err}
}

// Flush writes what is buffered. It returns the first error that stdout ever had.
func (c *Console) Flush() error {
	_ = c.Err.buffer.Flush()
	return c.Out.buffer.Flush()
}

// Stream is one output. After an error it drops what it is given.
type Stream struct {
	buffer   *bufio.Writer
	other    *Stream
	terminal bool
	neutral  bool
	midLine  bool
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
	if text == "" {
		return
	}
	if s.terminal && s.other.terminal {
		s.other.EndLine()
	}
	_ = s.other.buffer.Flush()
	_, _ = s.buffer.WriteString(text)
	s.midLine = !strings.HasSuffix(text, "\n")
}

// EndLine ends the current line, if one has begun.
func (s *Stream) EndLine() {
	if s.midLine {
		_ = s.buffer.WriteByte('\n')
		s.midLine = false
	}
}

// LineEnded records that the user's Enter has ended the current line.
func (s *Stream) LineEnded() { s.midLine = false }
