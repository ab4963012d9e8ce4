package sim

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// mostKin is how many sessions there may be with the children.
const mostKin = mostSessions + 3

// kinship is a session's place in its family.
type kinship struct {
	parent *ledger
	// children are those that the log has, of all runs.
	children []*ledger
	// forRun is the parent's run that it works for, and result what the parent has stored of its end.
	forRun *run
	result *messages.ChildEnded
	// reported says that the parent's log has a note with its result, and halted that a stop which covers it was acknowledged.
	reported, halted bool
	// condemned says that a user has asked for its deletion, which may take its descendants even if it fails.
	condemned bool
}

// task returns a child's first run, or nil.
func (l *ledger) task() *run {
	if l.parent == nil || len(l.runs) == 0 {
		return nil
	}
	return l.runs[0]
}

// atWork reports whether a child's task goes on, or that of a child of that task.
func (l *ledger) atWork() bool {
	task := l.task()
	return l.exists && task != nil && (task.ended == nil || slices.ContainsFunc(task.children, (*ledger).atWork))
}

func parenting(l *ledger) bool { return len(l.state.Working()) > 0 }

func (l *ledger) mayGoWithParent() bool {
	return l.parent != nil && (l.parent.condemned || l.parent.mayGoWithParent())
}

// delegate does what the engine does for the agent's tool.
func (x *exchange) delegate() {
	s, parent := x.sim, x.ledger.state
	allowed := parent.GetCreated().GetDelegates()
	if s.calmed || len(allowed) == 0 || len(s.ledgers) >= mostKin || int(parent.GetCreated().GetParent().GetDepth()) >= s.limits.Depth {
		return
	}
	child := s.newLedger()
	created, _ := engine.ChildOf(parent, target(pick(s, allowed...)), child.id)
	child.parent = x.ledger
	child.chooseWorkspace(&mail.Create{Created: created})
	x.useTool(mail.Delegate{Run: x.run.id, Attempt: x.run.attempt, Started: &messages.ChildStarted{Session: created, Task: s.message("")[0].GetText()}})
}

func (x *exchange) cancelChild() {
	if children := x.ledger.children; len(children) > 0 && !x.sim.calmed {
		x.useTool(mail.CancelChild{IDOrName: pick(x.sim, children[max(0, len(children)-2):]...).id})
	}
}

// useTool calls one of the runtime's own tools. The call goes on if the agent dies, or its turn is cancelled.
func (x *exchange) useTool(request any) {
	x.worked = true
	x.accept()
	j, c := x.startJob(), x.sim.send(x.ledger, request)
	x.sim.await(func() bool { return c.answered || x.gone || x.ctx.Err() != nil })
	j.end()
}

// noteFamily follows what a parent's log says of its children.
func (l *ledger) noteFamily(r *run, e *messages.Event, wrong func(string)) {
	s := l.sim
	if l.halted && r == l.task() && (e.GetAttemptStarted() != nil || e.GetSeq() == r.id) {
		s.violate("the child %s outlives a stop: its task begins after that was acknowledged", l.id)
	}
	if !l.state.GetEstablished() {
		return
	}
	switch p := e.GetPayload().(type) {
	case *messages.Event_ChildStarted:
		child := s.ledger(p.ChildStarted.GetSession().GetId())
		if child.forRun != nil || len(l.state.Working()) >= s.limits.Children {
			wrong("starts a child twice, or one too many")
		}
		if r.options.GetCarryOn() && !p.ChildStarted.GetSession().GetCarryOn() {
			wrong("starts a child that does not carry on, as its parent does")
		}
		child.forRun, r.children, l.children = r, append(r.children, child), append(l.children, child)
		if l.parent != nil {
			s.count("path", "a child has a child")
		}
	case *messages.Event_ChildProgressed:
		if p.ChildProgressed.GetCancelled() {
			s.count("path", "a child is cancelled")
		}
	case *messages.Event_ChildEnded:
		s.ledger(p.ChildEnded.GetId()).noteResult(p.ChildEnded, wrong)
	case *messages.Event_UserMessage:
		if p.UserMessage.GetOrigin() != messages.Origin_ORIGIN_CHILD {
			return
		}
		child := s.ledger(p.UserMessage.GetChild())
		if child.reported {
			wrong("delivers a child's result twice")
		}
		if child.reported = true; child.forRun != r || child.result == nil || !strings.Contains(p.UserMessage.GetText(), child.result.GetFinal()) {
			wrong("is not the result of a child of this run")
		}
	}
}

