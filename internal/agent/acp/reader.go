package acp

import (
	"io"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

const (
	idleBuffer = 4 << 10
	// busyBuffer takes all that a pipe holds.
	busyBuffer = 64 << 10
)

// readFrom handles the agent's output until it ends, or until it breaks a limit, which is the error.
func (c *conn) readFrom(from io.Reader) error {
	buffer := make([]byte, idleBuffer)
	var partial partialLine
	for {
		n, readErr := from.Read(buffer)
		c.delivering.Store(true)
		data := string(buffer[:n])
		if readErr != nil {
			data += "\n"
		}

		c.mu.Lock()
		err := c.decode(data, &partial)
		if s := c.sessions.open[c.sessions.current]; s != nil && (err != nil || readErr != nil) {
			c.endTurn(c.sessions.current, s, false)
		}
		steps, idle := c.batch.take(), len(c.pending) == 0
		c.mu.Unlock()

		for _, step := range steps {
			step.run(c.host)
		}
		c.delivering.Store(false)
		switch {
		case err != nil || readErr != nil:
			return err
		case n == idleBuffer && len(buffer) == idleBuffer:
			buffer = make([]byte, busyBuffer)
		case idle && n < len(buffer) && len(buffer) == busyBuffer:
			buffer = make([]byte, idleBuffer)
		}
	}
}

// decode handles every whole line, and keeps the rest.
func (c *conn) decode(data string, partial *partialLine) error {
	for data != "" {
		line, rest, whole := strings.Cut(data, "\n")
		if partial.sizeWith(line) > c.agent.Limits.LineBytes {
			return fault.New(fault.Limit, "%s sent a line of more than %s, and was ended; ask it for smaller output, or raise the limit on a line",
				c.agent.Name, limits.Size(c.agent.Limits.LineBytes))
		}
		if !whole {
			partial.add(line)
			return nil
		}
		if err := c.onLine(partial.finish(line)); err != nil {
			return err
		}
		data = rest
	}
	return nil
}

// partialLine is the start of a line, kept in pieces so that a long one is copied only once.
type partialLine struct {
	pieces []string
	size   int
}

func (p *partialLine) add(piece string) {
	p.size += len(piece)
	if last := len(p.pieces) - 1; last >= 0 && len(p.pieces[last]) < idleBuffer {
		p.pieces[last] += piece
	} else {
		p.pieces = append(p.pieces, strings.Clone(piece))
	}
}

// sizeWith does not count the CR of a CRLF.
func (p *partialLine) sizeWith(more string) int {
	size := p.size + len(more)
	if more == "" && p.size > 0 {
		more = p.pieces[len(p.pieces)-1]
	}
	if strings.HasSuffix(more, "\r") {
		size--
	}
	return size
}

func (p *partialLine) finish(end string) string {
	if p.size > 0 {
		end = strings.Join(append(p.pieces, end), "")
		*p = partialLine{}
	}
	return end
}
