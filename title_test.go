package agentruntime_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func entitle(title any) testkit.Step {
	encoded, _ := json.Marshal(map[string]any{"sessionUpdate": "session_info_update", "title": title})
	return testkit.Send(&messages.OtherUpdate{Kind: "session_info_update", Json: string(encoded)})
}

func listedTitle(t *testing.T, k *testkit.Kit) string {
	t.Helper()
	return collect(t, k.Runtime.List(k.Context(), nil))[0].GetTitle()
}

func TestTitleIsTheAgentsOrElseTheFirstMessage(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	require.Empty(t, listedTitle(t, k))

	k.Agent.Next(testkit.Prompt, entitle(nil), entitle("<skills:index> These skills"), testkit.Say("Looking."))
	s.Prompt("\n Why is\x1b\nCI red? " + strings.Repeat("é", 100)).RequireCompleted()
	k.Agent.Next(testkit.Prompt, entitle("And now?"), testkit.Say("Still looking."))
	s.Prompt("And now?").RequireCompleted()
	require.Regexp(t, `^Why is CI red\? é{42}…$`, listedTitle(t, k))

	k.Agent.Next(testkit.Prompt, entitle("Fix the\nflaky test"), testkit.Say("Done."))
	s.Prompt("Fix it").RequireCompleted()
	k.Crash()
	require.Equal(t, "Fix the flaky test", listedTitle(t, k))

	require.NoError(t, s.Reset(k.Context()))
	require.Empty(t, listedTitle(t, k))
	s.Prompt("Something else").RequireCompleted()
	require.Equal(t, "Something else", listedTitle(t, k))
}

func TestFeedReportsATitleThatComesBetweenTurns(t *testing.T) {
	k := testkit.New(t)
	s := afterOneTurn(k, agentruntime.SessionOptions{})
	for response, err := range k.Runtime.WatchSessions(k.Context(), &messages.WatchSessionsRequest{}) {
		require.NoError(t, err)
		for _, change := range response.GetChanges() {
			if change.GetKind() == messages.ChangeKind_CHANGE_KIND_PRESENT {
				k.Agent.Act(s.ID(), entitle("Apples"))
				continue
			}
			require.Equal(t, "Apples", change.GetSession().GetTitle())
			return
		}
	}
}
