package session

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// A parent's log says which children are at work, and what is wanted of each. The parent keeps one call
// open with each, which is safe to repeat, and stores what comes back. So a crash on either side, or a
// move to another node, only delays: nothing is pushed that could be lost, or arrive twice.

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// family is a parent's side of that. It is nil until the session has a child to look after.
type family struct {
	ties map[string]*tie
	// relays are the answers that are on their way to children, by the calls that carry them.
	relays map[*mail.Call]relay
	// stops are answered once the children of the run that they ended have ended, or when patience is over.
	stops    []*mail.Call
	patience deps.Timer
}

// tie is the connection with one child.
type tie struct {
	// call is the one whose answer counts.
	call *mail.Call
	seen *state.TendResponse
	// missing says that the child was not found, and deleted that it is gone with its parent.
	missing, deleted bool
	pause            time.Duration
	retry            deps.Timer
}

// callChild is the effect that sends a call. Its answer comes as a message.
type callChild struct{ call *mail.Call }

type outOfPatience struct{}

func newFamily() *family { return &family{ties: map[string]*tie{}, relays: map[*mail.Call]relay{}} }

func (f *family) stopTimers() {
	if f == nil {
		return
	}
	f.patience.Stop()
	for _, t := range f.ties {
		t.retry.Stop()
	}
}

func (f *family) tie(child string) *tie {
	if f.ties[child] == nil {
		f.ties[child] = &tie{}
	}
	return f.ties[child]
}

func (t *tie) send(child string, request any, caller mail.Caller) effect {
	t.retry.Stop()
	t.call = &mail.Call{Session: child, Request: request, Caller: caller}
	return callChild{t.call}
}

func (t *tie) request() any {
	if t.call == nil {
		return nil
	}
	return t.call.Request
}

// tend returns the calls that bring the children into line with the log.
func (f *family) tend(now *state.State, caller mail.Caller) (then effects) {
	for _, child := range now.Working() {
		id, t := child.GetInfo().GetId(), f.tie(child.GetInfo().GetId())
		want := &state.TendRequest{Session: id, Seen: t.seen, Stop: child.GetCancelled() || !now.Owes(child), Permissions: now.GetPermissions(), Rules: now.GetRules()}
		open, tending := t.request().(*state.TendRequest)
		switch {
		case t.missing && (want.GetStop() || child.GetIntent() == nil):
			cause := fault.New(fault.Stopped, "it was deleted, or was stopped before it began")
			return append(then, endChild(now, &messages.ChildEnded{Id: id, Status: messages.RunStatus_RUN_STATUS_CANCELLED, Cause: cause})...)
		case t.missing:
			task := &messages.UserMessage{Text: child.GetIntent().GetTask()}
			t.missing, caller.Servers = false, nil
			then = append(then, t.send(id, &mail.Create{Created: proto.CloneOf(child.GetIntent().GetSession()), Task: task}, caller))
		case t.call == nil && !t.retry.Running(), tending && !proto.Equal(open, want):
			then = append(then, t.send(id, want, mail.Caller{}))
		}
	}
	if len(f.stops) > 0 && !stopping(now) {
		for _, call := range f.stops {
			then = append(then, answer{call, &messages.StopResponse{}})
		}
		f.stops = nil
		f.patience.Stop()
	}
	return then
}

// stopping reports whether children of a run that has ended are still at work.
func stopping(now *state.State) bool {
	return slices.ContainsFunc(now.Working(), func(c *state.Child) bool { return !now.Owes(c) })
}

func (f *family) holdStops(d *deps.Deps, self *actor.PID, stops []*mail.Call) {
	if f.stops = append(f.stops, stops...); len(stops) > 0 {
		// Each generation may have to wait for an agent that ignores the stop, and then for its end.
		f.patience.Set(d, self, time.Duration(4*d.Limits.Depth)*d.Limits.StopTimeout, outOfPatience{})
	}
}

func (f *family) refuseStops() (then effects) {
	for _, call := range f.stops {
		then = append(then, refuse{call, fault.New(fault.Unavailable, "the run has ended, but a child cannot be reached; it is stopped as soon as it can be")})
	}
	f.stops = nil
	return then
}

// deleteAll returns the calls that delete the children, and reports whether all are gone.
func (f *family) deleteAll(now *state.State) (then effects, gone bool) {
	gone = true
	for _, child := range now.GetChildren() {
		id, t := child.GetInfo().GetId(), f.tie(child.GetInfo().GetId())
		switch gone = gone && t.deleted; t.request().(type) {
		case *mail.Create, *messages.DeleteSessionRequest:
		default:
			if !t.deleted {
				then = append(then, t.send(id, &messages.DeleteSessionRequest{Session: id}, mail.Caller{}))
			}
		}
	}
	return then, gone
}

