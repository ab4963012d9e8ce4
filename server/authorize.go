package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Call is what [Options.Authorize] is asked about. It is asked once before each call or stream.
// Then ListSessions, WatchSessions and Search ask about each session that they find, and leave out those that are refused.
// Import asks about the session that it is about to make, and Backup about every session.
// Watch and Wait ask again if their session is renamed or relabelled.
// A CreateSession or a Fork with a key asks about the session that it returns, as GetSession would.
type Call struct {
	// Procedure is the call's path, such as messagesconnect.RuntimeServicePromptProcedure.
	Procedure string
	// Header is the request's. The context is the request's too, with whatever a handler in front has added.
	Header http.Header
	// Request is the call's message, such as a [messages.PromptRequest], or the first of its stream.
	// The hook may change all of it but its session: to label a new session, say, or to narrow a list.
	Request proto.Message
	// Session is the session that the call is about, or nil if it names none or one that cannot be found.
	// Rely only on its id, name and labels, but for Import. The call then acts on this very session,
	// even if its name has passed to another.
	Session *messages.SessionInfo
	// Tenant is for the hook to set, to say who is calling. The keys of calls that make or delete a session
	// are then that tenant's own. Without it, a server that is not Local refuses such keys.
	Tenant string

	uses func(context.Context) (agentruntime.Uses, error)
}

// Uses returns the agents, profiles, MCP servers and checks that the request, as it is now, would let a session use.
// For Import they are known when the hook is asked about the session. For Fork this reads the source's log,
// so first check that it is the caller's.
func (c *Call) Uses(ctx context.Context) (agentruntime.Uses, error) {
	if c.uses == nil {
		return agentruntime.Uses{}, nil
	}
	return c.uses(ctx)
}

// authorize asks the hook about a session that the request did not name, such as one in a list.
func (s *service) authorize(ctx context.Context, call *Call) error {
	if s.options.Authorize == nil {
		return nil
	}
	info, ok := connect.CallInfoForHandlerContext(ctx)
	if !ok {
		return rpc.Error(fault.New(fault.Internal, "the call cannot be authorized, as its headers are lost"))
	}
	call.Procedure, call.Header = info.Spec().Procedure, info.RequestHeader()
	return s.ask(ctx, call)
}

func (s *service) ask(ctx context.Context, call *Call) error {
	if err := s.options.Authorize(ctx, call); err != nil {
		return rpc.Error(fault.From(err, fault.Forbidden))
	}
	return nil
}

// admit authorizes a request, and ties it to the session that the hook has seen.
func (s *service) admit(ctx context.Context, call *Call) error {
	request := call.Request
	// This is about what the caller sent. What the hook adds is the hook's own choice.
	if err := s.beyondHook(request); err != nil {
		return rpc.Error(err)
	}
	if _, ok := request.(*messages.BackupRequest); ok {
		return s.askAboutAll(ctx, *call)
	}
	name, named := sessionOf(request)
	if !named {
		call.uses = func(ctx context.Context) (agentruntime.Uses, error) { return s.rt.Uses(ctx, request) }
		return s.ask(ctx, call)
	}
	session, missing := s.find(ctx, name)
	call.Session = session
	// A missing session uses nothing, or a refusal of that would tell it from another tenant's.
	if missing == nil {
		call.uses = func(ctx context.Context) (agentruntime.Uses, error) {
			tied := proto.Clone(request)
			setSession(tied, session.GetId())
			return s.rt.Uses(ctx, tied)
		}
	}
	// The hook's answer comes first, so that a stranger does not learn which sessions exist.
	switch err := s.ask(ctx, call); {
	case notFound(err):
		return rpc.Error(fault.NoSession(name))
	case err != nil:
		return err
	case missing != nil:
		return rpc.Error(missing)
	}
	setSession(request, session.GetId())
	return nil
}

func sessionOf(request proto.Message) (name string, named bool) {
	r, ok := request.(interface{ GetSession() string })
	if !ok {
		return "", false
	}
	return r.GetSession(), true
}

func setSession(request proto.Message, session string) {
	message := request.ProtoReflect()
	message.Set(message.Descriptor().Fields().ByName("session"), protoreflect.ValueOfString(session))
}

// askAboutAll keeps a hook that looks only at sessions from giving one tenant the others'.
func (s *service) askAboutAll(ctx context.Context, call Call) error {
	if err := s.ask(ctx, new(call)); err != nil {
		return err
	}
	for session, err := range s.rt.List(ctx, nil) {
		if err != nil {
			return rpc.Error(err)
		}
		call.Session = session
		if err := s.ask(ctx, new(call)); hides(err) {
			return rpc.Error(fault.New(fault.Forbidden, "a backup holds sessions that this caller may not see; export each session instead"))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *service) find(ctx context.Context, name string) (*messages.SessionInfo, error) {
	session, err := s.rt.Session(ctx, name)
	if err != nil {
		return nil, err
	}
	// Asking for more would let a stranger wake the session, and keep a damaged one from being deleted.
	return &messages.SessionInfo{Id: session.ID(), Name: session.Name(), Labels: session.Labels()}, nil
}

// authorizer puts the hook before every procedure, so that none can forget it.
type authorizer struct{ *service }

func (a authorizer) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		call := &Call{Procedure: request.Spec().Procedure, Header: request.Header(), Request: request.Any().(proto.Message)}
		name, _ := sessionOf(call.Request)
		refusal := a.admit(ctx, call)
		if storeKey(call.Request) != nil {
			return a.keyed(ctx, call, name, refusal, func(ctx context.Context) (connect.AnyResponse, error) { return next(ctx, request) })
		}
		if refusal != nil {
			return nil, refusal
		}
		return next(ctx, request)
	}
}

func (a authorizer) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		call := &Call{Procedure: conn.Spec().Procedure, Header: conn.RequestHeader()}
		ctx = context.WithValue(ctx, admittedKey{}, call)
		return next(ctx, &admittedConn{StreamingHandlerConn: conn, admit: func(request proto.Message) error {
			call.Request = request
			if err := a.admit(ctx, call); err != nil {
				return err
			}
			return a.scopeKey(call)
		}})
	}
}

func (authorizer) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

// admittedKey finds a stream's Call in its context.
type admittedKey struct{}

// admittedConn is a stream whose first message must be admitted before its handler gets any.
type admittedConn struct {
	connect.StreamingHandlerConn
	admit   func(proto.Message) error
	asked   bool
	refusal error
}

func (c *admittedConn) Receive(request any) error {
	if err := c.StreamingHandlerConn.Receive(request); err != nil {
		return err
	}
	if !c.asked {
		c.asked, c.refusal = true, c.admit(request.(proto.Message))
	}
	return c.refusal
}