// noteResult wants what a parent stores of a child's end to be what the child's own log says.
func (l *ledger) noteResult(result *messages.ChildEnded, wrong func(string)) {
	if l.result != nil || l.atWork() {
		wrong("ends a child twice, or one that is at work")
	}
	if l.result = result; !l.exists {
		return
	}
	ended := l.task().ended.GetRunEnded()
	if ended.GetStatus() != result.GetStatus() || ended.GetResult() != result.GetFinal() || !proto.Equal(ended.GetCause(), result.GetCause()) {
		wrong("is not how the child's task ended")
	}
	if tokensOf(result.GetSpend()) < tokensOf(ended.GetSpend()) {
		wrong("leaves out some of the child's spend")
	}
}

// checkReported runs when a run completes.
func (l *ledger) checkReported(r *run, wrong func(string)) {
	for _, child := range r.children {
		if l.sim.count("path", "a run completes with a child's result"); !child.reported {
			wrong("completes a run that has not had the result of " + child.id)
		}
	}
}

// checkHalted runs when a stop is acknowledged, for each run that it covers.
func (r *run) checkHalted(c *call) {
	for _, child := range r.children {
		if child.sim.count("path", "a stop covers a child"); child.atWork() {
			child.sim.violate("the child %s outlives a stop: %v was acknowledged, and it is still at work", child.id, c)
		}
		if child.halted = true; child.task() != nil {
			child.task().checkHalted(c)
		}
	}
}

// checkKin runs when all is at rest.
func (l *ledger) checkKin() {
	if !l.atWork() {
		return
	}
	if l.forRun.ended != nil {
		l.sim.violate("the child %s outlives the run that it works for", l.id)
	}
	if slices.Contains(l.parent.state.GetRules().GetDeny(), forbiddenRule) && !slices.Contains(l.state.GetRules().GetDeny(), forbiddenRule) {
		l.sim.violate("the child %s may do what its parent may not", l.id)
	}
	for _, request := range l.state.GetRequests() {
		if !slices.ContainsFunc(l.parent.state.GetRequests(), func(shown *messages.PermissionRequested) bool {
			return shown.GetChild().GetSession() == l.id && shown.GetChild().GetId() == request.GetId()
		}) {
			l.sim.violate("request %d of the child %s does not show on its parent", request.GetId(), l.id)
		}
	}
}

// checkOrphans runs when a session is deleted. One whose log cannot be read does not know of its children.
func (l *ledger) checkOrphans() {
	for _, child := range l.children {
		if l.folder.unknown {
			child.parent, child.condemned = nil, true
			child.deletes++
		} else if l.sim.count("path", "a delete covers a child"); child.exists {
			l.sim.violate("%s was deleted, and its child %s was not", l.id, child.id)
		}
	}
}

// checkRelayed wants an answer that a parent has stored for a child's request to be the one that the child has.
func (l *ledger) checkRelayed(of *messages.ChildRequest, id, answer string) {
	if answer == "" || !l.state.GetEstablished() {
		return
	}
	l.sim.count("path", "a child's request is answered on its parent")
	if got := l.sim.ledger(of.GetSession()).answers[id]; got != answer {
		l.sim.violate("%s has the answer %q to a request of its child, which has %q", l.id, answer, got)
	}
	l.answers[id] = answer
}
