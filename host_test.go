package agentruntime_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestTwoRuntimesShareAProcessAndAnActorSystem(t *testing.T) {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	t.Cleanup(system.Shutdown)
	shared := func(c *agentruntime.Config) { c.ActorSystem = system }
	a, b := testkit.New(t, shared), testkit.New(t, shared)
	onA, onB := a.NewSession(agentruntime.SessionOptions{Name: "same"}), b.NewSession(agentruntime.SessionOptions{Name: "same"})
	require.Equal(t, defaults+" #apple", onA.Prompt("#apple").RequireCompleted())

	require.NoError(t, a.Runtime.Close(a.Context()))

	require.Equal(t, defaults+" #pear", onB.Prompt("#pear").RequireCompleted())
	require.NoError(t, b.Runtime.Close(b.Context()))
	require.False(t, system.IsStopped(), "the system is the host's")
	for _, actors := range system.ProcessRegistry.LocalPIDs.LocalPIDs {
		require.Subset(t, []string{"deadletter", "eventstream"}, actors.Keys(), "no actor is left")
	}
}

// logBuffer may be written while it is read.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestLogsTellOfFailuresAndHoldNoPrompt(t *testing.T) {
	var logs logBuffer
	logger := slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger }))
	t.Cleanup(system.Shutdown)
	k := testkit.New(t, noStoreRetry, func(c *agentruntime.Config) { c.Logger, c.ActorSystem = logger, system })
	s := liveSession(k)
	const secret = "the launch codes"

	k.Agent.Next(testkit.Prompt, testkit.Say(secret), testkit.Panic("boom"))
	s.Prompt(secret).RequireFailed(fault.Internal)
	k.Store.FailAppends(&messages.UserMessage{})
	require.Error(t, dropResult(s.Session.Prompt(k.Context(), agentruntime.Text(secret))))
	k.Store.Heal()
	// What an agent says after its session is gone becomes a dead letter.
	late := k.Agent.Hold(testkit.Prompt, testkit.Say(secret))
	s.Prompt(secret)
	late.IgnoreClose().Reached()
	deleted := k.Go(s.Delete)
	late.Cancelled()
	k.Clock.SkipWaits(5 * time.Second)
	k.Clock.Advance(5 * time.Second)
	require.NoError(t, deleted())
	late.Release()
	require.NoError(t, k.Runtime.Close(k.Context()))

	require.Contains(t, logs.String(), "boom")
	require.NotContains(t, logs.String(), secret)
}

func TestARuntimeOnAFolderKeepsItsSessions(t *testing.T) {
	ctx := t.Context()
	config := agentruntime.Config{Dir: filepath.Join(t.TempDir(), "not", "yet"), Agents: map[string]agentruntime.Agent{"a": {Provider: testkit.NewAgent(t)}}}
	rt, err := agentruntime.Open(ctx, config)
	require.NoError(t, err)
	created, err := rt.NewSession(ctx, agentruntime.SessionOptions{Name: "fix CI — ünïcode/../'", Agent: "a", Cwd: t.TempDir()})
	require.NoError(t, err)
	require.NoError(t, rt.Close(ctx))

	rt, err = agentruntime.Open(ctx, config)
	require.NoError(t, err)
	found, err := rt.Session(ctx, created.Name())
	require.NoError(t, errors.Join(err, rt.Close(ctx)))
	require.Equal(t, created.ID(), found.ID())
}

func TestListFiltersByLabelsAndPagesByName(t *testing.T) {
	k := testkit.New(t)
	for name, team := range map[string]string{"d": "x", "b": "y", "c": "x", "a": "x"} {
		k.NewSession(agentruntime.SessionOptions{Name: name, Labels: map[string]string{"team": team, "name": name}})
	}
	request := &messages.ListSessionsRequest{Labels: map[string]string{"team": "x"}, PageSize: 2}

	var pages [][]string
	for more := true; more; more = request.GetPageToken() != "" {
		response, err := k.Runtime.Do(k.Context(), request)
		require.NoError(t, err)
		page := response.(*messages.ListSessionsResponse)
		var names []string
		for _, info := range page.GetSessions() {
			names = append(names, info.GetName())
		}
		pages, request.PageToken = append(pages, names), page.GetNextPageToken()
	}

	require.Equal(t, [][]string{{"a", "c"}, {"d"}}, pages)
	require.Empty(t, collect(t, k.Runtime.List(k.Context(), map[string]string{"team": "x", "name": "b"})))
}

