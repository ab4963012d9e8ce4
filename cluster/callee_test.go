package cluster

import (
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// pair is a caller and a callee, with a link between them that a test controls.
type pair struct {
	*caller
	link, callee *actor.PID
	served       atomic.Int64
	mu           sync.Mutex
	carried      []*wire.Call
}

// newPair delivers each message, in either direction, as many times as copies says.
func newPair(t *testing.T, copies func(proto.Message) int, work time.Duration) *pair {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	p := &pair{caller: newCaller(system)}
	var tasks sync.WaitGroup
	t.Cleanup(tasks.Wait)
	p.callee = system.Root.Spawn(calleeProps(func(proto.Message) (proto.Message, error) {
		run := p.served.Add(1)
		<-time.After(work)
		return &messages.SteerResponse{Run: uint64(run)}, nil
	}, tasks.Go, time.Now))
	p.link = system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch msg := ctx.Message().(type) {
		case *wire.Call:
			p.mu.Lock()
			p.carried = append(p.carried, msg)
			p.mu.Unlock()
			for range copies(msg) {
				ctx.Request(p.callee, msg)
			}
		case *wire.Answer:
			for range copies(msg) {
				ctx.Send(p.inbox, msg)
			}
		}
	}))
	return p
}

func never() bool { return false }

func TestACommandTakesEffectOnceHoweverTheLinkLosesAndRepeatsIt(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			p := newPair(t, func(proto.Message) int { return random.IntN(3) }, time.Second)

			for want := range uint64(5) {
				response, err := p.call(t.Context(), p.link, &messages.SteerRequest{}, time.Minute, never)

				require.NoError(t, err, "seed %d", seed)
				require.Equal(t, want+1, response.(*messages.SteerResponse).GetRun(), "seed %d", seed)
			}
			require.EqualValues(t, 5, p.served.Load())
		})
	}
}

func TestACopyThatArrivesAfterItsAnswerIsForgottenIsNotCarriedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, func(proto.Message) int { return 1 }, 0)
		_, err := p.call(t.Context(), p.link, &messages.SteerRequest{}, time.Minute, never)
		require.NoError(t, err)
		<-time.After(2 * remember)
		late := p.carried[1]
		require.NotNil(t, late.GetRequest())

		answer, err := p.system.Root.RequestFuture(p.callee, late, time.Second).Result()

		require.NoError(t, err)
		require.ErrorIs(t, answer.(*wire.Answer).GetFailure(), fault.Unavailable)
		require.EqualValues(t, 1, p.served.Load())
	})
}

func TestACallThatIsGivenUpSaysWhetherItWasSent(t *testing.T) {
	dead := func(proto.Message) int { return 0 }
	diesAtTheRequest := func() func(proto.Message) int {
		alive := 1
		return func(message proto.Message) int {
			if call, ok := message.(*wire.Call); ok && call.GetRequest() != nil {
				alive = 0
			}
			return alive
		}
	}
	for want, copies := range map[unanswered]func(proto.Message) int{
		{}: dead, {gone: true}: dead, {sent: true}: diesAtTheRequest(), {sent: true, gone: true}: diesAtTheRequest(),
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newPair(t, copies, 0)

			_, err := p.call(t.Context(), p.link, &messages.SteerRequest{}, time.Minute, func() bool { return want.gone })

			require.Equal(t, want, err)
		})
	}
}

func TestASlowCommandIsWaitedForWhileItsNodeAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, func(proto.Message) int { return 1 }, 30*time.Second)

		_, err := p.call(t.Context(), p.link, &messages.SteerRequest{}, time.Second, never)

		require.NoError(t, err)
	})
}

func TestAPromptToANodeThatHasJustAnsweredTakesTwoMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var carried atomic.Int64
		p := newPair(t, func(proto.Message) int { carried.Add(1); return 1 }, 0)
		cost := func() int64 {
			_, err := p.call(t.Context(), p.link, &wire.FirstTry{}, time.Minute, never)
			require.NoError(t, err)
			return carried.Swap(0)
		}

		require.EqualValues(t, 4, cost())
		require.EqualValues(t, 2, cost())
		time.Sleep(askEvery)
		require.EqualValues(t, 4, cost())
	})
}
