// Package daemon runs a home's server, from taking its lock to closing its runtime.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/app/config"
	"github.com/agentruntime/agentruntime/internal/app/home"
)

// Options describes a server.
type Options struct {
	Home    home.Dir
	Config  config.Source
	Version string
	Logger  *slog.Logger
	// Port is the TCP listener to serve beside the socket, if it has an address.
	Port Port
	// Store is the URL of a PostgreSQL database, to use in place of the home's own.
	Store string
	// Cluster is this node's address among those that share the store.
	Cluster string
	// ExitWhenIdle is for a server that nobody is watching.
	ExitWhenIdle bool
	// Ready is called once calls are taken, with the port's URL if there is one.
	Ready func(url string)
}

type daemon struct {
	Options
	file    config.File
	metrics *prometheus.Registry
	rt      *agentruntime.Runtime
	// closeStore is called after the runtime has closed.
	closeStore func() error

	calls *callCounter
	// stop holds a client's request to close.
	stop    chan struct{}
	closing atomic.Bool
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

	d := &daemon{Options: options, metrics: newRegistry(), calls: newCallCounter(), stop: make(chan struct{}, 1)}
	if d.file, err = options.Config.Load(); err != nil {
		return err
	}

	// Each listener has its own, so that strangers at the port cannot use up the socket's.
	socketReserve, portReserve := newReserve(), &reserve{}
	defer socketReserve.close()
	defer portReserve.close()

	// Opening the runtime starts the queued runs, which a port that is taken would then interrupt.
	var port openPort
	if d.Port.Address != "" {
		if port, err = d.Port.open(ctx, d.Home, portReserve, d.Logger); err != nil {
			return err
		}
		defer func() { _ = port.listener.Close() }()
	}
	if err := d.openRuntime(ctx, port.token); err != nil {
		return err
	}
	socket, err := options.Home.Listen(ctx)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot listen on %s: %w", options.Home.Socket(), err), d.closeRuntime())
	}

	endpoints := []endpoint{{reservedListener{socket, socketReserve, socketGrace}, rationed(d.socketServer())}}
	if port.listener != nil {
		endpoints = append(endpoints, endpoint{port.listener, rationed(d.portServer(port))})
	}
	served := make(chan error, len(endpoints))
	for _, e := range endpoints {
		go func() { served <- e.server.Serve(e.listener) }()
	}
	d.Logger.Info("serving", "home", d.Home, "version", d.Version, "config", d.Config.Path)
	d.Ready(port.url)

	reason, err := d.wait(ctx, served)
	d.Logger.Info("closing", "reason", reason)
	return errors.Join(err, d.close(endpoints))
}

func (d *daemon) socketServer() *http.Server {
	server := &http.Server{
		Handler:           d.socketRoutes(),
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(d.Logger.Handler(), slog.LevelWarn),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}
