package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// askEvery is how often a caller asks how its request is going, as a broken link can lose any message.
const askEvery = 200 * time.Millisecond

// caller sends requests to callees. Proto.Actor's own requests will not do: they have one fixed
// time-out, and cannot tell whether a request that timed out was ever delivered.
type caller struct {
	system *actor.ActorSystem
	inbox  *actor.PID
	last   atomic.Uint64
	// waiting maps the number of each call to its channel of answers.
	waiting sync.Map
	// heard maps the id of each callee to when it last answered.
	heard sync.Map
}

// unanswered is the error of a call that was given up.
type unanswered struct {
	// sent says that the request may have arrived.
	sent bool
	// gone says that the callee's lease has ended. Otherwise it was silent for too long.
	gone bool
}

func (unanswered) Error() string { return "the node did not answer" }

func newCaller(system *actor.ActorSystem) *caller {
	c := &caller{system: system}
	// The inbox's name includes the process's id, so that a node that restarts gets no answers to its old calls.
	c.inbox = system.Root.SpawnPrefix(actor.PropsFromFunc(c.receive), "caller/"+system.ID)
	return c
}

func (c *caller) receive(ctx actor.Context) {
	answer, ok := ctx.Message().(*wire.Answer)
	if !ok {
		return
	}
	waiter, _ := c.waiting.Load(answer.GetId())
	answers, _ := waiter.(chan *wire.Answer)
	select {
	case answers <- answer:
	default:
	}
}

// call sends the request only once the callee has answered, so a call to a node that is dead already is known to have had no effect.
// For a prompt, which is safe to repeat, an answer to another call a moment ago will do.
func (c *caller) call(ctx context.Context, callee *actor.PID, request proto.Message, silence time.Duration, gone func() bool) (proto.Message, error) {
	packed, err := anypb.New(request)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the request holds text that is not valid UTF-8: %v", err)
	}
	id, answers := c.last.Add(1), make(chan *wire.Answer, 8)
	c.waiting.Store(id, answers)
	defer c.waiting.Delete(id)

	var round uint32
	send := func(request *anypb.Any) {
		c.system.Root.RequestWithCustomSender(callee, &wire.Call{Caller: c.system.ID, Id: id, Round: round, Request: request}, c.inbox)
	}
	ticker := time.NewTicker(askEvery)
	defer ticker.Stop()
	if _, prompt := request.(*wire.FirstTry); prompt && c.justHeard(callee) {
		round++
		send(packed)
	} else {
		send(nil)
	}
	// Silence is counted in ticks, so that a pause of this process does not count against the other.
	for quiet, ended := time.Duration(0), false; ; {
		select {
		case answer := <-answers:
			quiet = 0
			c.heard.Store(callee.GetId(), time.Now())
			if answer.GetProgress() == wire.Progress_PROGRESS_DONE {
				return unpack(answer)
			}
			if answer.GetProgress() == wire.Progress_PROGRESS_UNSPECIFIED && answer.GetRound() == round {
				round++
				send(packed)
			}
		case <-ticker.C:
			// A node that is leaving still answers its calls, so wait one more tick for the answer.
			overdue := ended
			if quiet, ended = quiet+askEvery, gone(); overdue && quiet > askEvery || ended && round == 0 || quiet > silence {
				c.heard.Delete(callee.GetId())
				return nil, unanswered{sent: round > 0, gone: ended}
			}
			send(nil)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *caller) justHeard(callee *actor.PID) bool {
	at, ok := c.heard.Load(callee.GetId())
	return ok && time.Since(at.(time.Time)) < askEvery
}

func unpack(answer *wire.Answer) (proto.Message, error) {
	if answer.GetFailure() != nil {
		return nil, answer.GetFailure()
	}
	response, err := answer.GetResponse().UnmarshalNew()
	if err != nil {
		return nil, fault.New(fault.Internal, "the answer of the session's node cannot be read: %v", err)
	}
	return response, nil
}
