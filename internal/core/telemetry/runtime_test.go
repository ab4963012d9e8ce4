package telemetry_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/telemetry"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func open(t *testing.T) (*testkit.Kit, *telemetry.Host) {
	host := telemetry.NewHost()
	return testkit.New(t, func(c *agentruntime.Config) {
		c.Metrics, c.TracerProvider, c.Logger = host.Registry, host.Provider, host.Logger
	}), host
}

func TestRunsAreCountedAndTracedByStatus(t *testing.T) {
	k, host := open(t)
	s := k.NewSession(agentruntime.SessionOptions{Model: "large"})
	k.Agent.Next(testkit.Prompt, testkit.EndTurn(driver.Turn{StopReason: "end_turn", Tokens: &messages.TokenCounts{Input: 12, Output: 3}}))
	s.Prompt("one").RequireCompleted()
	k.Agent.Next(testkit.Prompt, testkit.Fail(errors.New("no")))
	s.Prompt("two").RequireFailed(fault.AgentError)
	turn := k.Agent.Hold(testkit.Prompt)
	running, queued := s.Prompt("three"), s.Prompt("four")
	turn.Reached()
	require.NoError(t, s.StopAll(k.Context()))
	running.RequireInterrupted()
	queued.RequireCancelled()

	metrics, runs := host.Metrics(t), host.Ended("agentruntime.run")
	require.Len(t, runs, 4)
	for i, status := range []string{"completed", "failed", "cancelled", "interrupted"} {
		assert.Equal(t, 1, metrics["runs_total "+status], status)
		assert.Equal(t, status, telemetry.Attribute(runs[i], "agentruntime.run.status"))
		assert.Equal(t, status == "failed", runs[i].Status().Code == codes.Error, status)
		assert.Contains(t, host.Log(), "status="+status)
	}
	assert.Equal(t, "large", telemetry.Attribute(runs[0], "gen_ai.request.model"))
	assert.Equal(t, int64(12), telemetry.Attribute(runs[0], "gen_ai.usage.input_tokens"))
	assert.Len(t, host.Ended("agentruntime.attempt"), 3)
	assert.EqualValues(t, s.Info().GetLastSeq(), metrics["events_total"])
	assert.Positive(t, metrics["commit_duration_seconds"])
}

func TestEachAttemptIsAChildOfItsRun(t *testing.T) {
	k, host := open(t)
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.Prompt, testkit.Fail(fault.ContextExhausted))
	s.Prompt("go on").RequireCompleted()

	run, attempts := host.Ended("agentruntime.run")[1], host.Ended("agentruntime.attempt")[1:]
	require.Len(t, attempts, 2)
	for i, attempt := range attempts {
		assert.Equal(t, run.SpanContext(), attempt.Parent())
		assert.Equal(t, int64(i+1), telemetry.Attribute(attempt, "agentruntime.attempt"))
	}
	assert.Equal(t, "context_exhausted", attempts[0].Status().Description)
	assert.Equal(t, codes.Unset, run.Status().Code)
	assert.Equal(t, 1, host.Metrics(t)["transfers_total context_exhausted"])
}

func TestRestoreFailuresAreCountedAndOtherDeathsAreNot(t *testing.T) {
	k, host := open(t)
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.Prompt, testkit.Die("killed"))
	s.Prompt("one").RequireFailed(fault.AgentExited)
	assert.Zero(t, host.Metrics(t)["restore_failures_total"])

	_, err := k.Runtime.NewSession(k.Context(), agentruntime.SessionOptions{Agent: testkit.AgentName, Mode: "unheard-of"})
	require.ErrorIs(t, err, agentruntime.ErrSettingRefused)
	assert.Equal(t, 1, host.Metrics(t)["restore_failures_total"])
	assert.Contains(t, host.Log(), "cause=setting_refused setting=mode")

	k.Agent.Next(testkit.Set, testkit.Die("killed"))
	require.Error(t, s.Reset(k.Context()))
	assert.Equal(t, 2, host.Metrics(t)["restore_failures_total"])
}

func TestCopiedRunsAreNotCountedAgain(t *testing.T) {
	k, host := open(t)
	fork, err := k.SessionWithHistory().Fork(k.Context(), "copy", 0)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, fork.Export(k.Context(), &file))
	_, err = k.Runtime.Import(k.Context(), &file, agentruntime.ImportOptions{Name: "imported"})
	require.NoError(t, err)
	assert.Equal(t, 1, host.Metrics(t)["runs_total completed"])

	k.Probe(fork).Prompt("go on").RequireCompleted()
	assert.Equal(t, 2, host.Metrics(t)["runs_total completed"])
	assert.Equal(t, 1, host.Metrics(t)["transfers_total fork"])
	assert.Len(t, host.Spans.Started(), 4)
}

func TestGaugesFollowSessionsAndAgentsUntilClose(t *testing.T) {
	host := telemetry.NewHost()
	rt, err := agentruntime.Open(t.Context(), agentruntime.Config{
		Dir: t.TempDir(), Metrics: host.Registry, Agents: map[string]agentruntime.Agent{"a": {Provider: testkit.NewAgent(t)}},
	})
	require.NoError(t, err)
	var sessions [3]*agentruntime.Session
	for i := range sessions {
		sessions[i], err = rt.NewSession(t.Context(), agentruntime.SessionOptions{Agent: "a", Cwd: t.TempDir()})
		require.NoError(t, err)
	}
	require.NoError(t, errors.Join(sessions[0].Park(t.Context()), sessions[1].Delete(t.Context())))

	assert.Equal(t, 2, host.Metrics(t)["sessions"])
	assert.Equal(t, 1, host.Metrics(t)["live_processes"])
	require.NoError(t, rt.Close(t.Context()))
	assert.Empty(t, host.Metrics(t))
}

func TestNoWordsOfUserOrAgentLeave(t *testing.T) {
	k, host := open(t)
	s := k.NewSession(agentruntime.SessionOptions{Permissions: agentruntime.PolicyAllow, Labels: map[string]string{"tenant": "SECRET"}})
	k.Agent.Next(testkit.Prompt, testkit.Say("SECRET"), testkit.Ask("execute", "SECRET"), testkit.CallTool("SECRET", "SECRET"))
	s.Prompt("SECRET", agentruntime.Key("SECRET")).RequireCompleted()
	k.Agent.Next(testkit.Prompt, testkit.Die("SECRET"))
	s.Prompt("SECRET").RequireFailed(fault.AgentExited)
	k.Agent.Next(testkit.LoadSession, testkit.Fail(fault.New(fault.ResumeFailed, "SECRET")))
	k.Agent.Next(testkit.Prompt, testkit.EndTurn(driver.Turn{StopReason: "SECRET"}))
	s.Prompt("SECRET").RequireCompleted()
	require.NoError(t, s.Delete(k.Context()))

	for _, line := range []string{"session created", "execution ready", "execution failed", "transfer recorded", "run ended", "session deleted"} {
		assert.Contains(t, host.Log(), line)
	}
	var told strings.Builder
	fmt.Fprint(&told, host.Log(), host.Metrics(t))
	for _, span := range host.Spans.Ended() {
		fmt.Fprint(&told, span.Name(), span.Attributes(), span.Events(), span.Status())
	}
	assert.Contains(t, told.String(), "gen_ai.agent.name")
	assert.NotContains(t, told.String(), "SECRET")
}
