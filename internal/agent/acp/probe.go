package acp

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/messages"
)

// Support is what an agent says of itself.
type Support struct {
	// Release is its name and version, or empty.
	Release                           string
	Load, Resume, Close, HTTP, Images bool
	// Catalog is nil if it opened no session, or said nothing of its settings.
	Catalog *messages.Catalog
}

// Missing reports whether the agent's program is not to be found, and says how to get a known one.
func (a Agent) Missing() (install string, missing bool) {
	command := a.command()
	if len(command) == 0 {
		return "", true
	}
	_, err := process.Find(command[0], a.Env, "")
	if known := guess(a.Name, command); known.pkg != "" {
		install = known.install()
	}
	return install, errors.Is(err, process.ErrNoProgram)
}

// Probe starts the agent in a folder, opens a session, and ends it unprompted.
// If only the session fails, what the handshake said comes with the error.
func (a Agent) Probe(ctx context.Context, dir string) (*Support, error) {
	var catalog atomic.Pointer[messages.Catalog]
	host := deafHost()
	host.Report = func(_ string, updates ...driver.Update) {
		for _, update := range updates {
			if update.Catalog != nil {
				catalog.Store(update.Catalog)
			}
		}
	}
	c, err := a.start(ctx, driver.Spec{Cwd: dir}, host)
	if err != nil {
		return nil, err
	}
	_, err = c.NewSession(ctx)
	_ = c.Close(ctx)
	return &Support{
		Release: c.quote(c.version), Catalog: catalog.Load(),
		Load: c.can.load, Resume: c.can.resume, Close: c.can.close, HTTP: c.can.http, Images: c.can.image,
	}, err
}

// deafHost is for an agent that gets no prompt.
func deafHost() driver.Host {
	return driver.Host{
		Report: func(string, ...driver.Update) {},
		Ask:    func(_ string, request driver.PermissionRequest) { request.Answer("") },
		Exited: func(error) {},
	}
}
