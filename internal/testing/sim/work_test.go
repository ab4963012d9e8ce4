package sim

import (
	"slices"

	"github.com/agentruntime/agentruntime/messages"
)

// job is a tool call that runs until it ends or its process does, whatever becomes of its turn.
type job struct {
	id      string
	process *process
	native  *native
	// logged says that its start is stored, so that the runtime knows of it.
	logged, ended bool
}

func (j *job) running() bool { return !j.ended && !j.process.gone }

func (p *process) startJob() *job {
	j := &job{id: "job " + p.sim.newTag().String()[1:], process: p, native: p.native}
	p.ledger.jobs = append(slices.DeleteFunc(p.ledger.jobs, func(j *job) bool { return !j.running() }), j)
	p.report(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: j.id, Title: "edit", Kind: "edit"}}})
	return j
}

func (j *job) end() {
	j.ended = true
	if p := j.process; !p.gone && p.native == j.native {
		p.report(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: j.id, Status: "completed"}}})
	}
}

// workAlone is one act outside any turn.
func (p *process) workAlone() {
	switch s := p.sim; s.rand.IntN(5) {
	case 0:
		p.report(&messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: "I go on"}}})
	case 1:
		p.startJob()
	case 2:
		pick(s, p.askPermission, p.askQuestion)()
	default:
		if jobs := p.ledger.jobs; len(jobs) > 0 && jobs[0].running() {
			jobs[0].end()
		}
	}
}

func (l *ledger) noteCall(call *messages.ToolCall) {
	for _, j := range l.jobs {
		j.logged = j.logged || j.id == call.GetId()
	}
}

// knownJobs are those that a stop which is sent now must end.
func (l *ledger) knownJobs() []*job {
	return slices.DeleteFunc(slices.Clone(l.jobs), func(j *job) bool { return !j.logged || !j.running() })
}

// checkStopped runs when a stop of the whole session is acknowledged.
func (l *ledger) checkStopped(c *call) {
	for _, j := range c.jobs {
		if l.sim.count("path", "a stop finds work"); j.running() {
			l.sim.violate("%v was acknowledged, and %s still runs", c, j.id)
		}
	}
}

// checkRoom wants no agent parked for another's sake while the runtime knows of a call that it has open.
func (l *ledger) checkRoom(stopped *messages.ExecutionStopped) {
	if stopped.GetReason() != "it was parked to make room for another agent" {
		return
	}
	l.sim.count("path", "an agent makes room")
	for _, j := range l.knownJobs() {
		if j.native == j.process.native {
			l.sim.violate("%s was parked to make room while %s ran", l.id, j.id)
		}
	}
}
