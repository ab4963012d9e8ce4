package agentruntime_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

const (
	allowed   = messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED
	denied    = messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
	cancelled = messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED
)

// asking has an open permission request, whose id it returns.
func asking(k *testkit.Kit) (*testkit.Session, *testkit.Run, uint64) {
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.Ask("execute", "rm -r build"))
	run := s.Prompt("clean up")
	return s, run, s.Expect(&messages.PermissionRequested{ToolCall: &messages.ToolCall{Title: "rm -r build"}}).GetSeq()
}

func TestEachPolicyAnswersOnlyWhatItShould(t *testing.T) {
	for _, c := range []struct {
		policy       agentruntime.Policy
		kind, answer string
	}{
		{0, "read", ""},
		{agentruntime.PolicyAsk, "read", ""},
		{agentruntime.PolicyReads, "read", "[allow_once]"},
		{agentruntime.PolicyReads, "search", "[allow_once]"},
		{agentruntime.PolicyReads, "edit", ""},
		{agentruntime.PolicyReads, "fetch", ""},
		{agentruntime.PolicyReads, "", ""},
		{agentruntime.PolicyAllow, "execute", "[allow_once]"},
		{agentruntime.PolicyDeny, "read", "[reject_once]"},
	} {
		t.Run(c.policy.String()+" "+c.kind, func(t *testing.T) {
			k := testkit.New(t)
			s := k.NewSession(agentruntime.SessionOptions{Permissions: c.policy})
			k.Agent.Next(testkit.Prompt, testkit.Ask(c.kind, "a tool"))
			run := s.Prompt("work")

			request := s.Expect(&messages.PermissionRequested{}).GetPermissionRequested()

			require.Equal(t, c.answer != "", request.GetAutomatic())
			if c.answer == "" {
				require.Len(t, s.Info().GetRequests(), 1)
				require.NoError(t, s.Permit(k.Context(), 0, false))
			}
			require.Equal(t, cmp.Or(c.answer, "[reject_once]"), run.RequireCompleted())
			only(t, s, &messages.PermissionResolved{Id: request.GetId()})
		})
	}
}

func TestAnAutomaticAnswerIsNeverAlways(t *testing.T) {
	for _, policy := range []agentruntime.Policy{agentruntime.PolicyReads, agentruntime.PolicyAllow, agentruntime.PolicyDeny} {
		t.Run(policy.String(), func(t *testing.T) {
			k := testkit.New(t)
			s := k.NewSession(agentruntime.SessionOptions{Permissions: policy})
			k.Agent.Next(testkit.Prompt, testkit.Ask("read", "a tool", "allow_always", "reject_always"))
			s.Prompt("work")
			s.Expect(&messages.PermissionRequested{})

			s.Stop()

			require.Empty(t, only(t, s, &messages.PermissionResolved{}).GetPermissionResolved().GetOptionId())
		})
	}
}

func TestAnyClientAnswersARequestOnce(t *testing.T) {
	k := testkit.New(t)
	s, run, id := asking(k)
	other, err := k.Runtime.Session(k.Context(), s.ID())
	require.NoError(t, err)

	require.NoError(t, other.Permit(k.Context(), id, true))

	requireCode(t, s.Permit(k.Context(), id, false), fault.NothingPending)
	require.Equal(t, "[allow_once]", run.RequireCompleted())
	only(t, s, &messages.PermissionResolved{Id: id, Outcome: allowed, OptionId: "allow_once"})
	require.Empty(t, s.Info().GetRequests())
}

func TestAUserMayChooseAnyOfTheRequestsOptions(t *testing.T) {
	k := testkit.New(t)
	s, run, id := asking(k)

	_, err := k.Runtime.Do(k.Context(), &messages.PermitRequest{Session: s.ID(), OptionId: "bogus"})
	requireCode(t, err, fault.Invalid)
	requireCode(t, s.Permit(k.Context(), id+100, true), fault.NothingPending)
	_, err = k.Runtime.Do(k.Context(), &messages.PermitRequest{Session: s.ID(), OptionId: "reject_always"})
	require.NoError(t, err)

	require.Equal(t, "[reject_always]", run.RequireCompleted())
	only(t, s, &messages.PermissionResolved{Outcome: denied})
}

func TestAnAnswerThatIsNotStoredNeverReachesTheAgent(t *testing.T) {
	k := testkit.New(t, noStoreRetry)
	s, _, id := asking(k)
	k.Store.FailAppends(&messages.PermissionResolved{Outcome: allowed})

	requireCode(t, s.Permit(k.Context(), id, true), fault.Store)

	s.Expect(&messages.RunEnded{})
	s.RequireNo(&messages.AgentMessage{}, &messages.PermissionResolved{Outcome: allowed})
}

func TestNothingIsAllowedByTimeOut(t *testing.T) {
	k := testkit.New(t)
	s, run, id := asking(k)

	k.Clock.Advance(24 * time.Hour)

	require.Len(t, s.Info().GetRequests(), 1)
	require.NoError(t, s.Permit(k.Context(), id, false))
	require.Equal(t, "[reject_once]", run.RequireCompleted())
}

func TestAnOpenRequestIsCancelledWithItsAttempt(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *testkit.Kit, *testkit.Session){
		"stop": func(_ *testing.T, _ *testkit.Kit, s *testkit.Session) { s.Stop() },
		"steer": func(t *testing.T, k *testkit.Kit, s *testkit.Session) {
			require.NoError(t, s.Steer(k.Context(), agentruntime.Text("no")))
		},
		"crash": func(_ *testing.T, k *testkit.Kit, _ *testkit.Session) { k.Crash() },
		"death": func(_ *testing.T, k *testkit.Kit, s *testkit.Session) { k.Agent.Act(s.ID(), testkit.Die("killed")) },
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s, _, id := asking(k)

			end(t, k, s)

			s.Expect(&messages.PermissionResolved{Id: id, Outcome: cancelled}, &messages.RunEnded{})
			require.Empty(t, s.Info().GetRequests())
			requireCode(t, s.Permit(k.Context(), id, true), fault.NothingPending)
		})
	}
}

func TestAPolicyChangedMidTurnAppliesToTheNextRequest(t *testing.T) {
	k := testkit.New(t)
	s, turn := liveSession(k), k.Agent.Hold(testkit.Prompt, testkit.Ask("edit", "main.go"))
	run := s.Prompt("work")
	turn.Reached()

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Permissions: agentruntime.PolicyAllow}))
	turn.Release()

	require.Equal(t, "[allow_once]", run.RequireCompleted())
}
