package sim

import (
	"slices"

	"github.com/agentruntime/agentruntime/messages"
)

// command is something that a user does to a session.
type command struct {
	name   string
	weight int
	// do returns its last call.
	do func(*simulation, *ledger) *call
	// moments are what a user may wait for, since by chance alone most commands would miss them.
	moments []moment
}

type moment func(*ledger) bool

func idle(l *ledger) bool      { return l.current == nil && len(l.state.GetQueue()) == 0 }
func turning(l *ledger) bool   { return l.current != nil && l.current.prompt != nil }
func asking(l *ledger) bool    { return len(l.state.GetRequests()) > 0 }
func wondering(l *ledger) bool { return len(l.state.GetQuestions()) > 0 }
func working(l *ledger) bool   { return len(l.knownJobs()) > 0 }
func restoring(l *ledger) bool {
	return l.state.GetExecution().GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_RESTORING
}

var commands = []command{
	{"prompt", 14, (*simulation).prompt, nil},
	{"steer", 3, (*simulation).steer, []moment{turning, restoring}},
	{"stop", 4, (*simulation).stop, []moment{turning, restoring, working}},
	{"permit", 2, (*simulation).permit, []moment{asking}},
	{"answer", 2, (*simulation).answer, []moment{wondering}},
	{"rules", 1, (*simulation).changeRules, nil},
	{"clear", 1, (*simulation).clear, nil},
	{"insist", 2, (*simulation).insist, nil},
	{"set", 2, (*simulation).set, []moment{idle}},
	{"switch", 3, (*simulation).switchAgent, []moment{idle}},
	{"reset", 2, (*simulation).reset, []moment{idle}},
	{"park", 4, (*simulation).park, []moment{idle}},
	{"reload", 1, (*simulation).reload, nil},
	{"edit", 2, (*simulation).edit, []moment{betweenTurns}},
	{"diff", 1, (*simulation).diff, nil},
	{"rewind", 4, (*simulation).rewind, []moment{idle}},
	{"fork", 1, (*simulation).fork, nil},
	{"create", 1, (*simulation).create, nil},
	{"adopt", 2, (*simulation).adopt, nil},
	{"import", 1, (*simulation).importCopy, []moment{turning, asking, idle}},
	{"delete", 1, (*simulation).delete, nil},
	{"drain", 1, (*simulation).orderDrain, nil},
	{"shutdown", 1, (*simulation).orderShutdown, nil},
}

// hostCommands are given only in the seeds that have unattended runs.
var hostCommands = []command{
	{"steer between turns", 2, (*simulation).steer, []moment{waiting, pausing}},
	{"stop between turns", 2, (*simulation).stop, []moment{waiting, pausing}},
	{"delete between turns", 1, (*simulation).delete, []moment{waiting, pausing}},
	{"budget", 1, (*simulation).setBudget, nil},
	{"park when idle", 1, (*simulation).parkWhenIdle, []moment{turning}},
	{"replay", 3, (*simulation).replay, []moment{idle, turning}},
}

// familyCommands are the whole menu of the seeds that are about delegation.
var familyCommands = []command{
	{"prompt", 12, (*simulation).prompt, nil},
	{"steer", 1, (*simulation).steer, []moment{parenting, waiting}},
	{"stop", 4, (*simulation).stop, []moment{parenting, waiting}},
	{"permit", 3, (*simulation).permit, []moment{asking}},
	{"answer", 1, (*simulation).answer, []moment{wondering}},
	{"rules", 1, (*simulation).changeRules, []moment{parenting}},
	{"budget", 1, (*simulation).setBudget, []moment{parenting}},
	{"replay", 1, (*simulation).replay, []moment{parenting}},
	{"rewind", 1, (*simulation).rewind, []moment{idle}},
	{"fork", 1, (*simulation).fork, []moment{parenting, idle}},
	{"import", 1, (*simulation).importCopy, []moment{parenting, waiting}},
	{"delete", 2, (*simulation).delete, []moment{parenting, waiting}},
	{"drain", 1, (*simulation).orderDrain, []moment{parenting, waiting}},
	{"shutdown", 1, (*simulation).orderShutdown, []moment{parenting, waiting}},
}

func (s *simulation) orderDrain(*ledger) *call {
	s.drain()
	return &call{answered: true}
}

func (s *simulation) orderShutdown(*ledger) *call {
	s.shutDown()
	return &call{answered: true}
}

// chooseCommands leaves some commands out, so that the others get to follow each other closely.
func (s *simulation) chooseCommands() {
	all := commands
	if s.delegating {
		all = familyCommands
	} else if s.unattended {
		all = slices.Concat(commands, hostCommands)
	}
	for i, c := range all {
		if i == 0 || !s.oneIn(3) {
			s.menu = append(s.menu, slices.Repeat([]command{c}, c.weight)...)
		}
	}
}

// command has a user do something, to a session that is on the disk now.
func (s *simulation) command() {
	chosen, l := command{name: "create", do: (*simulation).create}, (*ledger)(nil)
	if found := s.sessions(); len(found) > 0 {
		chosen, l = pick(s, s.menu...), pick(s, found...)
		if s.delegating && s.oneIn(2) {
			l = found[0]
		}
	}
	s.Go(func() {
		if len(chosen.moments) > 0 && !s.oneIn(3) {
			come := pick(s, chosen.moments...)
			s.await(func() bool { return come(l) || s.calmed })
			for range s.rand.IntN(pick(s, 1, 16)) {
				s.yield()
			}
		}
		if s.calmed {
			return
		}
		if c := chosen.do(s, l); c != nil && c.ok() {
			s.count("command", chosen.name)
		}
	})
}

func (s *simulation) sessions() []*ledger {
	return slices.DeleteFunc(slices.Clone(s.ledgers), func(l *ledger) bool { return !l.exists })
}