// answered takes a child's answer.
func (s *session) answered(msg *mail.Answer) effects {
	f, now, failure := s.family, s.log.state, msg.Failure
	if msg.Call == s.parent.farewell {
		return s.parent.leaveTaken(&s.departure, failure)
	}
	if relayed, ok := f.relays[msg.Call]; ok {
		delete(f.relays, msg.Call)
		return relayed.end(&s.log, f.tie(msg.Call.Session), msg)
	}
	t, child := f.tie(msg.Call.Session), now.Child(msg.Call.Session)
	if t.call != msg.Call {
		return nil
	}
	request := t.request()
	t.call = nil
	_, creating := request.(*mail.Create)
	switch _, deleting := request.(*messages.DeleteSessionRequest); {
	case deleting && failure != nil && failure.GetCode() != fault.NotFound:
		return s.departure.refuseDeletes(fault.Reword(failure, "delete failed: the child %q was not deleted: %s", child.GetInfo().GetName(), failure.GetMessage()))
	case deleting:
		t.deleted = true
	case failure.GetCode() == fault.NotFound && !creating:
		t.missing = true
	case failure != nil:
		t.pause = min(max(firstRetry, 2*t.pause), lastRetry)
		t.retry.Set(s.deps, s.ctx.Self(), t.pause, tick{})
	case creating:
		return effects{commit{inRunOf(child, &messages.ChildProgressed{Id: msg.Call.Session})}}
	case child.GetInfo().GetWorking():
		t.seen, t.pause = msg.Response.(*state.TendResponse), 0
		return f.hear(&s.log, child, t.seen)
	}
	return nil
}

// hear stores what is new in a child's report.
func (f *family) hear(log *journal, child *state.Child, report *state.TendResponse) effects {
	task := proto.CloneOf(report.GetTask())
	if task.Id = child.GetInfo().GetId(); task.GetStatus() != messages.RunStatus_RUN_STATUS_UNSPECIFIED {
		return endChild(log.state, task)
	}
	events := f.mirror(log, child, report)
	if child.GetIntent() != nil || !proto.Equal(task.GetSpend(), child.GetInfo().GetSpend()) {
		events = append(events, inRunOf(child, &messages.ChildProgressed{Id: task.GetId(), Spend: task.GetSpend()})...)
	}
	return effects{commit{events}}
}

// noteChild stores that a child exists, if that is not known yet.
func noteChild(now *state.State, call *mail.Call, id string) effects {
	done := answer{call, &state.TendResponse{}}
	if child := now.Child(id); child.GetIntent() != nil {
		return effects{commit{inRunOf(child, &messages.ChildProgressed{Id: id})}, done}
	}
	return effects{done}
}

// nudge is the effect that wakes a run which may wait for its children.
type nudge struct{}

func endChild(now *state.State, ended *messages.ChildEnded) effects {
	cancellations := now.CancellationsOf(func(of *messages.ChildRequest) bool { return of.GetSession() == ended.GetId() })
	return effects{commit{inRunOf(now.Child(ended.GetId()), append(cancellations, ended)...)}, nudge{}}
}

// inRunOf returns events of the run that a child works for, which may have ended.
func inRunOf(child *state.Child, payloads ...proto.Message) []*messages.Event {
	return event.In(child.GetInfo().GetRun(), 0, event.List(payloads...))
}

// delegate stores the intent to make a child, if the run has let that through its gate.
func (r *activeRun) delegate(log *journal, msg *mail.Delegating, most int) effects {
	now, call, request := log.state, msg.Call, msg.Call.Request.(mail.Delegate)
	r.offered = slices.DeleteFunc(r.offered, func(c *mail.Call) bool { return c == call })
	switch {
	case !msg.InTurn || now.GetRun().GetId() != request.Run:
		return effects{refuse{call, notInTurn()}}
	case now.OverBudget() != nil:
		return effects{refuse{call, now.OverBudget()}}
	case len(now.Working()) >= most:
		return effects{refuse{call, fault.New(fault.Limit, "%d children are at work, which is the limit; end your turn to wait for them, or cancel one", most)}}
	}
	created := request.Started.GetSession()
	child := &messages.Child{Id: created.GetId(), Name: created.GetName(), Profile: created.GetProfile(), Run: request.Run, Working: true}
	return effects{commit{log.inRun(request.Started)}, answer{call, child}}
}

func notInTurn() *messages.Failure {
	return fault.New(fault.NothingPending, "a task can be delegated only during a turn")
}

func cancelChild(now *state.State, call *mail.Call, idOrName string) effects {
	at := slices.IndexFunc(now.GetChildren(), func(c *state.Child) bool { return c.GetInfo().GetId() == idOrName || c.GetInfo().GetName() == idOrName })
	if at < 0 {
		return effects{refuse{call, fault.New(fault.Invalid, "this session has no child %q", idOrName)}}
	}
	child, done := now.GetChildren()[at], answer{call, proto.CloneOf(now.GetChildren()[at].GetInfo())}
	if !child.GetInfo().GetWorking() || child.GetCancelled() || !now.Owes(child) {
		return effects{done}
	}
	return effects{commit{inRunOf(child, &messages.ChildProgressed{Id: child.GetInfo().GetId(), Cancelled: true})}, done}
}

// send takes a call to a child: to its owner in a cluster, but a new child is made here, where its folder is.
func (c callChild) send(d *deps.Deps, self *actor.PID) {
	call := c.call
	request, routed := call.Request.(proto.Message)
	if !routed || d.Remote == nil {
		call.From, call.System = self, d.System
		d.Send(d.Supervisor, call)
		return
	}
	d.Go(self, func() mail.Message {
		response, err := d.Remote(d.Context, request)
		return &mail.Answer{Call: call, Response: response, Failure: fault.From(err, fault.Unavailable)}
	})
}
