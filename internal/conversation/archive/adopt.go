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
	// Note, if it is set, sees each event of the export as it will be stored.
	Note func(*messages.Event)
}

// Import is a new session that has been checked, and is ready to be stored.
type Import struct {
	Info *messages.SessionInfo
	// Command is set if the import has a key.
	Command *messages.CommandDone
	// Checkpoint is the state at the end of its log.
	Checkpoint []byte
	// Pages and then Ending are that log. The pages can be read until the export's [Log] is closed.
	Pages  Pages
	Ending []*messages.Event
}

// Import checks a log, a page at a time, and returns the session that it makes.
func (a Adoption) Import(ctx context.Context, log *Log) (*Import, error) {
	created, err := a.creation(ctx, log)
	if err != nil {
		return nil, err
	}
	c := newChecker(log.rewound)
	pages := log.pages(func(e *messages.Event) {
		switch p := e.GetPayload().(type) {
		case *messages.Event_SessionCreated:
			p.SessionCreated = created
		case *messages.Event_AgentSwitched:
			p.AgentSwitched.Delegates = nil
		case *messages.Event_Rewound:
			p.Rewound = cmp.Or(c.rewinds.proven[e.GetSeq()], p.Rewound)
		}
	})
	for page, err := range pages {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = c.add(page)
		}
		for i := 0; i < len(page) && err == nil; i++ {
			err = a.admit(page[i])
		}
		if err != nil {
			return nil, err
		}
	}
	// A child is whole from its first event, even if its agent never started. The fold has not seen its parent.
	if !c.folded.GetEstablished() && log.first.GetSessionCreated().GetParent() == nil {
		return nil, fault.New(fault.Invalid, "the session was exported before its creation had finished; export it again")
	}
	source := log.first.GetSessionCreated().GetId()
	ending := slices.Concat(settle(c.folded), restate(c.folded.GetCreated(), created), event.List(&messages.SessionImported{Source: source}))
	for i, e := range ending {
		e.Seq, e.Time = c.folded.GetSeq()+uint64(1+i), timestamppb.New(a.Now)
	}
	folded, err := with(c.folded, ending)
	if err != nil {
		return nil, err
	}
	// A checkpoint is only a short cut, so one that cannot be made is left out.
	checkpoint, _ := proto.Marshal(folded)
	return &Import{Info: folded.Info(), Command: a.Command, Checkpoint: checkpoint, Pages: pages, Ending: ending}, nil
}

// creation returns the payload of the new session's first event, with the name and the labels that it is to have.
func (a Adoption) creation(ctx context.Context, log *Log) (*messages.SessionCreated, error) {
	if log.first == nil {
		return nil, damaged("it has no events")
	}
	if err := new(order).check(log.first); err != nil {
		return nil, err
	}
	created := proto.CloneOf(log.first.GetSessionCreated())
	created.Id, created.Name, created.Cwd = a.ID, cmp.Or(a.Name, log.name, a.ID), cmp.Or(a.Cwd, created.GetCwd())
	if a.Cwd != "" {
		// They were chosen to go with the folder that is replaced.
		created.AdditionalDirectories = nil
	}
	created.Labels = map[string]string{}
	maps.Copy(created.Labels, log.labels)
	maps.Copy(created.Labels, a.Labels)
	// A file cannot be believed about its parent, or the profiles that its agent may put to work. The fold drops its children.
	created.Parent, created.Delegates, created.Command = nil, nil, a.Command
	if err := a.Validate(&messages.CreateSessionRequest{
		Name: created.GetName(), Cwd: created.GetCwd(), Labels: created.GetLabels(), Agent: created.GetAgent(), Profile: created.GetProfile(),
		Config: created.GetSnapshot().GetConfig(), Permissions: created.GetPermissions(), McpServers: created.GetMcpServers(),
		Rules: created.GetRules(), Questions: created.GetQuestions(), AdditionalDirectories: created.GetAdditionalDirectories(),
		Instructions: created.GetInstructions(), Budget: created.GetBudget(), RequestTimeout: created.GetRequestTimeout(),
	}); err != nil {
		return nil, err
	}
	return created, a.relocate(ctx, created)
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

// admit refuses an event that no request and no agent could have caused.
func (a Adoption) admit(e *messages.Event) error {
	// A prompt's text is stored twice, and each invalid byte of an agent's line becomes three.
	largest := max(2*a.Limits.PromptBytes, 3*a.Limits.LineBytes) + 4<<20
	if size := proto.Size(e); size > largest {
		return fault.New(fault.Limit, "event %d of the export has %d bytes, more than a prompt or an agent's line may; raise those limits", e.GetSeq(), size)
	}
	if r := request(e); r != nil {
		if failure := fault.From(a.Validate(r), fault.Invalid); failure != nil {
			return fault.Reword(failure, "event %d of the export is refused: %s", e.GetSeq(), failure.GetMessage())
		}
	}
	if a.Note != nil {
		a.Note(e)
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
