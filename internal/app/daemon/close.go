package daemon

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// flushTimeout is how long a client that does not read may hold up a closing server.
	flushTimeout = 3 * time.Second
	// firstCallTimeout gives the command that started the server time to reach it, however short the idle time.
	firstCallTimeout = 5 * time.Second
)

type endpoint struct {
	listener net.Listener
	server   *http.Server
}

// wait returns why the server should close.
func (d *daemon) wait(ctx context.Context, served <-chan error) (string, error) {
	var check <-chan time.Time
	if d.ExitWhenIdle {
		ticker := time.NewTicker(max(d.file.ExitAfter/8, time.Millisecond))
		defer ticker.Stop()
		check = ticker.C
	}
	for {
		select {
		case <-ctx.Done():
			return "signal", nil
		case <-d.stop:
			return "asked to", nil
		case err := <-served:
			return "a listener failed", err
		case <-check:
			quiet := d.file.ExitAfter
			if d.calls.unused() {
				quiet = max(quiet, firstCallTimeout)
			}
			if d.calls.closeIfIdle(quiet, func() bool { return d.busy(ctx) }) {
				return "idle", nil
			}
		}
	}
}

func (d *daemon) busy(ctx context.Context) bool {
	busy, err := d.rt.Busy(ctx)
	return busy || err != nil
}

func (d *daemon) shutdown(ctx context.Context, request *messages.ShutdownRequest) error {
	switch {
	case request.GetIfIdle():
		if !d.calls.closeIfIdle(0, func() bool { return d.busy(ctx) }) {
			return fault.New(fault.Busy, "the server is in use; wait for its other clients to finish")
		}
	case d.Cluster == "":
		d.calls.close()
	}
	d.closing.Store(true)
	select {
	case d.stop <- struct{}{}:
	default:
	}
	return nil
}

// close refuses new calls, ends the runs and the agents, and lets open streams deliver the endings.
func (d *daemon) close(endpoints []endpoint) (err error) {
	d.closing.Store(true)
	refuse := func() {
		d.calls.close()
		// With no socket, the next server knows to wait for the lock.
		for _, e := range endpoints {
			_ = e.listener.Close()
		}
	}
	if d.Cluster == "" {
		refuse()
		err = d.closeRuntime()
	} else {
		// While a node drains its turns go on, and may need a permission or a stop.
		err = d.closeRuntime()
		refuse()
	}

	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	for _, e := range endpoints {
		if e.server.Shutdown(ctx) != nil {
			_ = e.server.Close()
		}
	}
	return err
}
