package terminal

import (
	"fmt"
	"strings"
	"time"
)

// tick is also how long work may take before anything is shown, so that a quick command never flickers.
const tick = 150 * time.Millisecond

// progress is a line that a goroutine keeps redrawing.
type progress struct {
	text          string
	stop, stopped chan struct{}
}

// Progress shows what is going on, with the time so far, until the next output or until the
// function that it returns is called. It shows nothing unless stderr is a terminal.
func (c *Console) Progress(text string) (end func()) {
	if c.progress != nil && c.progress.text == text {
		return c.EndProgress
	}
	c.EndProgress()
	if !c.Err.terminal || c.Err.midLine || c.Out.terminal && c.Out.midLine {
		return c.EndProgress
	}
	_ = c.Flush()
	p := &progress{text: text, stop: make(chan struct{}), stopped: make(chan struct{})}
	c.progress = p
	go func() {
		defer close(p.stopped)
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		// It draws and erases with a carriage return and spaces, which need no escape sequence.
		for began, frame, shown := time.Now(), 0, 0; ; frame++ {
			select {
			case <-ticker.C:
				line := fit(fmt.Sprintf("%c %s (%ds)", `|/-\`[frame%4], Line(text), int(time.Since(began).Seconds())), Width(c.stderr)-1)
				shown = max(shown, len(line))
				fmt.Fprint(c.stderr, "\r"+line)
			case <-p.stop:
				if shown > 0 {
					// Two more columns are erased, for a ^C that the terminal may have echoed.
					fmt.Fprint(c.stderr, "\r"+strings.Repeat(" ", min(shown+2, Width(c.stderr)-1))+"\r")
				}
				return
			}
		}
	}()
	return c.EndProgress
}

// EndProgress erases the progress line, if there is one.
func (c *Console) EndProgress() {
	if p := c.progress; p != nil {
		c.progress = nil
		close(p.stop)
		<-p.stopped
	}
}

// fit cuts a line so that it cannot wrap. No character takes more columns than it has bytes.
func fit(line string, columns int) string {
	return strings.ToValidUTF8(line[:min(len(line), max(columns, 0))], "")
}
