// Package daemon runs a home's server, from taking its lock to closing its runtime.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/config"
	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/internal/home"
	"github.com/agentruntime/agentruntime/internal/limits"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
)

const (
	// closeTimeout bounds ending the agents, beyond the time that a stopped turn is given.
	closeTimeout = 30 * time.Second
	// drainTimeout is how long a client that does not read may hold up a closing server.
	drainTimeout = 3 * time.Second
	// firstCallTimeout gives the command that started the server time to reach it, however short the idle time.
	firstCallTimeout = 5 * time.Second
)

// Options describes a server.
type Options struct {
	Home    home.Dir
	Config  config.Source
	Version string
	Logger  *slog.Logger
	// ExitWhenIdle is for a server that nobody is watching.
	ExitWhenIdle bool
	// Ready is called once the socket takes calls.
	Ready func()
}

// Serve serves until the context ends, a client asks it to stop, or it has been idle for
// long enough. It returns once the agents have ended and the home is free.
func Serve(ctx context.Context, options Options) error {
	if err := options.Home.Prepare(); err != nil {
		return err
	}
	unlock, err := options.Home.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	file, err := options.Config.Load()
	if err != nil {
		return err
	}
	settings := file.Runtime
	settings.Dir = string(options.Home)
	settings.HomeSkills = true
	settings.Env = home.AgentEnv()
	settings.Logger = options.Logger
	rt, err := agentruntime.Open(ctx, settings)
	if err != nil {
		return err
	}
	d := &daemon{
		Options: options, rt: rt, gate: newGate(),
		limits: limits.Limits(settings.Limits).OrDefault(), exitAfter: file.ExitAfter,
	}
	listener, err := options.Home.Listen(ctx)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot listen on %s: %w", options.Home.Socket(), err), d.closeRuntime())
	}
	return d.serve(ctx, listener)
}

type daemon struct {
	Options
	rt        *agentruntime.Runtime
	gate      *gate
	limits    limits.Limits
	exitAfter time.Duration
}

func (d *daemon) serve(ctx context.Context, listener net.Listener) error {
	api := server.New(d.rt, server.Options{
		Version: d.Version, PromptBytes: d.limits.PromptBytes, Local: true, Shutdown: d.shutdown,
	})
	web := &http.Server{
		Handler:           d.admit(api),
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(d.Logger.Handler(), slog.LevelWarn),
	}
	web.Protocols.SetHTTP1(true)
	web.Protocols.SetUnencryptedHTTP2(true)

	served := make(chan error, 1)
	go func() { served <- web.Serve(listener) }()
	d.Logger.Info("serving", "home", d.Home, "version", d.Version, "config", d.Config.Path)
	d.Ready()

	reason, err := d.wait(ctx, served)
	d.Logger.Info("closing", "reason", reason)
	d.gate.close()
	// With no socket, the next server knows to wait for the lock. Open streams go on, and get their runs' endings.
	_ = listener.Close()
	err = errors.Join(err, d.closeRuntime())

	drain, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if web.Shutdown(drain) != nil {
		_ = web.Close()
	}
	return err
}

// wait returns why the server should close.
func (d *daemon) wait(ctx context.Context, served <-chan error) (string, error) {
	var check <-chan time.Time
	if d.ExitWhenIdle {
		ticker := time.NewTicker(max(d.exitAfter/8, time.Millisecond))
		defer ticker.Stop()
		check = ticker.C
	}
	for {
		select {
		case <-ctx.Done():
			return "signal", nil
		case <-d.gate.closed:
			return "asked to", nil
		case err := <-served:
			return "the socket failed", err
		case <-check:
			quiet := d.exitAfter
			if d.gate.unused() {
				quiet = max(quiet, firstCallTimeout)
			}
			if d.gate.closeIfIdle(quiet, func() bool { return d.busy(ctx) }) {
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
	if !request.GetIfIdle() {
		d.gate.close()
	} else if !d.gate.closeIfIdle(0, func() bool { return d.busy(ctx) }) {
		return fault.New(fault.Busy, "the server is in use; wait for its other clients to finish")
	}
	return nil
}

func (d *daemon) closeRuntime() error {
	ctx, cancel := context.WithTimeout(context.Background(), d.limits.StopTimeout+closeTimeout)
	defer cancel()
	if err := d.rt.Close(ctx); err != nil {
		return fmt.Errorf("the runtime did not close cleanly: %w", err)
	}
	return nil
}
