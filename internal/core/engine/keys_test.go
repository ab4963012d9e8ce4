package engine_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/testkit"
)

var all = &messages.ListSessionsRequest{}

func creation(t *testing.T, name string) *messages.CreateSessionRequest {
	return &messages.CreateSessionRequest{Name: name, Agent: testkit.AgentName, Cwd: t.TempDir(), Key: "make"}
}

func create(t *testing.T, k *testkit.Kit, request proto.Message) string {
	t.Helper()
	response, err := k.Runtime.Do(k.Context(), request)
	require.NoError(t, err)
	return response.(interface{ GetSession() *messages.SessionInfo }).GetSession().GetId()
}

func aside(k *testkit.Kit, request proto.Message) (wait func() error) {
	rt := k.Runtime
	return k.Go(func(ctx context.Context) error {
		_, err := rt.Do(ctx, request)
		return err
	})
}

func TestRepeatsAtTheSameTimeMakeOneSessionAndDeleteItOnce(t *testing.T) {
	k := newKit(t)
	named(k, "source", nil)
	for _, c := range []struct {
		request  proto.Message
		sessions int
	}{
		{creation(t, ""), 2},
		{&messages.ForkRequest{Session: "source", Key: "fork"}, 3},
		{&messages.DeleteSessionRequest{Session: "source", Key: "delete"}, 2},
	} {
		var waits []func() error
		for range 8 {
			waits = append(waits, aside(k, c.request))
		}
		for _, wait := range waits {
			require.NoError(t, wait())
		}
		require.Len(t, names(t, k, all), c.sessions)
	}
	require.Len(t, k.Agent.Calls(testkit.NewSession), 2)
}

func TestADeleteThatIsOvertakenOnItsWayGetsTheOtherTrysAnswer(t *testing.T) {
	k := newKit(t)
	named(k, "s", nil)
	node := &engine.Reader{Life: k.Context(), Store: k.Store}
	overtaken := func(ctx context.Context, request proto.Message) (proto.Message, error) {
		_, _ = k.Runtime.Do(ctx, request)
		return node.Find(ctx, "s")
	}

	response, err := node.RouteOnce(k.Context(), &messages.DeleteSessionRequest{Session: "s", Key: "delete"}, overtaken)

	require.NoError(t, err)
	require.IsType(t, &messages.DeleteSessionResponse{}, response)
	_, err = node.RouteOnce(k.Context(), &messages.DeleteSessionRequest{Session: "s", Key: "another"}, overtaken)
	require.ErrorIs(t, err, fault.NotFound)
}

func TestARepeatedCreationGivesItsSessionWhateverHasHappenedSince(t *testing.T) {
	k := newKit(t)
	request, fork := creation(t, "s"), &messages.ForkRequest{Session: "s", Name: "copy", Key: "fork"}
	id, copied := create(t, k, request), create(t, k, fork)
	require.ErrorIs(t, refusal(k, creation(t, "another")), fault.Conflict)
	require.ErrorIs(t, refusal(k, &messages.ForkRequest{Session: "copy", Name: "copy", Key: "fork"}), fault.Conflict)
	require.ErrorIs(t, refusal(k, &messages.DeleteSessionRequest{Session: "s", Key: "make"}), fault.Conflict)

	do[*messages.RenameResponse](t, k, &messages.RenameRequest{Session: "s", Name: "t"})
	k.Crash()
	require.Equal(t, id, create(t, k, request))
	require.Equal(t, copied, create(t, k, &messages.ForkRequest{Session: "t", Name: "copy", Key: "fork"}))

	remove(t, k, "t")
	require.Equal(t, copied, create(t, k, fork))
	require.ErrorContains(t, refusal(k, request), "has been deleted")
	require.Equal(t, []string{"copy"}, names(t, k, all))
}

func TestACreationThatFailedOrWasCutShortCanBeRepeated(t *testing.T) {
	k := newKit(t)
	request := creation(t, "s")
	for range 5 {
		k.Agent.Next(testkit.NewSession, testkit.Fail(fault.New(fault.LoginNeeded, "log in")))
		require.ErrorIs(t, refusal(k, request), fault.LoginNeeded)
	}
	for _, before := range []proto.Message{&messages.SessionCreated{}, &messages.ExecutionStarted{}, &messages.ExecutionReady{}} {
		commit := k.Store.Hold(before)
		cut := aside(k, request)
		commit.Reached()
		k.Crash()
		require.Error(t, cut())
	}
	id := create(t, k, request)
	require.Equal(t, id, create(t, k, request))
	require.Equal(t, []string{"s"}, names(t, k, all))
}

