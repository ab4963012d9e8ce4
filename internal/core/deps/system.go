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
