package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/core/verb"
	"github.com/agentruntime/agentruntime/messages"
)

// failoverSlack is how long beyond a lease a call waits for the next owner.
const failoverSlack = 3 * time.Second

// Do serves a request from the database if it can, and otherwise takes it to the session's owner.
func (m *member) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	request, err := m.Accept(request)
	if err != nil {
		return nil, err
	}
	if !m.enter() {
		return nil, fault.RuntimeClosed()
	}
	defer m.calls.Done()
	call, cancel := either(ctx, m.Life)
	defer cancel()
	response, err := m.RouteOnce(call, request, m.route)
	if err != nil && ctx.Err() == nil && m.Life.Err() != nil {
		err = inDoubt("node " + m.options.Address + " closed before the answer came")
	}
	return response, err
}

func (m *member) route(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch verb.Of(request).Place {
	case verb.Store:
		return m.Read(ctx, request)
	case verb.Cluster:
		return m.listNodes(ctx)
	case verb.Anywhere:
		return m.insist(ctx, request, func() (proto.Message, error) { return m.create(ctx, request.(*messages.CreateSessionRequest)) })
	case verb.Here:
		if l := m.held.Load(); l != nil && m.leaving.Err() == nil {
			return l.serve(ctx, request)
		}
		return nil, notServed(m.options.Address, "is draining or has no lease")
	case verb.Owner:
		return m.toSession(ctx, request)
	default:
		return nil, fault.NoRequest(request)
	}
}

// toSession makes a request safe to repeat, if its verb can be, and takes it to its session's owner.
func (m *member) toSession(ctx context.Context, request proto.Message) (proto.Message, error) {
	first := request
	if r, ok := request.(*messages.PromptRequest); ok && r.GetKey() == "" {
		// The key is in the log, so the next owner knows whether the last one stored the prompt.
		r.Key, first = rand.Text(), &wire.FirstTry{Prompt: r}
	}
	session := request.(interface{ GetSession() string }).GetSession()
	var owner *actor.PID
	// Between two tries the name may pass to another session, where the key would be new.
	if keyed, ok := request.(interface{ GetKey() string }); verb.Of(request).Pin || ok && keyed.GetKey() != "" {
		info, err := m.Find(ctx, session)
		if err != nil {
			return nil, err
		}
		session, owner = info.GetId(), m.roster.callee(info.GetNode())
		message := request.ProtoReflect()
		message.Set(message.Descriptor().Fields().ByName("session"), protoreflect.ValueOfString(session))
	}
	return m.insist(ctx, request, func() (proto.Message, error) {
		if callee := owner; callee != nil {
			owner = nil
			return m.forward(ctx, callee, first)
		}
		return m.toOwner(ctx, session, request)
	})
}

// Import has this node's actors store a log, and then let the session go to whichever node can host it.
func (m *member) Import(ctx context.Context, in *archive.Import) error {
	_, err := m.insist(ctx, &messages.ImportRequest{}, func() (proto.Message, error) {
		l := m.held.Load()
		if l == nil {
			return nil, notServed(m.options.Address, "has no lease")
		}
		l.visitors.Store(in.Info.GetId(), true)
		return nil, l.local.Import(ctx, in)
	})
	return err
}

// final marks a failure that is not worth another try, whatever its code.
type final struct{ *messages.Failure }

