package cluster

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// remember is how long an answer is kept for a caller that has not heard it.
const remember = time.Minute

// callee is the actor through which other nodes reach this one. It carries out each request once, however often that arrives.
type callee struct {
	serve func(proto.Message) (proto.Message, error)
	start func(task func())
	now   func() time.Time

	// answers has nil for a request in progress.
	answers map[callID]*wire.Answer
	// kept has the finished requests, oldest first. forgotten has, for each caller, the highest number that was dropped from kept.
	kept      []finished
	forgotten map[string]uint64
}

type callID struct {
	caller string
	number uint64
}

type finished struct {
	id     callID
	answer *wire.Answer
	to     *actor.PID
	at     time.Time
}

func calleeProps(serve func(proto.Message) (proto.Message, error), start func(func()), now func() time.Time) *actor.Props {
	g := &callee{serve: serve, start: start, now: now, answers: map[callID]*wire.Answer{}, forgotten: map[string]uint64{}}
	// A callee that is restarted must still know what it has done.
	return actor.PropsFromProducer(func() actor.Actor { return g })
}

func (g *callee) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *wire.Call:
		g.forget()
		if answer := g.call(ctx, msg); answer != nil {
			ctx.Respond(answer)
		}
	case finished:
		msg.at = g.now()
		g.answers[msg.id], g.kept = msg.answer, append(g.kept, msg)
		ctx.Send(msg.to, msg.answer)
	}
}

// call returns nil if it starts the request, as most are done long before their caller asks again.
func (g *callee) call(ctx actor.Context, call *wire.Call) *wire.Answer {
	id := callID{call.GetCaller(), call.GetId()}
	switch answer, known := g.answers[id]; {
	case answer != nil:
		return answer
	case known:
	case id.number <= g.forgotten[id.caller]:
		return done(id, nil, inDoubt("the call reached its node too late"))
	case call.GetRequest() == nil:
		return &wire.Answer{Id: id.number, Round: call.GetRound()}
	default:
		g.answers[id] = nil
		serve, root, self, to := g.serve, ctx.ActorSystem().Root, ctx.Self(), ctx.Sender()
		g.start(func() { root.Send(self, finished{id: id, answer: carryOut(id, call.GetRequest(), serve), to: to}) })
		return nil
	}
	return &wire.Answer{Id: id.number, Progress: wire.Progress_PROGRESS_WORKING}
}

func (g *callee) forget() {
	for len(g.kept) > 0 && g.now().Sub(g.kept[0].at) > remember {
		id := g.kept[0].id
		delete(g.answers, id)
		g.kept[0] = finished{}
		g.kept, g.forgotten[id.caller] = g.kept[1:], max(g.forgotten[id.caller], id.number)
	}
}

func carryOut(id callID, packed *anypb.Any, serve func(proto.Message) (proto.Message, error)) (answer *wire.Answer) {
	defer func() {
		if reason := recover(); reason != nil {
			answer = done(id, nil, fault.New(fault.Internal, "panic: %v", reason))
		}
	}()
	request, err := packed.UnmarshalNew()
	if err != nil {
		return done(id, nil, fault.New(fault.Invalid, "the session's node does not know this request; upgrade it: %v", err))
	}
	response, err := serve(request)
	return done(id, response, err)
}

func done(id callID, response proto.Message, err error) *wire.Answer {
	answer := &wire.Answer{Id: id.number, Progress: wire.Progress_PROGRESS_DONE}
	if err == nil {
		answer.Response, err = anypb.New(response)
	}
	answer.Failure = fault.From(err, fault.Internal)
	return answer
}
