package archive

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Adoption says what an export becomes.
type Adoption struct {
	ID string
	// Name and Cwd replace the export's, unless they are empty. Labels win over its labels.
	Name, Cwd string
	Labels    map[string]string
	// Command is set if the import has a key.
	Command *messages.CommandDone
	Now     time.Time
	Limits  limits.Limits
	// Validate is the runtime's check of a request. An import may hold nothing that a request could not.
	Validate func(proto.Message) error
	// Relocate returns a fresh workspace like the session's, on its folder.
	Relocate func(context.Context, *messages.SessionCreated) (*messages.Workspace, error)
}

// Batch checks a log, which it takes over, and returns the one commit that makes a session of it.
// Being one commit, an import is stored whole or not at all, whenever the host dies.
func (a Adoption) Batch(ctx context.Context, log []*messages.Event) (store.Batch, error) {
	var source string
	if len(log) > 0 && log[0].GetSessionCreated() != nil {
		source = log[0].GetSessionCreated().GetId()
		a.rename(log)
		disown(log, a.Command)
	}
	folded, err := fold(ctx, log)
	if err == nil {
		err = a.validate(log)
	}
	if err == nil {
		err = a.relocate(ctx, log[0].GetSessionCreated())
	}
	if err != nil {
		return store.Batch{}, err
	}
	created := log[0].GetSessionCreated()
	folded.Created.Workspace = created.GetWorkspace()
	ending := slices.Concat(settle(folded), restate(folded.GetCreated(), created), event.List(&messages.SessionImported{Source: source}))
	for i, e := range ending {
		e.Seq, e.Time = uint64(len(log)+1+i), timestamppb.New(a.Now)
	}
	if folded, err = with(folded, ending); err != nil {
		return store.Batch{}, err
	}
	return store.Batch{Session: a.ID, Epoch: 1, Events: slices.Concat(log, ending), Info: folded.Info()}, nil
}

// rename gives the log's first event the name and the labels that the new session is to have.
func (a Adoption) rename(log []*messages.Event) {
	created := log[0].GetSessionCreated()
	for _, e := range log {
		if created.Name = cmp.Or(e.GetSessionRenamed().GetName(), created.GetName()); e.GetLabelsChanged() != nil {
			created.Labels = maps.Clone(e.GetLabelsChanged().GetLabels())
		}
	}
	created.Id, created.Name, created.Cwd = a.ID, cmp.Or(a.Name, created.GetName(), a.ID), cmp.Or(a.Cwd, created.GetCwd())
	if a.Cwd != "" {
		// They were chosen to go with the folder that is replaced.
		created.AdditionalDirectories = nil
	}
	if created.Labels == nil {
		created.Labels = map[string]string{}
	}
	maps.Copy(created.Labels, a.Labels)
}

// restate returns the events that make that name and those labels win over the log's later changes.
func restate(last, wanted *messages.SessionCreated) (events []*messages.Event) {
	if last.GetName() != wanted.GetName() {
		events = event.List(&messages.SessionRenamed{Name: wanted.GetName()})
	}
	if !maps.Equal(last.GetLabels(), wanted.GetLabels()) {
		events = append(events, event.List(&messages.LabelsChanged{Labels: wanted.GetLabels()})...)
	}
	return events
}

// disown drops what a file cannot be believed about: its parent, and the profiles that its agent may put to work.
// The fold drops its children.
func disown(log []*messages.Event, command *messages.CommandDone) {
	created := log[0].GetSessionCreated()
	created.Parent, created.Delegates, created.Command = nil, nil, command
	for _, e := range log {
		if switched := e.GetAgentSwitched(); switched != nil {
			switched.Delegates = nil
		}
	}
}

func (a Adoption) validate(log []*messages.Event) error {
	created := log[0].GetSessionCreated()
	if err := a.Validate(&messages.CreateSessionRequest{
		Name: created.GetName(), Cwd: created.GetCwd(), Labels: created.GetLabels(), Agent: created.GetAgent(), Profile: created.GetProfile(),
		Config: created.GetSnapshot().GetConfig(), Permissions: created.GetPermissions(), McpServers: created.GetMcpServers(),
		Rules: created.GetRules(), Questions: created.GetQuestions(), AdditionalDirectories: created.GetAdditionalDirectories(),
		Instructions: created.GetInstructions(), Budget: created.GetBudget(), RequestTimeout: created.GetRequestTimeout(),
	}); err != nil {
		return err
	}
	// A prompt's text is stored twice, and each invalid byte of an agent's line becomes three.
	largest := max(2*a.Limits.PromptBytes, 3*a.Limits.LineBytes) + 4<<20
	for _, e := range log {
		if size := proto.Size(e); size > largest {
			return fault.New(fault.Limit, "event %d of the export has %d bytes, more than a prompt or an agent's line may; raise those limits", e.GetSeq(), size)
		}
		if r := request(e); r != nil {
			if failure := fault.From(a.Validate(r), fault.Invalid); failure != nil {
				return fault.Reword(failure, "event %d of the export is refused: %s", e.GetSeq(), failure.GetMessage())
			}
		}
	}
	return nil
}

// settle ends all that was open at the export. That work is the source's, and must not be done twice.
func settle(s *state.State) (events []*messages.Event) {
	cause := fault.New(fault.Stopped, "the session was exported before this run had ended, and an import runs nothing")
	run := s.GetRun()
	add := func(run uint64, attempt uint32, payload proto.Message) {
		events = append(events, event.In(run, attempt, event.List(payload))...)
	}
	for _, answer := range s.AllCancellations() {
		add(run.GetId(), run.GetAttempt(), answer)
	}
	if s.Live() {
		add(0, 0, &messages.ExecutionStopped{Reason: "the session was imported"})
	}
	if run.GetOpen() {
		add(run.GetId(), run.GetAttempt(), &messages.AttemptEnded{Cause: cause, Unsent: run.GetDelivery() == nil})
	}
	if run != nil {
		add(run.GetId(), 0, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_INTERRUPTED, Cause: cause})
	}
	for _, queued := range s.GetQueue() {
		add(queued.GetId(), 0, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_CANCELLED, Cause: cause})
	}
	return events
}
