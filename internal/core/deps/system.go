package deps

import (
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// NewSystem returns an actor system that leaves no goroutine behind. It logs nothing, since
// its log lines may hold a message, and so a prompt.
func NewSystem() *actor.ActorSystem {
	return actor.NewActorSystem(
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
		// A dead letter starts a goroutine that lives for this long.
		actor.WithDeadLetterThrottleInterval(time.Millisecond),
	)
}

// Escalate is a session's strategy. A panic in a run or a provider is the session's own,
// so that there is one way back from any: the session is rebuilt from its log.
type Escalate struct{}

// HandleFailure implements [actor.SupervisorStrategy].
func (Escalate) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, _ *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	parent.EscalateFailure(reason, nil)
}
