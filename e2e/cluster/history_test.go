//go:build e2e && linux

package cluster

import (
	"math"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

const firstPolicy = messages.PermissionPolicy_PERMISSION_POLICY_ASK

var policies = []messages.PermissionPolicy{1, 2, 3, 4}

// The operations on one session. Each holds its own result.
type (
	setPolicy messages.PermissionPolicy
	// prompted is the run that a new prompt was given, which is its place in the log.
	prompted uint64
	// saw is what a client read. It is also the model's state: the policy, and how long the log is at least.
	saw struct {
		policy  messages.PermissionPolicy
		lastSeq uint64
	}
)

// check asks whether one session could have given these answers, one call at a time: the policy is
// a register, and the log only grows.
func check(history []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return saw{policy: firstPolicy} },
		Step: func(state, input, _ any) (bool, any) {
			s := state.(saw)
			switch op := input.(type) {
			case setPolicy:
				return true, saw{messages.PermissionPolicy(op), s.lastSeq}
			case prompted:
				return uint64(op) > s.lastSeq, saw{s.policy, uint64(op)}
			default:
				seen := op.(saw)
				return seen.policy == s.policy && seen.lastSeq >= s.lastSeq, seen
			}
		},
	}, history, time.Minute)
}

func TestCheckerNoticesWhatASecondOwnerWouldCause(t *testing.T) {
	inTurn := func(inputs ...any) (history []porcupine.Operation) {
		for i, input := range inputs {
			history = append(history, porcupine.Operation{Input: input, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		return history
	}
	other := firstPolicy + 1
	stale := inTurn(setPolicy(other), saw{firstPolicy, 5})
	require.Equal(t, porcupine.Illegal, check(stale), "a stale read")
	require.Equal(t, porcupine.Illegal, check(inTurn(prompted(7), saw{firstPolicy, 6})), "a lost prompt")
	require.Equal(t, porcupine.Illegal, check(inTurn(prompted(7), prompted(7))), "one place given out twice")
	stale[0].Return = math.MaxInt64
	require.Equal(t, porcupine.Ok, check(stale), "a change that was never acknowledged")
}

func TestHistoryOfConcurrentClientsUnderFaultsIsLinearizable(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease).grow(3)
	load := c.startLoad(3)
	pastTheLease := func() { time.Sleep(c.lease + time.Second) }

	for _, fault := range []func(owner *node){
		func(n *node) { n.kill(); load.awaitProgress(); c.start(n) },
		func(n *node) { n.signal(syscall.SIGSTOP); pastTheLease(); n.signal(syscall.SIGCONT) },
		func(n *node) { n.database.Cut(); pastTheLease(); n.database.Heal() },
		func(n *node) { n.peers.Cut(); pastTheLease(); n.peers.Heal() },
		func(*node) { c.db.Crash(); require.NoError(t, c.db.Up()) },
		func(*node) { require.NoError(t, c.db.Freeze()); pastTheLease(); c.db.Thaw() },
		func(n *node) { n.signal(syscall.SIGTERM); n.awaitCleanExit(); c.start(n) },
	} {
		load.awaitProgress()
		c.until("every node is a member", func() bool { return len(c.members(c.other())) == len(c.nodes) })
		fault(load.sessions[0].owner(c.other()))
	}

	load.awaitProgress()
	load.finish()
}
