package sim

import "slices"

// hazard is a kind of fault.
type hazard string

const (
	startFails       hazard = "an agent cannot start"
	agentDies        hazard = "an agent dies in a call"
	agentDiesIdle    hazard = "an agent dies at any time"
	agentHangs       hazard = "an agent hangs until it is cancelled"
	agentIsDeaf      hazard = "an agent ignores a cancel"
	agentErrs        hazard = "an agent answers with an error"
	agentLingers     hazard = "an agent does not exit"
	agentRefuses     hazard = "an agent refuses a setting"
	agentPretends    hazard = "an agent pretends to take a setting"
	agentDrifts      hazard = "an agent drifts"
	agentChanges     hazard = "an agent changes a setting in a turn"
	agentForgets     hazard = "an agent forgets a session"
	agentLosesTurn   hazard = "an agent loses its last turns"
	agentReusesID    hazard = "an agent reuses an id"
	catalogIsLate    hazard = "a catalog is late"
	usageLimit       hazard = "a usage limit is reached"
	windowFull       hazard = "a window is full"
	commitFails      hazard = "a commit fails"
	commitLosesAck   hazard = "a commit succeeds and reports failure"
	storeIsDown      hazard = "the store is down for a while"
	storeCallFails   hazard = "a read, a claim or a delete fails"
	actorPanics      hazard = "an actor panics"
	calleePanics     hazard = "a driver or the store panics"
	crashAtCommit    hazard = "the host crashes at a commit"
	crashAnyTime     hazard = "the host crashes at any time"
	crashMidway      hazard = "the host crashes between the writes of an import or an adoption"
	sessionIsPassing hazard = "a call wakes a session only to hand it over"
	machineIsSlow    hazard = "a timer overtakes work"

	loadHangs         hazard = "every load of a native session hangs"
	lockIsStale       hazard = "every load of a native session meets a lock"
	loadKills         hazard = "every load of a native session kills the agent"
	historyIsRejected hazard = "the model rejects a native session's history"
	engineDies        hazard = "an adapter outlives its engine"
	serviceIsDown     hazard = "the service is down, and says so"
	serviceFailsOddly hazard = "the service is down, with an error of no known kind"
	turnIsEmpty       hazard = "an agent drops a prompt and says nothing"
	agentWorksAlone   hazard = "an agent works outside a turn"
	callStaysOpen     hazard = "a tool call outlasts its turn"
	agentWithdraws    hazard = "an agent withdraws a request"

	diskIsSlow hazard = "a call to the disk lasts until it is cancelled"
	diskFails  hazard = "a call to the disk fails"
	diskIsLost hazard = "the worktrees are lost with their host"
	spoolFails hazard = "an export cannot be read back"

	checkHangs     hazard = "a check lasts until its time limit"
	checkCannotRun hazard = "a check cannot be run"
	hookHangs      hazard = "a hook does not return"
	hookFails      hazard = "a hook returns an error"
)

// hazards has the usual odds against each fault, each time that it could happen.
var hazards = []struct {
	hazard
	odds int
}{
	{startFails, 12}, {agentDies, 40}, {agentDiesIdle, 400}, {agentHangs, 30}, {agentIsDeaf, 2}, {agentErrs, 20},
	{agentLingers, 4}, {agentRefuses, 30}, {agentPretends, 30}, {agentDrifts, 150}, {agentChanges, 6},
	{agentForgets, 3}, {agentLosesTurn, 2}, {agentReusesID, 4}, {catalogIsLate, 6}, {usageLimit, 5}, {windowFull, 5},
	{commitFails, 30}, {commitLosesAck, 30}, {storeIsDown, 120}, {storeCallFails, 10},
	{actorPanics, 250}, {calleePanics, 150}, {crashAtCommit, 100}, {crashAnyTime, 800}, {machineIsSlow, 80},
	{sessionIsPassing, 3}, {crashMidway, 6},
	{loadHangs, 16}, {lockIsStale, 12}, {loadKills, 12}, {historyIsRejected, 8}, {engineDies, 10}, {serviceIsDown, 12}, {serviceFailsOddly, 8},
	{turnIsEmpty, 4}, {agentWorksAlone, 25}, {callStaysOpen, 2}, {agentWithdraws, 3},
	{diskIsSlow, 40}, {diskFails, 20}, {diskIsLost, 2}, {spoolFails, 4},
	{checkHangs, 4}, {checkCannotRun, 3}, {hookHangs, 8}, {hookFails, 8},
}

// blameless are the faults that give no reason to replace a native session.
var blameless = []hazard{serviceIsDown, serviceFailsOddly, usageLimit, agentWorksAlone, callStaysOpen, agentWithdraws, agentLingers, sessionIsPassing}

// injected is the reason of every panic that the simulation causes.
const injected = "injected"

// lasting are those that take several prompts in a row to get over, and meddling those that make a stop hard.
var (
	lasting  = append([]hazard{engineDies, serviceFailsOddly, turnIsEmpty, crashAtCommit, agentErrs}, wedges...)
	meddling = []hazard{agentWorksAlone, callStaysOpen, agentWithdraws, agentHangs, agentIsDeaf, agentLingers, agentDrifts}
	// cutting are those that a run carries on through.
	cutting = []hazard{agentDies, agentDiesIdle, usageLimit, windowFull, crashAtCommit, crashAnyTime, crashMidway, diskIsLost, checkHangs}
)

// chooseHazards turns on some faults and not others. With all at once, little would get far.
// Some seeds have faults of one family alone, which others would cut short.
func (s *simulation) chooseHazards() {
	share, family := pick(s, 2, 3, 6), pick(s, blameless, lasting, meddling, nil, nil, nil, nil, nil, nil, nil)
	if s.unattended && s.oneIn(3) {
		family = cutting
	}
	for _, h := range hazards {
		if slices.Contains(family, h.hazard) && !s.oneIn(3) || family == nil && s.oneIn(share) {
			s.odds[h.hazard] = max(2, h.odds*pick(s, 1, 2, 2, 4)/2)
		}
	}
}

// strikes reports whether a fault happens now.
func (s *simulation) strikes(h hazard) bool {
	odds := s.odds[h]
	if odds == 0 || s.host.dead || !s.oneIn(odds) {
		return false
	}
	s.blamed = s.blamed || !slices.Contains(blameless, h)
	s.count("fault", string(h))
	s.trace("FAULT", "%s", h)
	return true
}