// insist waits out a failover. It repeats a call that had no effect, and one that may have had
// an effect if the call is safe to repeat.
func (m *member) insist(ctx context.Context, request proto.Message, try func() (proto.Message, error)) (proto.Message, error) {
	var doubted bool
	var deadline time.Time
	// A parent waits for its child through any number of failovers.
	_, endless := request.(*state.TendRequest)
	response, err := retry(ctx, 5*time.Millisecond, func() (proto.Message, error) {
		response, err := try()
		if stuck, ok := errors.AsType[final](err); ok {
			return nil, backoff.Permanent(stuck.Failure)
		}
		if _, deleting := request.(*messages.DeleteSessionRequest); deleting && doubted && errors.Is(err, fault.NotFound) {
			return &messages.DeleteSessionResponse{}, nil
		}
		if doubted = doubted || errors.Is(err, fault.Unavailable); !fault.Moved(err) || doubted && !verb.Of(request).Repeat {
			return response, backoff.Permanent(err)
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(m.options.Lease + failoverSlack)
		}
		if !endless && time.Now().After(deadline) {
			return nil, backoff.Permanent(fault.New(fault.Unavailable, "no node took the call in time: %v; list the nodes, and try again", err))
		}
		return nil, err
	})
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		// Callers get the context's own error, and not its cause.
		return nil, ctx.Err()
	}
	return response, err
}

func (m *member) create(ctx context.Context, request *messages.CreateSessionRequest) (proto.Message, error) {
	callee, settled, err := m.place(ctx, &wire.Adopt{Agent: request.GetAgent(), Profile: request.GetProfile(), Cwd: request.GetCwd(), Workspace: request.GetWorkspace()})
	if err != nil {
		return nil, err
	}
	defer settled()
	return m.forward(ctx, callee, request)
}

func (m *member) toOwner(ctx context.Context, session string, request proto.Message) (proto.Message, error) {
	if callee := m.network.owner(session); callee != nil {
		return m.forward(ctx, callee, request)
	}
	info, err := m.Find(ctx, session)
	if err != nil {
		return nil, err
	}
	if info.GetNode() != "" {
		return nil, notServed(info.GetNode(), "has only just taken the session")
	}
	callee, err := m.rehome(ctx, info)
	if err == nil {
		return m.forward(ctx, callee, request)
	}
	if l := m.held.Load(); l != nil && verb.Of(request).Agentless && errors.Is(err, fault.LaunchFailed) {
		return l.visit(info.GetId(), request)
	}
	return nil, err
}

func (m *member) forward(ctx context.Context, callee *actor.PID, request proto.Message) (proto.Message, error) {
	response, err := m.send(ctx, callee, request, m.options.Lease+failoverSlack)
	lost, ok := errors.AsType[unanswered](err)
	switch name := callee.GetAddress(); {
	case !ok:
		return response, err
	case lost.gone && lost.sent:
		return nil, inDoubt("node " + name + " was lost before it answered")
	case lost.gone:
		return nil, notServed(name, "has left")
	case lost.sent:
		return nil, final{inDoubt("node " + name + " stopped answering")}
	default:
		return nil, final{fault.New(fault.Unavailable,
			"node %s has the session, and cannot be reached from node %s; call it directly, or mend the network between them", name, m.options.Address)}
	}
}

func (m *member) send(ctx context.Context, callee *actor.PID, request proto.Message, silence time.Duration) (proto.Message, error) {
	if l := m.held.Load(); l != nil && l.callee.Equal(callee) {
		return l.serve(ctx, request)
	}
	if !loopback(callee.GetAddress()) {
		request = withoutCaller(request)
	}
	live := time.Now()
	return m.network.caller.call(ctx, callee, request, silence, func() bool { return m.roster.gone(callee, live) })
}

// withoutCaller leaves out the caller's environment and MCP servers, whose paths and keys are this machine's.
func withoutCaller(request proto.Message) proto.Message {
	if first, ok := request.(*wire.FirstTry); ok {
		return &wire.FirstTry{Prompt: withoutCaller(first.GetPrompt()).(*messages.PromptRequest)}
	}
	message := proto.Clone(request).ProtoReflect()
	for _, name := range []protoreflect.Name{"env", "caller_servers"} {
		if field := message.Descriptor().Fields().ByName(name); field != nil {
			message.Clear(field)
		}
	}
	return message.Interface()
}

func inDoubt(why string) *messages.Failure {
	return fault.New(fault.Unavailable, "%s, so the command may or may not have taken effect; look at the session before you repeat it", why)
}
