package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/storage/pg"
	"github.com/agentruntime/agentruntime/messages"
)

func TestOnlyWhatCannotTakeEffectTwiceIsSentAgain(t *testing.T) {
	left, lost, missing := notServed("a", "has left"), inDoubt("a was lost"), fault.NoSession("s")
	for name, c := range map[string]struct {
		request proto.Message
		errs    []error
		want    error
	}{
		"a reset that had no effect": {&messages.ResetRequest{}, []error{left, left, nil}, nil},
		"a reset in doubt":           {&messages.ResetRequest{}, []error{left, lost}, fault.Unavailable},
		"a stop of whatever runs":    {&messages.StopRequest{}, []error{lost}, fault.Unavailable},
		"a stop of one run":          {&messages.StopRequest{Run: 7}, []error{lost, nil}, nil},
		"a stop of the queue too":    {&messages.StopRequest{Run: 7, All: true}, []error{lost}, fault.Unavailable},
		"a prompt in doubt":          {&messages.PromptRequest{Key: "k"}, []error{lost, left, nil}, nil},
		"a rename with a key":        {&messages.RenameRequest{Key: "k"}, []error{lost, nil}, nil},
		"a rename with none":         {&messages.RenameRequest{}, []error{lost}, fault.Unavailable},
		"a creation with a key":      {&messages.CreateSessionRequest{Key: "k"}, []error{lost, left, nil}, nil},
		"a delete that got through":  {&messages.DeleteSessionRequest{}, []error{lost, missing}, nil},
		"a delete of nothing":        {&messages.DeleteSessionRequest{}, []error{left, missing}, fault.NotFound},
		"an owner out of reach":      {&messages.PromptRequest{Key: "k"}, []error{final{lost}}, fault.Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries := 0
				_, err := (&member{}).insist(t.Context(), c.request, func() (proto.Message, error) {
					tries++
					return nil, c.errs[tries-1]
				})

				require.ErrorIs(t, err, c.want)
				require.Len(t, c.errs, tries)
			})
		})
	}
}

func TestACallWaitsLongerThanALeaseAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := &member{options: Options{Lease: time.Minute}}, time.Now()

		_, err := m.insist(t.Context(), &messages.ResetRequest{}, func() (proto.Message, error) { return nil, notServed("a", "is draining") })

		require.ErrorIs(t, err, fault.Unavailable)
		require.ErrorContains(t, err, "node a is draining")
		require.Greater(t, time.Since(began), time.Minute)
	})
}

func TestAParentFollowsItsChildThroughFailoversThatAreHoursApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		moves := 0

		_, err := (&member{}).insist(t.Context(), &state.TendRequest{}, func() (proto.Message, error) {
			if time.Sleep(time.Hour); moves == 3 {
				return &state.TendResponse{}, nil
			}
			moves++
			return nil, inDoubt("a was lost")
		})

		require.NoError(t, err)
	})
}

func TestABurstIsSpreadAndASilentNodeIsAskedLast(t *testing.T) {
	var p placer
	loads, placed := map[string]pg.Load{"a": {Unfinished: 4}, "b": {Sessions: 9}}, map[string]int{}
	p.suspect("dead", time.Hour)

	for range 11 {
		chosen, _ := p.pick(&[]pg.Node{{ID: "dead"}, {ID: "a"}, {ID: "b"}, {ID: "c"}}, loads)
		placed[chosen.ID]++
	}

	require.Equal(t, map[string]int{"a": 1, "b": 5, "c": 5}, placed)
}

func TestWithNoHostTheErrorNamesWhatEachNodeLacks(t *testing.T) {
	noAgent, noFolder := refusal{"b", fault.New(fault.Invalid, "no agent")}, refusal{"a", fault.New(fault.Invalid, "no folder")}
	old := &wire.Adopt{Session: "s"}

	require.EqualError(t, noHost(old, []refusal{noAgent, noFolder}), "no node can host the session:\na: no folder\nb: no agent")
	require.ErrorIs(t, noHost(old, []refusal{noAgent}), fault.LaunchFailed)
	require.ErrorIs(t, noHost(&wire.Adopt{}, []refusal{noAgent, noAgent}), fault.Invalid)
	require.ErrorIs(t, noHost(old, []refusal{noAgent, {"c", notServed("c", "does not answer")}}), fault.Closed)
}

func TestACallersEnvironmentStaysOnItsMachine(t *testing.T) {
	request := &messages.PromptRequest{Session: "s", Env: []string{"KEY=secret"}, CallerServers: &messages.CallerServers{}}

	require.True(t, proto.Equal(&messages.PromptRequest{Session: "s"}, withoutCaller(request)))
	require.True(t, proto.Equal(&wire.FirstTry{Prompt: &messages.PromptRequest{Session: "s"}}, withoutCaller(&wire.FirstTry{Prompt: request})))
	require.NotEmpty(t, request.GetEnv())
}

func TestBadOptionsAreRefusedWithTheirCause(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"not HOST:PORT":    func(o *Options) { o.Address = "127.0.0.1" },
		"from 1 to 65535":  func(o *Options) { o.Listen = "127.0.0.1:0" },
		"postgres:// URL":  func(o *Options) { o.Database = "" },
		"cannot reach":     func(o *Options) { o.Address = "0.0.0.0:7400" },
		"too short":        func(o *Options) { o.Lease = time.Millisecond },
		"needs mutual TLS": func(o *Options) { o.Listen = ":7400" },
		"beyond loopback":  func(o *Options) { o.Address = "node.invalid:7400" },
	} {
		options := Options{Database: "postgres://", Address: "[::1]:7400", Listen: "localhost:7400", Lease: time.Second}
		require.NoError(t, options.check())
		change(&options)
		require.ErrorContains(t, options.check(), want)
	}
}
