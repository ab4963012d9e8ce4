package server

import (
	"cmp"
	"context"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// storeKey returns a request's key if it has one that belongs to the whole store, and not to a session.
func storeKey(request proto.Message) (key *string) {
	switch r := request.(type) {
	case *messages.CreateSessionRequest:
		key = &r.Key
	case *messages.ForkRequest:
		key = &r.Key
	case *messages.ImportRequest:
		key = &r.Key
	case *messages.DeleteSessionRequest:
		key = &r.Key
	}
	if key == nil || *key == "" {
		return nil
	}
	return key
}

// scopeKey makes such a key the tenant's own, so that it can neither return nor block another's session.
func (s *service) scopeKey(call *Call) error {
	switch key := storeKey(call.Request); {
	case key == nil:
	case call.Tenant != "":
		*key = fmt.Sprintf("%q/%s", call.Tenant, *key)
	case !s.options.Local:
		return rpc.Error(fault.New(fault.Forbidden, "this server does not take a key on a call that makes or deletes a session; "+
			"do without, or ask its operator to set Call.Tenant in Authorize"))
	}
	return nil
}

// keyed carries out a request that has such a key, after the hook has been asked. Its answer may be that of an earlier try.
// The name is the request's session as the caller wrote it.
func (a authorizer) keyed(ctx context.Context, call *Call, name string, refusal error, next func(context.Context) (connect.AnyResponse, error)) (connect.AnyResponse, error) {
	id, named := sessionOf(call.Request)
	if refusal != nil && (!named || !notFound(refusal)) {
		return nil, refusal
	}
	if err := a.scopeKey(call); err != nil {
		return nil, cmp.Or(refusal, err)
	}
	if named {
		// The session of an earlier try may be gone, and its name another's, so only the key can find it.
		setSession(call.Request, name)
		if response, err := next(engine.WithRepeatOnly(ctx)); !notFound(err) {
			return a.stillVisible(ctx, call, response, err)
		}
		if refusal != nil {
			return nil, refusal
		}
		setSession(call.Request, id)
	}
	response, err := next(ctx)
	return a.stillVisible(ctx, call, response, err)
}

// stillVisible holds back a session that the key made earlier, and that has since passed to another tenant.
func (a authorizer) stillVisible(ctx context.Context, call *Call, response connect.AnyResponse, err error) (connect.AnyResponse, error) {
	if err != nil {
		return nil, err
	}
	made, ok := response.Any().(interface{ GetSession() *messages.SessionInfo })
	if !ok {
		return response, nil
	}
	err = a.ask(ctx, &Call{
		Procedure: messagesconnect.RuntimeServiceGetSessionProcedure, Header: call.Header,
		Request: &messages.GetSessionRequest{Session: made.GetSession().GetId()}, Session: made.GetSession(),
	})
	if hides(err) {
		return nil, rpc.Error(fault.New(fault.NotFound, "the session that this key made is no longer this caller's; use another key to make a new one"))
	} else if err != nil {
		return nil, err
	}
	return response, nil
}

func notFound(err error) bool { return rpc.Failure(err).GetCode() == fault.NotFound }
