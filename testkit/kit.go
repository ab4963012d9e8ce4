package testkit

import (
	"cmp"
	"context"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

// AgentName is the name of [Kit.Agent] in the runtime's configuration.
const AgentName = "scripted"

// Kit is a runtime under test, and the parts of it that the test controls.
type Kit struct {
	// Runtime is replaced by Crash and Reopen. The end of the test closes it.
	Runtime *agentruntime.Runtime
	Agent   *Agent
	Store   *Store
	Clock   *Clock

	t        testing.TB
	config   agentruntime.Config
	host     *host
	timers   *hostClock
	sessions []*Session
}

// New opens a runtime. Each function may edit its configuration first, to add agents or
// set limits, say. A Store that one sets is used in place of a new SQLite database.
// A Reload whose result names no agents keeps the scripted ones.
func New(t testing.TB, configure ...func(*agentruntime.Config)) *Kit {
	t.Helper()
	k := &Kit{t: t, Agent: NewAgent(t), Clock: NewClock(t)}
	k.config = agentruntime.Config{
		Agents:       map[string]agentruntime.Agent{AgentName: {Provider: k.Agent}},
		Profiles:     map[string]agentruntime.Profile{},
		Clock:        k.Clock,
		WorkspaceDir: t.TempDir(),
	}
	for _, edit := range configure {
		edit(&k.config)
	}
	if k.config.Store == nil {
		db, err := sqlite.Open(k.Context(), t.TempDir())
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		k.config.Store = db
	}
	k.Store = NewStore(t, k.config.Store)
	k.open()
	t.Cleanup(func() {
		k.Store.Heal()
		// A hold that was never reached would fail the last commits, and the clock would not try them again.
		k.Store.change(func() { k.Store.holds = nil })
		require.NoError(t, k.close())
	})
	return k
}

// Context returns a context for one call, which ends if the call hangs.
func (k *Kit) Context() context.Context {
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	k.t.Cleanup(cancel)
	return ctx
}

// Go makes a call in the background, such as a Reset that the agent holds. Wait returns its error.
func (k *Kit) Go(call func(context.Context) error) (wait func() error) {
	ctx, done := k.Context(), make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = call(ctx)
	}()
	return func() error {
		k.t.Helper()
		await(k.t, done, func() string { return "a call to return" })
		return err
	}
}

// NewSession creates a session, by default on the kit's agent and in an empty folder.
func (k *Kit) NewSession(options agentruntime.SessionOptions) *Session {
	k.t.Helper()
	if options.Profile == "" {
		options.Agent = cmp.Or(options.Agent, AgentName)
	}
	if options.Cwd == "" {
		options.Cwd = k.t.TempDir()
	}
	session, err := k.Runtime.NewSession(k.Context(), options)
	require.NoError(k.t, err)
	return k.Probe(session)
}

// SessionWithHistory returns a parked session on the model large, in the mode plan, with
// effort high and verbose on, that has had one turn: "remember #apple". The session and the agent are marked.
func (k *Kit) SessionWithHistory() *Session {
	k.t.Helper()
	s := k.NewSession(agentruntime.SessionOptions{Model: "large", Mode: "plan", Options: map[string]string{"effort": "high", "verbose": "on"}})
	s.Prompt("remember #apple").RequireCompleted()
	require.NoError(k.t, s.Park(k.Context()))
	s.Mark()
	k.Agent.Mark()
	return s
}

// Probe wraps a session that was made some other way: a fork, or one of the code under test.
func (k *Kit) Probe(session *agentruntime.Session) *Session {
	s := &Session{Session: session, kit: k}
	k.sessions = append(k.sessions, s)
	return s
}

// Reopen closes the runtime, and opens another on the same database. The kit's sessions move to it.
func (k *Kit) Reopen() {
	k.t.Helper()
	require.NoError(k.t, k.close())
	k.open()
}

// Crash is Reopen after a kill: from this moment the old runtime stores nothing, not even
// an append that is held. The agents' processes end, and their saved sessions stay.
func (k *Kit) Crash() {
	k.t.Helper()
	k.CrashFor(0)
}

// CrashFor is [Kit.Crash] with a host that stays down while the clock moves on by d.
func (k *Kit) CrashFor(d time.Duration) {
	k.t.Helper()
	k.host.kill()
	// A runtime that cannot store may well say so.
	require.NotErrorIs(k.t, k.close(), context.DeadlineExceeded, "the crashed runtime did not close")
	k.Clock.Advance(d)
	k.open()
}

func (k *Kit) open() {
	k.t.Helper()
	k.host, k.timers = newHost(k.Store), &hostClock{Clock: k.Clock}
	config := k.config
	if config.Clock == k.Clock {
		config.Clock = k.timers
	}
	config.Store = k.host.offered()
	if config.Reload != nil {
		config.Reload = k.reload
	}
	rt, err := agentruntime.Open(k.Context(), config)
	require.NoError(k.t, err)
	k.Runtime = rt
	for _, s := range k.sessions {
		// A deleted session keeps its old handle.
		if session, err := rt.Session(k.Context(), s.ID()); err == nil {
			s.Session = session
		}
	}
}

// reload keeps the scripted agents where the test's Reload names no agent at all.
func (k *Kit) reload(ctx context.Context) (agentruntime.Config, error) {
	config, err := k.config.Reload(ctx)
	if len(config.Agents) == 0 {
		config.Agents = maps.Clone(k.config.Agents)
		maps.DeleteFunc(config.Agents, func(_ string, agent agentruntime.Agent) bool {
			_, scripted := agent.Provider.(*Agent)
			return !scripted
		})
	}
	return config, err
}

func (k *Kit) close() error {
	// The test's own context has ended by the time of its clean-up.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer k.timers.stopAll()
	return k.Runtime.Close(ctx)
}
