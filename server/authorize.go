package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Call is what [Options.Authorize] is asked about. It is asked once before each call or stream.
// Then ListSessions asks about each session that it finds, and leaves out those that are refused.
// Import asks about the session that it is about to make, and Backup about every session.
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
}

// authorize asks the hook about a session that the request did not name, such as one in a list.
func (s *service) authorize(ctx context.Context, request proto.Message, session *messages.SessionInfo) error {
	if s.options.Authorize == nil {
		return nil
	}
	info, ok := connect.CallInfoForHandlerContext(ctx)
	if !ok {
		return rpc.Error(fault.New(fault.Internal, "the call cannot be authorized, as its headers are lost"))
	}
	return s.ask(ctx, &Call{Procedure: info.Spec().Procedure, Header: info.RequestHeader(), Request: request, Session: session})
}

func (s *service) ask(ctx context.Context, call *Call) error {
	if err := s.options.Authorize(ctx, call); err != nil {
		return rpc.Error(fault.From(err, fault.Forbidden))
	}
	return nil
}

// admit authorizes a request, and ties it to the session that the hook has seen.
func (s *service) admit(ctx context.Context, procedure string, header http.Header, request proto.Message) error {
	// This is about what the caller sent. What the hook adds is the hook's own choice.
	if err := s.beyondHook(request); err != nil {
		return rpc.Error(err)
	}
	call := &Call{Procedure: procedure, Header: header, Request: request}
	if _, ok := request.(*messages.BackupRequest); ok {
		return s.askAboutAll(ctx, *call)
	}
	named, ok := request.(interface{ GetSession() string })
	if !ok {
		return s.ask(ctx, call)
	}
	name := named.GetSession()
	session, missing := s.find(ctx, name)
	call.Session = session
	// The hook's answer comes first, so that a stranger does not learn which sessions exist.
	switch err := s.ask(ctx, call); {
	case rpc.Failure(err).GetCode() == fault.NotFound:
		return rpc.Error(fault.NoSession(name))
	case err != nil:
		return err
	case missing != nil:
		return rpc.Error(missing)
	}
	message := request.ProtoReflect()
	message.Set(message.Descriptor().Fields().ByName("session"), protoreflect.ValueOfString(session.GetId()))
	return nil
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
		if err := a.admit(ctx, request.Spec().Procedure, request.Header(), request.Any().(proto.Message)); err != nil {
			return nil, err
		}
		return next(ctx, request)
	}
}

func (a authorizer) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return next(ctx, &admittedConn{StreamingHandlerConn: conn, admit: func(request proto.Message) error {
			return a.admit(ctx, conn.Spec().Procedure, conn.RequestHeader(), request)
		}})
	}
}

func (authorizer) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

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
