package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// browser is a host that can start an agent just to look at its record of conversations.
type browser interface {
	Browse(ctx context.Context, start deps.Start, look func(context.Context, driver.Adoptable) error) error
}

// browse starts the agent of a session that does not exist yet. Admission knows only sessions, so these have a bound of their own.
func (e *Engine) browse(ctx context.Context, planned *messages.SessionCreated, wanted *messages.WorkspaceOptions, caller mail.Caller,
	look func(context.Context, driver.Adoptable) error,
) error {
	host, able := e.deps.Host.(browser)
	if !able {
		return fault.New(fault.Invalid, "this host cannot adopt conversations")
	}
	open, cancel := e.whileOpen(ctx)
	defer cancel()
	stored, _ := e.browsing.LoadOrStore(planned.GetAgent(), semaphore.NewWeighted(int64(e.Limits.Starting)))
	starts := stored.(*semaphore.Weighted)
	err := starts.Acquire(open, 1)
	if err == nil {
		defer starts.Release(1)
		planned = proto.CloneOf(planned)
		planned.Name, planned.Workspace = cmp.Or(planned.GetName(), planned.GetId()), &messages.Workspace{Sandbox: wanted.GetSandbox()}
		start := deps.Start{Session: planned, Agent: planned.GetAgent(), Caller: caller, Credit: e.deps.Budget.NewLine()}
		defer start.Credit.Close()
		err = host.Browse(open, start, look)
	}
	switch {
	case err == nil:
		return nil
	case open.Err() != nil:
		return cmp.Or[error](ctx.Err(), fault.RuntimeClosed())
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.TimedOut, "%s did not show its conversations within %v; check that it starts and answers when run by itself",
			planned.GetAgent(), e.Limits.StartTimeout)
	case errors.Is(err, errors.ErrUnsupported):
		return fault.From(err, fault.Invalid)
	}
	return fault.From(err, fault.AgentError)
}

func (e *Engine) listConversations(ctx context.Context, r *messages.ListConversationsRequest) (proto.Message, error) {
	request := &messages.CreateSessionRequest{Agent: r.GetAgent(), Profile: r.GetProfile(), Cwd: r.GetCwd(), Labels: r.GetLabels(), Env: r.GetEnv()}
	planned, wanted, err := e.planSession(ctx, request)
	if err != nil {
		return nil, err
	}
	planned.Id = uuid.NewString()
	var all []*messages.Conversation
	if err := e.browse(ctx, planned, wanted, mail.CallerOf(request), func(ctx context.Context, agent driver.Adoptable) (err error) {
		all, err = agent.ListSessions(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	skip, err := adoption.Held(ctx, e.Store, r.GetCwd())
	if err != nil {
		return nil, e.StoreError(ctx, err, "")
	}
	response := &messages.ListConversationsResponse{}
	for _, found := range all {
		if id := found.GetId(); !skip[id] && id != "" && indexable("", id) == nil {
			skip[id] = true
			response.Conversations = append(response.Conversations, &messages.Conversation{Id: id, Title: state.Title(found.GetTitle()), UpdateTime: found.GetUpdateTime()})
		}
	}
	slices.SortStableFunc(response.Conversations, func(a, b *messages.Conversation) int {
		return b.GetUpdateTime().AsTime().Compare(a.GetUpdateTime().AsTime())
	})
	return response, nil
}

// readConversation returns the conversation that a new session is to adopt.
func (e *Engine) readConversation(ctx context.Context, request *messages.CreateSessionRequest, planned *messages.SessionCreated,
	wanted *messages.WorkspaceOptions,
) (*adoption.Conversation, error) {
	found, name := &adoption.Conversation{ID: request.GetAdopt()}, planned.GetAgent()
	if wanted.GetWorktree() {
		return nil, fault.New(fault.Invalid, "an adopted conversation goes on in its own folder, so it cannot have a worktree; adopt it without one")
	}
	if held, err := adoption.Held(ctx, e.Store, planned.GetCwd()); err != nil {
		return nil, e.StoreError(ctx, err, "")
	} else if held[found.ID] {
		return nil, adoption.Taken(found.ID)
	}
	err := e.browse(ctx, planned, wanted, mail.CallerOf(request), func(ctx context.Context, agent driver.Adoptable) (err error) {
		if found.History, err = agent.ReadSession(ctx, found.ID); errors.Is(err, fault.ResumeFailed) {
			return fault.New(fault.Invalid, "%s has no conversation %q to adopt in %s: %v", name, found.ID, planned.GetCwd(), err)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case !found.Spoken():
		return nil, fault.New(fault.Invalid, "%s shows no messages in the conversation %q, so there is nothing to adopt; create a new session", name, found.ID)
	case event.Size(found.History) > adoption.HistoryBytes:
		return nil, adoption.TooLong()
	}
	return found, nil
}
