package acp

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

const (
	idleBuffer = 4 << 10
	// busyBuffer takes all that a pipe holds.
	busyBuffer = 64 << 10
)

// errUnwanted says that the agent's credit is closed, as it is being ended.
var errUnwanted = errors.New("the agent's output is no longer wanted")

// readFrom handles the agent's output until it ends, or until it breaks a limit, which is the error.
func (c *conn) readFrom(from io.Reader) error {
	buffer, partial := make([]byte, idleBuffer), partialLine{dir: c.agent.TempDir}
	defer partial.clear()
	for {
		n, readErr := from.Read(buffer)
		c.delivering.Store(true)
		data, ended := buffer[:n], readErr != nil
		if ended {
			data = append(data, '\n')
		}
		idle, err := c.digest(data, &partial, ended)
		if err == nil && !ended {
			c.out.awaitReading()
		}
		c.delivering.Store(false)
		switch {
		case errors.Is(err, errUnwanted):
			// It must be able to write while it saves and exits.
			_, _ = io.Copy(io.Discard, from)
			return nil
		case err != nil || ended:
			return err
		case n == idleBuffer && len(buffer) == idleBuffer:
			buffer = make([]byte, busyBuffer)
		case idle && n < len(buffer) && len(buffer) == busyBuffer:
			buffer = make([]byte, idleBuffer)
		}
	}
}

// digest handles what one read gave, and reports whether no call is in flight.
func (c *conn) digest(data []byte, partial *partialLine, ended bool) (idle bool, err error) {
	if partial.size() >= longLine {
		// A long line goes alone, or what is kept of the next ones would keep all of it.
		if end := bytes.IndexByte(data, '\n') + 1; 0 < end && end < len(data) {
			if idle, err = c.digest(data[:end], partial, false); err != nil {
				return idle, err
			}
			data = data[end:]
		}
	}
	lines, err := c.wholeLines(data, partial)
	if len(lines) >= longLine && c.agent.Credit != nil {
		defer c.agent.Credit.Settle()
	}
	idle, lineErr := c.deliver(lines, ended || err != nil)
	return idle, cmp.Or(lineErr, err)
}

// wholeLines returns the lines that the data completes, and keeps the rest. They come before any error.
// A long one comes into memory only when the budget has room for it, and the pipe is not read meanwhile.
func (c *conn) wholeLines(data []byte, partial *partialLine) (lines string, err error) {
	first, _, completes := bytes.Cut(data, []byte("\n"))
	size := partial.sizeWith(first)
	if err := c.checkLength(size); err != nil {
		return "", err
	}
	if completes {
		if partial.unfiled != nil {
			c.log.Warn("a long line waited in memory, as it could have no file", "error", partial.unfiled)
		}
		if size >= longLine && c.agent.Credit != nil && !c.agent.Credit.Reserve(size) {
			return "", errUnwanted
		}
		end := bytes.LastIndexByte(data, '\n') + 1
		if lines, err = partial.take(data[:end]); err != nil {
			return "", fault.New(fault.Internal, "a long line from %s could not be read back from its file: %v", c.agent.Name, err)
		}
		data = data[end:]
	}
	partial.add(data)
	return lines, c.checkLength(partial.sizeWith(nil))
}

// deliver tells the host what some lines say, and reports whether no call is in flight.
// The last lines, or an error, end the turn.
func (c *conn) deliver(lines string, last bool) (idle bool, err error) {
	steps, idle, err := c.parse(lines, last)
	for _, step := range steps {
		step.run(c.host)
	}
	return idle, err
}

// parse waits for nothing but its turn, which a flood needs. A long line would keep that from the others for too long.
func (c *conn) parse(lines string, last bool) (_ []step, idle bool, err error) {
	if line := c.agent.Credit; line != nil && credit.LargeBytes <= len(lines) && len(lines) < longLine {
		defer line.TakeCore(len(lines))()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; lines != ""; lines = c.passText(lines) {
		var line string
		line, lines, _ = strings.Cut(lines, "\n")
		if err = c.checkLength(len(strings.TrimSuffix(line, "\r"))); err == nil {
			err = c.onLine(line)
		}
		if err != nil {
			break
		}
	}
	if s := c.sessions.open[c.sessions.current]; s != nil && (err != nil || last) {
		c.endTurn(c.sessions.current, s, false)
	}
	return c.batch.take(), len(c.pending) == 0, err
}

func (c *conn) checkLength(line int) error {
	if line <= c.agent.Limits.LineBytes {
		return nil
	}
	return fault.New(fault.Limit, "%s sent a line of more than %s, and was ended; ask it for smaller output, or raise the limit on a line",
		c.agent.Name, limits.Size(c.agent.Limits.LineBytes))
}