func TestACreationGoesOnWhenItsCallerLeavesAndARepeatWaitsForIt(t *testing.T) {
	k := newKit(t)
	request, starting := creation(t, ""), k.Agent.Hold(testkit.NewSession)
	ctx, cancel := context.WithCancel(k.Context())
	left := k.Go(func(context.Context) error {
		_, err := k.Runtime.Do(ctx, request)
		return err
	})
	starting.Reached()
	cancel()
	require.ErrorIs(t, left(), context.Canceled)
	again := aside(k, request)
	starting.Release()
	require.NoError(t, again())
	require.Len(t, names(t, k, &messages.ListSessionsRequest{State: messages.SessionState_SESSION_STATE_READY}), 1)
	require.Len(t, k.Agent.Calls(testkit.NewSession), 1)
}

// forgetful cannot record an outcome, as if the host died just before.
type forgetful struct {
	*sqlite.Store
	healed atomic.Bool
}

func (f *forgetful) Pin(ctx context.Context, key, value string) (string, error) {
	if strings.HasPrefix(key, "outcome:") && value != "" && !f.healed.Load() {
		return "", errors.New("the disk is full")
	}
	return f.Store.Pin(ctx, key, value)
}

func TestATryWhoseOutcomeWasNotRecordedStillTakesEffectOnce(t *testing.T) {
	db := &forgetful{Store: openDB(t)}
	k := newKit(t, func(c *agentruntime.Config) { c.Store = db })
	named(k, "doomed", nil)
	request, deletion := creation(t, ""), &messages.DeleteSessionRequest{Session: "doomed", Purge: true, Key: "delete"}
	require.ErrorIs(t, refusal(k, request), fault.Store)
	require.ErrorIs(t, refusal(k, deletion), fault.Store)
	db.healed.Store(true)
	k.Crash()
	require.Equal(t, []string{create(t, k, request)}, names(t, k, all))
	require.Contains(t, do[*messages.DeleteSessionResponse](t, k, deletion).GetNotPurged()[0], "not known to have ended")
}

func TestARepeatedDeleteNeverHitsALaterSessionOfThatName(t *testing.T) {
	k := newKit(t)
	request := &messages.DeleteSessionRequest{Session: "s", Key: "delete"}
	require.ErrorIs(t, refusal(k, request), fault.NotFound)
	first := named(k, "s", nil)
	_, err := k.Runtime.Do(engine.WithRepeatOnly(k.Context()), request)
	require.ErrorIs(t, err, fault.NotFound)
	require.NoError(t, refusal(k, request))

	later := named(k, "s", nil)
	require.NoError(t, refusal(k, request))
	_, err = k.Runtime.Do(engine.WithRepeatOnly(k.Context()), &messages.DeleteSessionRequest{Session: first.ID(), Key: "delete"})
	require.NoError(t, err)
	require.ErrorIs(t, refusal(k, &messages.DeleteSessionRequest{Session: later.ID(), Key: "delete"}), fault.Conflict)
	require.Equal(t, []string{"s"}, names(t, k, all))
}

func TestARepeatedImportMakesOneSession(t *testing.T) {
	k := newKit(t)
	var file bytes.Buffer
	require.NoError(t, named(k, "s", nil).Export(k.Context(), &file))
	load := func(ctx context.Context, name string) error {
		_, err := k.Runtime.Import(agentruntime.WithKey(ctx, "import"), bytes.NewReader(file.Bytes()), agentruntime.ImportOptions{Name: name})
		return err
	}
	var waits []func() error
	for range 8 {
		waits = append(waits, k.Go(func(ctx context.Context) error { return load(ctx, "copy") }))
	}
	for _, wait := range waits {
		require.NoError(t, wait())
	}
	do[*messages.RenameResponse](t, k, &messages.RenameRequest{Session: "copy", Name: "renamed"})
	require.NoError(t, load(k.Context(), "copy"))
	require.ErrorIs(t, load(k.Context(), "another"), fault.Conflict)
	require.Equal(t, []string{"renamed", "s"}, names(t, k, all))
}
