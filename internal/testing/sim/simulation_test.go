package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// mostSteps is far more than any seed needs, unless the runtime goes round in circles.
	mostSteps = 50_000
	forever   = 24 * time.Hour
)

// simulation is one seed's world. It is the runtime's executor and clock.
type simulation struct {
	worker *worker
	rand   *rand.Rand
	limits limits.Limits
	odds   map[hazard]int
	menu   []command
	calmed bool
	// unattended says that users and profiles may ask for more than plain runs.
	// Where delegating is set too, they do little but that, since by chance alone few children would meet a fault.
	unattended, delegating bool
	hooks                  deps.Hooks
	outage                 outage
	// blamed says that a fault has struck which is not blameless, and oddOutage that the service has failed with no name.
	blamed, oddOutage bool

	steps     int
	tasks     []*task
	running   *task
	addressee *probe
	now       time.Time
	timers    []*timer

	host      *host
	disk      *memory
	storeBack time.Time
	ledgers   []*ledger
	// conversations were begun in the agents' own programs.
	conversations []*conversation
	// calls wait for an answer, and heard have had one.
	calls, heard []*call
	// keyed repeat the prompts and commands that have a key.
	keyed []func()
	tags  tag

	violation string
	// traced is nil unless a trace is wanted.
	traced *strings.Builder
}

// simulate returns the first promise that the seed breaks, or "".
func (w *worker) simulate(seed uint64, traced *strings.Builder) string {
	s := &simulation{worker: w, rand: rand.New(rand.NewPCG(seed, 0)), odds: map[hazard]int{}, now: epoch, disk: newMemory(), traced: traced}
	s.disk.written = func(id string, batch []*messages.Event) { s.ledger(id).written(batch) }
	s.limits = limits.Limits{
		Processes: pick(s, 1, 2, 64), Starting: pick(s, 1, 8), Queue: pick(s, 2, 64),
		StoreRetry: pick(s, time.Nanosecond, 100*time.Millisecond, 0), HandoffBytes: pick(s, 1100, 0, 0, 0),
		ParkAfter: time.Minute, BackgroundWork: 2 * time.Minute, Children: pick(s, 2, 0),
	}.OrDefault()
	s.unattended = s.oneIn(2)
	s.delegating = s.unattended && s.oneIn(2)
	s.chooseHooks()
	s.chooseHazards()
	s.chooseCommands()
	w.reset(s)
	s.boot()
	s.storm()
	s.calm()
	s.kill()
	w.counts[counter{"total", "steps"}] += s.steps
	return s.violation
}

// storm gives commands while the faults strike. Impatient users overlap more, and patient ones get further.
func (s *simulation) storm() {
	patience := pick(s, 8, 25, 80, 300)
	left := 6 + s.rand.IntN(20)
	if s.delegating {
		patience, left = pick(s, 80, 300), 8+s.rand.IntN(12)
	}
	for left > 0 && s.violation == "" {
		s.disturb()
		if s.oneIn(patience) || !s.step() && !s.tick(pick(s, 0, time.Second, time.Second, 5*time.Second, time.Minute, time.Hour)) {
			s.command()
			left--
		}
	}
	for range s.rand.IntN(100) {
		s.disturb()
		s.step()
	}
}

// disturb brings the faults that need no call to strike in.
func (s *simulation) disturb() {
	s.host.doomed = s.host.doomed || s.strikes(crashAnyTime)
	if len(s.timers) > 0 && s.timers[0].length != closeLimit && s.strikes(machineIsSlow) {
		s.tick(forever)
	}
	for _, p := range s.host.processes {
		switch {
		case p.gone || p.native == nil:
		case s.strikes(agentDiesIdle):
			p.die()
		case s.strikes(agentDrifts):
			p.change()
		case p.ledger.current == nil && !p.inCall && s.strikes(agentWorksAlone):
			p.workAlone()
		}
	}
}

// step lets one task go on, and reports whether any could.
func (s *simulation) step() bool {
	if s.steps++; s.steps > mostSteps {
		s.violate("the runtime does not come to rest")
	}
	if s.violation != "" {
		return false
	}
	if s.host.closed {
		s.checkClosed()
	}
	if s.host.doomed || s.host.closed {
		s.kill()
		s.boot()
	}
	t := s.choose()
	if t == nil {
		return false
	}
	s.resume(t)
	if t.actor != nil {
		t.actor.check()
		s.hearAnswers()
	}
	return true
}

func (s *simulation) violate(format string, args ...any) {
	if s.violation == "" && !s.host.dead {
		s.violation = fmt.Sprintf(format, args...)
		s.trace("VIOLATION", "%s", s.violation)
	}
}

func (s *simulation) count(group, name string) { s.worker.counts[counter{group, name}]++ }