func TestBusyMeansARunOrACommandInProgress(t *testing.T) {
	k := testkit.New(t)
	busy := func() bool {
		is, err := k.Runtime.Busy(k.Context())
		require.NoError(t, err)
		return is
	}
	s, turn := liveSession(k), k.Agent.Hold(testkit.Prompt)
	run := s.Prompt("go on")
	require.True(t, busy())
	turn.Reached()

	turn.Release()
	run.RequireCompleted()
	// The run's end can be read from the store before the session hears of its commit. A command waits for that.
	s.Stop()
	require.False(t, busy())

	creating := k.Agent.Hold(testkit.NewSession)
	k.Go(s.Reset)
	creating.Reached()
	require.True(t, busy())
}

func TestASessionKeepsItsCopyOfAProfileThatChanges(t *testing.T) {
	var model atomic.Value
	model.Store("large")
	k := testkit.New(t, func(c *agentruntime.Config) {
		agents := c.Agents
		c.Reload = func(context.Context) (agentruntime.Config, error) {
			profile := agentruntime.Profile{Agent: testkit.AgentName, Model: model.Load().(string)}
			return agentruntime.Config{Agents: agents, Profiles: map[string]agentruntime.Profile{"review": profile}}, nil
		}
	})
	old := k.NewSession(agentruntime.SessionOptions{Profile: "review"})

	model.Store("tiny")

	require.NoError(t, old.Restart(k.Context()))
	require.Contains(t, old.Prompt("hello").RequireCompleted(), "model=large")
	require.Contains(t, settings(k.NewSession(agentruntime.SessionOptions{Profile: "review"})), "model=tiny")
}

func TestTheLaunchHookSeesTheSessionAndNoKeysAndMayRefuse(t *testing.T) {
	t.Setenv("HOSTS_API_KEY", "hunter2")
	var seen agentruntime.Launch
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Agents["real"] = agentruntime.Agent{Command: []string{"my-agent", "--acp"}, Env: map[string]string{"MY_FLAG": "1"}}
		c.Launch = func(_ context.Context, launch *agentruntime.Launch) error {
			seen = *launch
			return errors.New("the tenant is suspended")
		}
	})

	_, err := k.Runtime.NewSession(k.Context(), agentruntime.SessionOptions{Name: "fix-ci", Agent: "real", Labels: map[string]string{"tenant": "a"}})

	require.ErrorContains(t, failureOf(t, err, fault.LaunchFailed), "the tenant is suspended")
	require.Equal(t, "fix-ci", seen.SessionName)
	require.Equal(t, map[string]string{"tenant": "a"}, seen.Labels)
	require.Equal(t, []string{"my-agent", "--acp"}, seen.Command)
	require.Contains(t, seen.Env, "MY_FLAG=1")
	require.NotContains(t, seen.Env, "HOSTS_API_KEY=hunter2")
}

func TestCloseAnswersEveryCaller(t *testing.T) {
	k := testkit.New(t)
	resetting := liveSession(k)
	s, run, _ := busySession(k)
	creating := k.Agent.Hold(testkit.NewSession)
	waits := []func() error{k.Go(resetting.Reset)}
	for _, id := range []uint64{run.ID(), s.Prompt("queued").ID()} {
		waits = append(waits, k.Go(func(ctx context.Context) error { return dropResult(s.Run(id).Wait(ctx)) }))
	}
	creating.Reached()

	require.NoError(t, k.Runtime.Close(k.Context()))

	for _, wait := range waits {
		requireCode(t, wait(), fault.Closed)
	}
	require.Zero(t, k.Agent.Live())
}
