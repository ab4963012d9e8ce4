package process

import (
	"context"
	"io"
	"strings"
	"time"
	"unicode/utf8"
)

// Run runs a program with no input, copies its standard output, and returns its exit code, which is -1 after a signal.
// It returns once the whole group is gone. If the context ends first, so does the group, and the error is the context's.
func Run(ctx context.Context, config Config, output io.Writer) (code int, err error) {
	if err := ctx.Err(); err != nil {
		return -1, err
	}
	p, err := Start(config)
	if err != nil {
		return -1, err
	}
	defer p.Release()
	closeAll(p.stdin)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output, p.stdout) // What was read before an error is all that there is.
	}()
	select {
	case <-p.exited:
	case <-ctx.Done():
		code, err = -1, ctx.Err()
	}
	// SIGTERM comes first even now, so that a test can end what it has started outside the group.
	p.Stop(context.WithoutCancel(ctx), 0)
	select {
	case <-copied:
	case <-time.After(killWait):
		p.Release()
		<-copied
	}
	if err != nil {
		return code, err
	}
	exit := p.Exit()
	_, _ = io.WriteString(output, exit.Stderr) // The exit code is worth more than this.
	return exit.Code, nil
}

// End is a writer that keeps the last Limit bytes.
type End struct {
	Limit   int
	kept    []byte
	omitted uint64
}

func (e *End) Write(data []byte) (int, error) {
	e.kept = append(e.kept, data...)
	if excess := len(e.kept) - e.Limit; excess > 0 {
		e.kept, e.omitted = e.kept[:copy(e.kept, e.kept[excess:])], e.omitted+uint64(excess)
	}
	return len(data), nil
}

// Text returns what is kept as valid UTF-8, and how many bytes came before it.
func (e *End) Text() (text string, omitted uint64) {
	start := 0
	for e.omitted > 0 && start < min(utf8.UTFMax-1, len(e.kept)) && !utf8.RuneStart(e.kept[start]) {
		start++
	}
	return strings.ToValidUTF8(string(e.kept[start:]), "\uFFFD"), e.omitted + uint64(start)
}
