package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/cluster"
	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/store/postgres"
)

const (
	// closeTimeout bounds ending the agents, beyond the time that a stopped turn is given.
	closeTimeout = 30 * time.Second
	// defaultDrain is the cluster's own default.
	defaultDrain = 30 * time.Second
)

func (d *daemon) openRuntime(ctx context.Context, token string) (err error) {
	settings := d.file.Runtime
	settings.HomeSkills, settings.WorkspaceDir = true, d.Home.Workspaces()
	// The home has the socket and the token, and the configuration may have keys.
	settings.Sandbox.Hide = []string{string(d.Home), d.Config.Path}
	// A check does not pass through Launch, and it runs code that an agent has written.
	settings.Env = slices.DeleteFunc(home.AgentEnv(), holdsSecret(token, d.Store))
	settings.Launch = withoutSecrets(token, d.Store)
	settings.Logger, settings.Metrics = d.Logger, d.metrics
	d.closeStore = func() error { return nil }
	if err := d.checkStore(); err != nil {
		return err
	}
	switch {
	case d.Cluster != "":
		if settings.Cluster, err = d.node(); err != nil {
			return err
		}
	case d.Store != "":
		db, err := postgres.Open(ctx, d.Store)
		if err != nil {
			return err
		}
		settings.Store, d.closeStore = db, db.Close
	default:
		settings.Dir = string(d.Home)
	}
	if d.rt, err = agentruntime.Open(ctx, settings); err != nil {
		return errors.Join(err, d.closeStore())
	}
	d.noteStore()
	return nil
}

func (d *daemon) node() (*agentruntime.Cluster, error) {
	table := d.file.Cluster
	options := cluster.Options{
		Database: d.Store, Address: d.Cluster, Version: d.Version, Listen: table.Listen, Lease: table.Lease, DrainTimeout: table.DrainTimeout,
	}
	if table.CA != "" {
		roots, err := guard.Authorities(table.CA)
		if err != nil {
			return nil, err
		}
		pair, err := guard.KeyPair(table.Cert, table.Key)
		if err != nil {
			return nil, err
		}
		options.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}
	}
	return cluster.New(options), nil
}

func (d *daemon) closeRuntime() error {
	timeout := d.rt.Limits().StopTimeout + closeTimeout
	if d.Cluster != "" {
		timeout += cmp.Or(d.file.Cluster.DrainTimeout, defaultDrain)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	err := d.rt.Close(ctx)
	if ctx.Err() == nil { // or the runtime is still using it
		err = errors.Join(err, d.closeStore())
	}
	if err != nil {
		return fmt.Errorf("the runtime did not close cleanly: %w", err)
	}
	return nil
}
