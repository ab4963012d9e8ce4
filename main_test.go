package agentruntime_test

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	// chosen is how the agent's reply begins when the settings of chosenOptions are in force.
	chosen = "model=large mode=plan effort=high verbose=on"
	// defaults is how it begins when none are.
	defaults = "model=small mode=ask effort=low verbose=off"

	// longestBackOff covers each wait between two loads or two appends, and for a late catalog.
	longestBackOff = 2 * time.Second

	resumeFailed      = messages.TransferReason_TRANSFER_REASON_RESUME_FAILED
	deliveryUncertain = messages.TransferReason_TRANSFER_REASON_DELIVERY_UNCERTAIN
	contextExhausted  = messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED

	statusWaiting = messages.ExecutionStatus_EXECUTION_STATUS_WAITING
	statusReady   = messages.ExecutionStatus_EXECUTION_STATUS_READY
	statusStopped = messages.ExecutionStatus_EXECUTION_STATUS_STOPPED
	statusFailed  = messages.ExecutionStatus_EXECUTION_STATUS_FAILED
)

// restore is what puts chosenOptions in force.
var restore = []string{"Set model=large", "Set mode=plan", "Set effort=high", "Set verbose=on"}

func chosenOptions() agentruntime.SessionOptions {
	return agentruntime.SessionOptions{Model: "large", Mode: "plan", Options: map[string]string{"effort": "high", "verbose": "on"}}
}

// liveSession is Kit.SessionWithHistory with its agent still live, on native-1.
func liveSession(k *testkit.Kit) *testkit.Session { return afterOneTurn(k, chosenOptions()) }

func afterOneTurn(k *testkit.Kit, options agentruntime.SessionOptions) *testkit.Session {
	s := k.NewSession(options)
	s.Prompt("remember #apple").RequireCompleted()
	mark(k, s)
	return s
}

// busySession has a turn in progress, which the hold ends.
func busySession(k *testkit.Kit) (*testkit.Session, *testkit.Run, *testkit.Hold) {
	s := liveSession(k)
	turn := k.Agent.Hold(testkit.Prompt)
	run := s.Prompt("work on #pear")
	turn.Reached()
	return s, run, turn
}

func mark(k *testkit.Kit, s *testkit.Session) {
	s.Mark()
	k.Agent.Mark()
}

func withLimits(limits agentruntime.Limits) func(*agentruntime.Config) {
	return func(c *agentruntime.Config) { c.Limits = limits }
}

func noStoreRetry(c *agentruntime.Config) { c.Limits.StoreRetry = time.Nanosecond }

func withAgent(name string, agent driver.Provider) func(*agentruntime.Config) {
	return func(c *agentruntime.Config) { c.Agents[name] = agentruntime.Agent{Provider: agent} }
}

func withProfile(name string, profile agentruntime.Profile) func(*agentruntime.Config) {
	return func(c *agentruntime.Config) { c.Profiles[name] = profile }
}

func calls(agent *testkit.Agent, methods ...testkit.Method) []string {
	var names []string
	for _, call := range agent.Calls(methods...) {
		names = append(names, call.String())
	}
	return names
}

// prompts gives the text blocks of each prompt since the mark.
func prompts(agent *testkit.Agent) (all [][]string) {
	for _, call := range agent.Calls(testkit.Prompt) {
		all = append(all, call.Texts())
	}
	return all
}

func lastPrompt(t *testing.T, agent *testkit.Agent) []string {
	t.Helper()
	all := prompts(agent)
	require.NotEmpty(t, all, "the agent got no prompt")
	return all[len(all)-1]
}

// only returns the one event since the mark that matches.
func only(t *testing.T, s *testkit.Session, pattern proto.Message) *messages.Event {
	t.Helper()
	found := s.Stored(pattern)
	require.Len(t, found, 1, "events that match %T{%v}, among %v", pattern, pattern, s.Stored(&messages.Event{}))
	return found[0]
}

func handoffText(t *testing.T, s *testkit.Session) string {
	t.Helper()
	return only(t, s, &messages.HandoffRecorded{}).GetHandoffRecorded().GetText()
}

func requireNoMove(s *testkit.Session) {
	s.RequireNo(&messages.HandoffRecorded{}, &messages.TransferRecorded{})
}

func requireCode(t *testing.T, err error, code messages.FailureCode) {
	t.Helper()
	require.ErrorIs(t, failureOf(t, err, code), code)
}

func failureOf(t *testing.T, err error, code messages.FailureCode) *agentruntime.Error {
	t.Helper()
	var failure *agentruntime.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, code.String(), failure.GetCode().String(), "%v", err)
	return failure
}

// settings shows a session's stored settings in the form of the agent's reply.
func settings(s *testkit.Session) string {
	config := s.Info().GetConfig()
	words := []string{"model=" + config.GetModel(), "mode=" + config.GetMode()}
	for _, id := range slices.Sorted(maps.Keys(config.GetOptions())) {
		words = append(words, id+"="+config.GetOptions()[id])
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return strings.HasSuffix(w, "=") }), " ")
}

func fail(code messages.FailureCode, text string) testkit.Step {
	return testkit.Fail(&messages.Failure{Code: code, Message: text})
}

func failedWith(code messages.FailureCode) *messages.ExecutionFailed {
	return &messages.ExecutionFailed{Cause: &messages.Failure{Code: code}}
}

func withoutOption(id string) func(*messages.Catalog) {
	return func(c *messages.Catalog) {
		c.Options = slices.DeleteFunc(c.Options, func(o *messages.Option) bool { return o.GetId() == id })
	}
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func firstError[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

// userMessages gives the user's side of the transcript.
func userMessages(t *testing.T, s *testkit.Session) (texts []string) {
	t.Helper()
	for _, item := range collect(t, s.History(t.Context())) {
		if item.GetKind() == messages.HistoryKind_HISTORY_KIND_USER {
			texts = append(texts, item.GetText())
		}
	}
	return texts
}

func requireInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for rest := text; len(parts) > 0; parts = parts[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, parts[0])
		require.True(t, found, "%q is missing or out of order in:\n%s", parts[0], text)
	}
}

// promptAside prompts without waiting for the acknowledgement, whose commit the test may be holding.
func promptAside(s *testkit.Session, text string) <-chan *testkit.Run {
	run := make(chan *testkit.Run, 1)
	go func() {
		defer close(run)
		run <- s.Prompt(text)
	}()
	return run
}

// openStore returns an empty store, for a test to wrap.
func openStore(t *testing.T) *sqlite.Store {
	t.Helper()
	db, err := sqlite.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}
