//go:build linux

package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
)

// The two agents of a host. Both take the orders in internal/agent/stream.go.
const (
	asProcess = "process"
	inProcess = "in-process"
)

// host is a runtime on SQLite, with room for any number of agents.
type host struct {
	*agentruntime.Runtime
	t *testing.T
}

func open(t *testing.T, dir string) host { return openWith(t, agentruntime.Config{Dir: dir}) }

func openWith(t *testing.T, config agentruntime.Config) host {
	config.Agents = map[string]agentruntime.Agent{
		asProcess: {Command: []string{os.Getenv(agentVariable)}},
		inProcess: {Provider: instant{}},
	}
	config.Limits = agentruntime.Limits{Processes: 1 << 20, Starting: 64, StartTimeout: time.Hour}
	rt, err := agentruntime.Open(t.Context(), config)
	require.NoError(t, err)
	h := host{rt, t}
	t.Cleanup(h.close)
	return h
}

func (h host) close() { require.NoError(h.t, h.Close(context.WithoutCancel(h.t.Context()))) }

func (h host) session(agent string) *agentruntime.Session { return h.sessions(agent, 1)[0] }

// sessions returns sessions whose agents are live, and have had one turn.
func (h host) sessions(agent string, count int) []*agentruntime.Session {
	all, ctx := make([]*agentruntime.Session, count), h.t.Context()
	var group errgroup.Group
	group.SetLimit(64)
	for i := range all {
		group.Go(func() (err error) {
			if all[i], err = h.NewSession(ctx, agentruntime.SessionOptions{Agent: agent, Cwd: os.TempDir()}); err != nil {
				return err
			}
			return turn(ctx, all[i], "text", 1)
		})
	}
	require.NoError(h.t, group.Wait())
	return all
}

// turns gives each session the same turn, all at once.
func (h host) turns(sessions []*agentruntime.Session, kind string, count int) {
	var group errgroup.Group
	for _, s := range sessions {
		group.Go(func() error { return turn(h.t.Context(), s, kind, count) })
	}
	require.NoError(h.t, group.Wait())
}

// turn orders updates, and fails unless its subscriber gets every one.
func turn(ctx context.Context, s *agentruntime.Session, kind string, count int) error {
	heard := 0
	err := follow(ctx, s, fmt.Sprint(kind, " ", count), func(e *messages.Event) {
		heard += strings.Count(e.GetAgentMessage().GetText(), "word ") + strings.Count(e.GetToolCall().GetId(), "word ")
	})
	if err == nil && heard != count {
		return fmt.Errorf("%d of %d updates arrived", heard, count)
	}
	return err
}

func follow(ctx context.Context, s *agentruntime.Session, order string, hear func(*messages.Event)) error {
	run, err := s.Prompt(ctx, agentruntime.Text(order))
	if err != nil {
		return err
	}
	for event, err := range run.Events(ctx) {
		if err != nil {
			return err
		}
		if cause := event.GetRunEnded().GetCause(); cause != nil {
			return cause
		}
		hear(event)
	}
	return nil
}
