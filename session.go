package agentruntime

import (
	"context"
	"iter"
	"maps"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Session is a durable conversation with its settings. The value is only a handle, and needs no closing.
type Session struct {
	rt *Runtime
	id string
	// seen has the name and the labels as this handle last saw them.
	seen *atomic.Pointer[sighting]
}

// sighting is a session's name and labels as of one event.
type sighting struct {
	name   string
	labels map[string]string
	seq    uint64
}

// Change is an edit of a session's settings. Empty fields stay as they are.
type Change struct {
	Model   string
	Mode    string
	Options map[string]string
	// Unset names options to leave to the agent from now on.
	Unset       []string
	Permissions Policy
	// Allow and Deny add permission rules, and RemoveRules names patterns to take away.
	Allow, Deny, RemoveRules []string
	// Labels adds or changes labels, and RemoveLabels names the keys to take away.
	Labels       map[string]string
	RemoveLabels []string
	// These four are as in [SessionOptions]. A pointer to the zero value removes one.
	Instructions   *string
	BudgetTokens   *uint64
	BudgetCost     *float64
	RequestTimeout *time.Duration
}

// Target is where a session moves to: an agent or a profile, with any settings on top.
type Target struct {
	Agent   string
	Profile string
	// Model, Mode and Options win over the profile's, and over those of an earlier visit.
	Model   string
	Mode    string
	Options map[string]string
}

// Session returns the session with this id or name.
func (rt *Runtime) Session(ctx context.Context, idOrName string) (*Session, error) {
	return rt.handle(rt.core.Find(ctx, idOrName))
}

func (rt *Runtime) handle(info *messages.SessionInfo, err error) (*Session, error) {
	if err != nil {
		return nil, err
	}
	s := &Session{rt: rt, id: info.GetId(), seen: new(atomic.Pointer[sighting])}
	s.seen.Store(&sighting{})
	s.see(info)
	return s, nil
}

// see keeps the name and the labels of the newest info. Answers to two goroutines may cross.
func (s *Session) see(info *messages.SessionInfo) {
	if info == nil {
		return
	}
	next := &sighting{name: info.GetName(), labels: maps.Clone(info.GetLabels()), seq: info.GetLastSeq()}
	for {
		last := s.seen.Load()
		if last.seq > next.seq || s.seen.CompareAndSwap(last, next) {
			return
		}
	}
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Name returns the session's name, as of this handle's making or its last Info, Set or Rename.
func (s *Session) Name() string { return s.seen.Load().name }

// Labels returns a copy of the labels of that same moment.
func (s *Session) Labels() map[string]string { return maps.Clone(s.seen.Load().labels) }

// Rename gives the session a name that no other has. Its id stays, and every handle goes on working.
func (s *Session) Rename(ctx context.Context, name string) error {
	response, err := ask[*messages.RenameResponse](ctx, s.rt, &messages.RenameRequest{Session: s.id, Name: name})
	s.see(response.GetSession())
	return err
}

// Info returns the session's stored state, and what its live agent offers.
func (s *Session) Info(ctx context.Context) (*messages.SessionInfo, error) {
	response, err := ask[*messages.GetSessionResponse](ctx, s.rt, &messages.GetSessionRequest{Session: s.id})
	s.see(response.GetSession())
	return response.GetSession(), err
}

// Prompt queues a message, and returns once it is stored.
//
// A message that is just "/reload-skills" reloads them. Its run has id zero and no
// events, and its reply lists what changed.
func (s *Session) Prompt(ctx context.Context, inputs ...Input) (*Run, error) {
	request, err := promptRequest(s.id, inputs)
	if err != nil {
		return nil, err
	}
	response, err := ask[*messages.PromptResponse](ctx, s.rt, request)
	if err != nil {
		return nil, err
	}
	return &Run{session: s, id: response.GetRun(), accepted: true, reloaded: response.GetReloaded()}, nil
}

// Run returns a handle on an earlier run.
func (s *Session) Run(id uint64) *Run { return &Run{session: s, id: id} }

// Wait returns once the session has no run, with what [Run.Wait] gives for its last. If it has had none, the result is zero.
func (s *Session) Wait(ctx context.Context) (Result, error) {
	var last uint64
	for response, err := range s.rt.Wait(ctx, &messages.WaitRequest{Session: s.id}) {
		if err != nil {
			return Result{}, err
		}
		last = response.GetRun().GetId()
	}
	if last == 0 {
		return Result{}, nil
	}
	return s.Run(last).Wait(ctx)
}

// Steer interrupts the run in progress, and goes on with it in a new attempt that sends these blocks.
func (s *Session) Steer(ctx context.Context, blocks ...Input) error {
	request, err := promptRequest(s.id, blocks)
	if err != nil {
		return err
	}
	if request.GetKey() != "" || request.GetTimeout() != nil || request.GetOptions() != nil {
		return fault.New(fault.Invalid, "an option belongs to the run's prompt; steer takes content only, and a key from WithKey")
	}
	return s.do(ctx, &messages.SteerRequest{Session: s.id, Content: request.GetContent()})
}

// Stop ends whatever the session is doing, and returns once it has ended. Queued runs go on.
func (s *Session) Stop(ctx context.Context) error {
	return s.do(ctx, &messages.StopRequest{Session: s.id})
}

// StopAll is Stop, and cancels the queued runs too.
func (s *Session) StopAll(ctx context.Context) error {
	return s.do(ctx, &messages.StopRequest{Session: s.id, All: true})
}

// Set changes settings. A live agent must put them in force before they are stored; with
// none, they are checked at the next start. The model, the mode and the options cannot change while a run is in progress.
func (s *Session) Set(ctx context.Context, change Change) error {
	response, err := ask[*messages.SetResponse](ctx, s.rt, &messages.SetRequest{
		Session: s.id, Unset: change.Unset, Permissions: change.Permissions,
		Rules: &messages.PermissionRules{Allow: change.Allow, Deny: change.Deny}, RemoveRules: change.RemoveRules,
		Config: &messages.Settings{Model: change.Model, Mode: change.Mode, Options: change.Options},
		Labels: change.Labels, RemoveLabels: change.RemoveLabels, Instructions: change.Instructions,
		Budget: budgetOf(change.BudgetTokens, change.BudgetCost), RequestTimeout: durationOf(change.RequestTimeout),
	})
	s.see(response.GetSession())
	return err
}

// Reset gives an idle session a fresh context with the same settings. If it fails, it did not happen.
func (s *Session) Reset(ctx context.Context) error {
	return s.do(ctx, &messages.ResetRequest{Session: s.id})
}

// Restart is Reset in a new process.
func (s *Session) Restart(ctx context.Context) error {
	return s.do(ctx, &messages.ResetRequest{Session: s.id, Restart: true})
}

// Park ends an idle session's agent. The next prompt resumes it.
func (s *Session) Park(ctx context.Context) error {
	return s.do(ctx, &messages.ParkRequest{Session: s.id})
}

// ParkWhenIdle is Park, but returns at once from a busy session, which ends its agent before it starts
// another run. So that run's agent gets what the Launch hook gives then, such as a new secret.
func (s *Session) ParkWhenIdle(ctx context.Context) error {
	return s.do(ctx, &messages.ParkRequest{Session: s.id, WhenIdle: true})
}

// Switch moves an idle session's conversation to another agent. If it fails, the session stays where it was.
func (s *Session) Switch(ctx context.Context, to Target) error {
	return s.do(ctx, &messages.SwitchRequest{
		Session: s.id, Agent: to.Agent, Profile: to.Profile,
		Config: &messages.Settings{Model: to.Model, Mode: to.Mode, Options: to.Options},
	})
}

// Skills lists the skills that the session can use, as they are on disk now.
func (s *Session) Skills(ctx context.Context) (*messages.ListSkillsResponse, error) {
	return ask[*messages.ListSkillsResponse](ctx, s.rt, &messages.ListSkillsRequest{Session: s.id})
}

// ReloadSkills queues a note of the skills added and removed, for the next message.
// It sends the agent nothing, so the model's prompt cache stays valid.
func (s *Session) ReloadSkills(ctx context.Context) (*messages.ReloadSkillsResponse, error) {
	return ask[*messages.ReloadSkillsResponse](ctx, s.rt, &messages.ReloadSkillsRequest{Session: s.id})
}

// History gives the transcript, from before any reset too.
func (s *Session) History(ctx context.Context) iter.Seq2[*messages.HistoryItem, error] {
	return paged(func(token string) ([]*messages.HistoryItem, string, error) {
		page, err := ask[*messages.HistoryResponse](ctx, s.rt, &messages.HistoryRequest{Session: s.id, PageToken: token})
		return page.GetItems(), page.GetNextPageToken(), err
	})
}

// Events gives the stored events that come after a sequence number.
func (s *Session) Events(ctx context.Context, after uint64) iter.Seq2[*messages.Event, error] {
	return flatten(s.rt.Watch(ctx, &messages.WatchRequest{Session: s.id, After: after}))
}

// Follow is Events, and then gives each new event as it is stored. A slow reader loses
// nothing and slows nobody.
func (s *Session) Follow(ctx context.Context, after uint64) iter.Seq2[*messages.Event, error] {
	return flatten(s.rt.Watch(ctx, &messages.WatchRequest{Session: s.id, After: after, Follow: true}))
}

func (s *Session) do(ctx context.Context, request proto.Message) error {
	_, err := s.rt.Do(ctx, request)
	return err
}
