package engine

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

type sessionRequest interface {
	proto.Message
	GetSession() string
}

// callerRequest is a request that may start an agent.
type callerRequest interface {
	GetEnv() []string
	GetCallerServers() *messages.CallerServers
}

// Do carries out one of the API's requests. What can block, such as reading the
// configuration or the disk, is done here on the caller's goroutine.
func (e *Engine) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	request, err := e.Accept(request)
	if err != nil {
		return nil, err
	}
	var response proto.Message
	// The host's hooks run here too.
	err = e.deps.Try(func() (err error) {
		response, err = e.route(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

func (e *Engine) route(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch r := request.(type) {
	case *messages.CreateSessionRequest:
		return e.create(ctx, r)
	case *messages.ListSessionsRequest:
		return e.List(ctx, r)
	case *messages.HistoryRequest:
		return e.History(ctx, r)
	case *messages.ListNodesRequest:
		return nil, fault.New(fault.Invalid, "this runtime is not a node of a cluster; start one with: runtime serve --store postgres://… --cluster HOST:PORT")
	case sessionRequest:
		info, err := e.Find(ctx, r.GetSession())
		if err != nil {
			return nil, err
		}
		e.remember(info.GetId(), r)
		return e.onSession(ctx, info, r)
	}
	return nil, fault.NoRequest(request)
}

func (e *Engine) remember(id string, request proto.Message) {
	if r, ok := request.(callerRequest); ok {
		e.deps.Host.Remember(id, r.GetEnv(), r.GetCallerServers())
	}
}

func (e *Engine) onSession(ctx context.Context, session *messages.SessionInfo, request proto.Message) (proto.Message, error) {
	id := session.GetId()
	switch r := request.(type) {
	case *messages.PromptRequest:
		if content := r.GetContent(); len(content) == 1 && strings.TrimSpace(content[0].GetText()) == "/reload-skills" {
			reloaded, err := e.reloadSkills(ctx, session)
			return &messages.PromptResponse{Reloaded: reloaded}, err
		}
		run, err := call[uint64](ctx, e, id, r)
		return &messages.PromptResponse{Run: run}, err
	case *messages.SteerRequest:
		run, err := call[uint64](ctx, e, id, r)
		return &messages.SteerResponse{Run: run}, err
	case *messages.PermitRequest:
		answered, err := call[uint64](ctx, e, id, r)
		return &messages.PermitResponse{Request: answered}, err
	case *messages.StopRequest:
		_, err := call[any](ctx, e, id, r)
		return &messages.StopResponse{}, err
	case *messages.ParkRequest:
		_, err := call[any](ctx, e, id, r)
		return &messages.ParkResponse{}, err
	case *messages.DeleteSessionRequest:
		_, err := call[any](ctx, e, id, r)
		return &messages.DeleteSessionResponse{}, err

	case *messages.GetSessionRequest:
		info, err := call[*messages.SessionInfo](ctx, e, id, r)
		return &messages.GetSessionResponse{Session: info}, err
	case *messages.SetRequest:
		info, err := call[*messages.SessionInfo](ctx, e, id, r)
		return &messages.SetResponse{Session: info}, err
	case *messages.ResetRequest:
		info, err := call[*messages.SessionInfo](ctx, e, id, r)
		return &messages.ResetResponse{Session: info}, err
	case *messages.SwitchRequest:
		info, err := e.switchAgent(ctx, id, r)
		return &messages.SwitchResponse{Session: info}, err
	case *messages.ForkRequest:
		info, err := e.fork(ctx, id, r)
		return &messages.ForkResponse{Session: info}, err

	case *messages.ReloadSkillsRequest:
		return e.reloadSkills(ctx, session)
	case *messages.ListSkillsRequest:
		found, err := e.scan(ctx, id, session.GetCwd())
		if err != nil {
			return nil, err
		}
		return &messages.ListSkillsResponse{Skills: found.List(), Warnings: found.Warnings}, nil
	}
	return nil, fault.NoRequest(request)
}

func (e *Engine) switchAgent(ctx context.Context, id string, request *messages.SwitchRequest) (*messages.SessionInfo, error) {
	target, err := e.deps.Host.Resolve(ctx, request.GetAgent(), request.GetProfile())
	if err != nil {
		return nil, err
	}
	target.Explicit = request.GetConfig()
	return call[*messages.SessionInfo](ctx, e, id, target)
}

func (e *Engine) scan(ctx context.Context, id, cwd string) (*skills.Found, error) {
	source, err := e.skillsIn(ctx, id, cwd)
	if err != nil {
		return nil, err
	}
	return source.Scan(), nil
}

func (e *Engine) reloadSkills(ctx context.Context, session *messages.SessionInfo) (*messages.ReloadSkillsResponse, error) {
	found, err := e.scan(ctx, session.GetId(), session.GetCwd())
	if err != nil {
		return nil, err
	}
	diff, err := call[*messages.SkillsDiff](ctx, e, session.GetId(), mail.Reload{Skills: found.Briefs()})
	return proto.CloneOf(&messages.ReloadSkillsResponse{Added: diff.GetAdded(), Removed: diff.GetRemoved(), Warnings: found.Warnings}), err
}
