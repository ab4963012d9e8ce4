package agentruntime_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestClearIsAResetThatNoLoadOrHandoffUndoes(t *testing.T) {
	for _, command := range []string{"/clear", " /clear\n", "/new"} {
		for _, parked := range []bool{false, true} {
			k := testkit.New(t)
			k.Agent.Offer(func(c *messages.Catalog) { c.ResetCommands = []string{"new"} })
			s := liveSession(k)
			if parked {
				require.NoError(t, s.Park(k.Context()))
			}

			s.Prompt(command).RequireCompleted()

			only(t, s, &messages.ContextReset{})
			require.Contains(t, onlyNotice(t, s), "cleared")
			require.Empty(t, prompts(k.Agent), "%q", command)
			require.Equal(t, chosen+" #pear", s.Prompt("now #pear").RequireCompleted())
			k.Crash()
			require.Equal(t, chosen+" #pear", s.Prompt("after a load").RequireCompleted())
			k.Crash()
			k.Agent.ForgetSessions()
			require.Equal(t, chosen+" #pear", s.Prompt("after a handoff").RequireCompleted())
		}
	}
}

func TestAnAgentsOwnWordForClearIsAResetThoughAHandoffIsDue(t *testing.T) {
	k := testkit.New(t)
	k.Agent.Offer(func(c *messages.Catalog) { c.ResetCommands = []string{"new"} })
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()

	s.Prompt("/new").RequireCompleted()

	require.Equal(t, chosen, s.Prompt("go on").RequireCompleted())
	requireNoMove(s)
}

func TestAMessageThatOnlyLooksLikeClearIsSent(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	for _, text := range []string{"what does /clear do?", "/clearly not", "/new"} {
		require.Equal(t, chosen+" #apple", s.Prompt(text).RequireCompleted())
	}

	s.RequireNo(&messages.ContextReset{})
}

func TestAQueuedClearTakesEffectInItsTurn(t *testing.T) {
	k := testkit.New(t)
	s, before, turn := busySession(k)
	s.Prompt("/clear")
	after := s.Prompt("now #plum")

	turn.Release()

	require.Equal(t, chosen+" #apple #pear", before.RequireCompleted())
	require.Equal(t, chosen+" #plum", after.RequireCompleted())
}

func TestASteerOfClearEndsTheTurnAndResets(t *testing.T) {
	k := testkit.New(t)
	s, run, _ := busySession(k)

	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("/clear")))

	run.RequireCompleted()
	require.Equal(t, chosen, s.Prompt("go on").RequireCompleted())
}

func TestASteerDuringAClearIsSentAfterIt(t *testing.T) {
	k := testkit.New(t)
	s, creating := liveSession(k), k.Agent.Hold(testkit.NewSession)
	run := s.Prompt("/clear")
	creating.Reached()

	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("now #plum")))
	creating.Release()

	require.Equal(t, chosen+" #plum", run.RequireCompleted())
	only(t, s, &messages.ContextReset{})
}

func TestARunThatCarriesOnClearsOnlyOnce(t *testing.T) {
	k := testkit.New(t)
	s, creating := liveSession(k), k.Agent.Hold(testkit.NewSession)
	run := s.Prompt("/clear", agentruntime.CarryOn())
	creating.Reached()
	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("now #plum")))
	k.Agent.Next(testkit.Prompt, testkit.Say("so far"), testkit.Die("signal: killed"))

	creating.Release()

	require.Contains(t, run.RequireCompleted(), chosen+" #plum")
	only(t, s, &messages.ContextReset{})
}

func TestAClearThatIsStoppedOrFailsDidNotHappen(t *testing.T) {
	k := testkit.New(t)
	s, creating := liveSession(k), k.Agent.Hold(testkit.NewSession)
	run := s.Prompt("/clear")
	creating.Reached()
	s.Stop()
	run.RequireInterrupted()

	k.Agent.Next(testkit.SetOf("mode"), testkit.Pretend())
	s.Prompt("/clear").RequireFailed(fault.SettingRefused)

	s.RequireNo(&messages.ContextReset{}, aNotice())
	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())
}

func TestASessionThatWasClearedCanBeForkedAndImported(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	s.Prompt("/clear")
	s.Prompt("now #plum").RequireCompleted()

	for _, other := range []*testkit.Session{fork(t, k, s, 0), imported(t, k, exported(t, s.Session), "imported")} {
		require.Equal(t, chosen+" #plum", other.Prompt("go on").RequireCompleted())
	}
}
