package engine

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/internal/core/verb"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Do carries out one of the API's requests. What can block, such as reading the
// configuration or the disk, is done here on the caller's goroutine.
func (e *Engine) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	request, err := e.Accept(request)
	if err != nil {
		return nil, err
	}
	if err := e.supports(request); err != nil {
		return nil, err
	}
	ctx = withCommand(ctx, request)
	var response proto.Message
	// The host's hooks run here too.
	err = e.deps.Try(func() (err error) {
		response, err = e.RouteOnce(ctx, request, e.route)
		return err
	})
	if err != nil {
		return nil, err
	}
	if got, want := proto.MessageName(response), verb.Of(request).Response; got != want {
		return nil, wrongAnswer(got, want)
	}
	return response, nil
}

// supports refuses a request that needs more of the store than it has.
func (e *Engine) supports(request proto.Message) error {
	set, _ := request.(*messages.SetRequest)
	if _, rename := request.(*messages.RenameRequest); rename || len(set.GetLabels())+len(set.GetRemoveLabels()) > 0 {
		if _, err := optional.Of[store.Indexer](e.Store); err != nil {
			return err
		}
	}
	create, _ := request.(*messages.CreateSessionRequest)
	if create.GetAdopt() == "" && (verb.Of(request).Place == verb.Store || mail.CommandOf(request) == nil) {
		return nil
	}
	_, err := optional.Of[store.Keeper](e.Store)
	return err
}

func (e *Engine) route(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch verb.Of(request).Place {
	case verb.Store:
		return e.Read(ctx, request)
	case verb.Cluster:
		return nil, fault.New(fault.Invalid, "this runtime is not a node of a cluster; start one with: runtime serve --store postgres://… --cluster HOST:PORT")
	case verb.Anywhere, verb.Here:
		if list, ok := request.(*messages.ListConversationsRequest); ok {
			return e.listConversations(ctx, list)
		}
		return e.create(ctx, request.(*messages.CreateSessionRequest))
	case verb.Owner:
		session := request.(interface{ GetSession() string }).GetSession()
		if firstTry(ctx, request) {
			return e.onSession(ctx, &messages.SessionInfo{Id: session}, request)
		}
		info, err := e.Find(ctx, session)
		if err != nil {
			return nil, err
		}
		return e.onSession(ctx, info, request)
	default:
		return nil, fault.NoRequest(request)
	}
}

// onSession hands a request to its session as it is, but for those that need the configuration or the disk first.
func (e *Engine) onSession(ctx context.Context, session *messages.SessionInfo, request proto.Message) (proto.Message, error) {
	id, caller := session.GetId(), mail.CallerOf(request)
	switch r := request.(type) {
	case *messages.PromptRequest:
		if content := r.GetContent(); len(content) == 1 && strings.TrimSpace(content[0].GetText()) == "/reload-skills" {
			reloaded, err := e.reloadSkills(ctx, id, caller)
			return &messages.PromptResponse{Reloaded: reloaded}, err
		}
		if options := r.GetOptions(); checked(options) {
			if err := e.deps.Checker.Known(ctx, options); err != nil && !e.prompted(ctx, id, r.GetKey()) {
				return nil, fault.From(err, fault.Invalid)
			}
		}
	case *messages.RenameRequest:
		if err := e.checkName(ctx, r.GetName(), id); err != nil {
			info, err := unlessDone[*messages.SessionInfo](ctx, e, id, r.GetKey(), err)
			return &messages.RenameResponse{Session: info}, err
		}
	case *messages.DeleteSessionRequest:
		return e.delete(ctx, session, r)
	case *messages.SwitchRequest:
		target, err := e.deps.Host.Resolve(ctx, r.GetAgent(), r.GetProfile())
		if err != nil {
			info, err := unlessDone[*messages.SessionInfo](ctx, e, id, r.GetKey(), err)
			return &messages.SwitchResponse{Session: info}, err
		}
		target.Explicit = r.GetConfig()
		info, err := call[*messages.SessionInfo](ctx, e, id, target, caller)
		return &messages.SwitchResponse{Session: info}, err
	case *messages.ForkRequest:
		return e.fork(ctx, session, r)
	case *messages.DiffRequest:
		return e.diff(ctx, id, r)
	case *messages.RewindRequest:
		return e.rewind(ctx, id, r)
	case *messages.ReloadSkillsRequest:
		return e.reloadSkills(ctx, id, caller)
	case *messages.ListSkillsRequest:
		source, err := e.Skills(ctx, id)
		if err != nil {
			return nil, err
		}
		found := source.Scan()
		return &messages.ListSkillsResponse{Skills: found.List(), Warnings: found.Warnings}, nil
	}
	return call[proto.Message](ctx, e, id, request, caller)
}

// unlessDone is for a command that is refused before its session sees it. If its key has been
// stored, that may be for what has changed since, and it gets the answer of a repeat instead.
func unlessDone[R any](ctx context.Context, e *Engine, id, key string, refusal error) (none R, _ error) {
	if key != "" {
		if response, err := call[R](ctx, e, id, mail.Repeat{}, mail.Caller{}); !errors.Is(err, fault.NothingPending) {
			return response, err
		}
	}
	return none, refusal
}

// prompted reports whether a key is known to have a run, so that a prompt with it starts none.
func (e *Engine) prompted(ctx context.Context, id, key string) bool {
	if key == "" {
		return false
	}
	run, err := e.Store.Keyed(ctx, id, key)
	return err == nil && run != 0
}

func (e *Engine) reloadSkills(ctx context.Context, id string, caller mail.Caller) (*messages.ReloadSkillsResponse, error) {
	source, err := e.skillsOf(ctx, id, caller)
	if err != nil {
		return nil, err
	}
	found := source.Scan()
	diff, err := call[*messages.SkillsDiff](ctx, e, id, mail.Reload{Skills: found.Briefs()}, caller)
	return proto.CloneOf(&messages.ReloadSkillsResponse{Added: diff.GetAdded(), Removed: diff.GetRemoved(), Warnings: found.Warnings}), err
}
