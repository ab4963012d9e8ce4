package agentruntime_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

const questionCancelled = messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED

func whichColour() *messages.QuestionAsked {
	return &messages.QuestionAsked{Text: "Which colour?", Fields: []*messages.QuestionField{
		{Name: "colour", Type: "string", Required: true, Choices: []*messages.Choice{{Value: "red"}, {Value: "teal"}}},
	}}
}

// questioning has an open question, whose id it returns.
func questioning(k *testkit.Kit) (*testkit.Session, *testkit.Run, uint64) {
	s := afterOneTurn(k, agentruntime.SessionOptions{Questions: true})
	k.Agent.Next(testkit.Prompt, testkit.Question(whichColour()))
	run := s.Prompt("paint it")
	return s, run, s.Expect(&messages.QuestionAsked{Text: "Which colour?"}).GetSeq()
}

func TestAQuestionStaysOpenUntilAnAnswerFits(t *testing.T) {
	k := testkit.New(t)
	s, run, id := questioning(k)

	requireInOrder(t, failureOf(t, s.Answer(k.Context(), id, map[string]any{"colour": "blue"}), fault.Invalid).GetMessage(), "red", "teal")
	requireCode(t, s.Answer(k.Context(), id, nil), fault.Invalid)
	requireCode(t, s.Permit(k.Context(), id, true), fault.NothingPending)
	require.Equal(t, id, s.Info().GetQuestions()[0].GetId())
	require.NoError(t, s.Answer(k.Context(), 0, map[string]any{"colour": "teal"}))

	require.Equal(t, "[colour=teal]", run.RequireCompleted())
	requireCode(t, s.Decline(k.Context(), id), fault.NothingPending)
	require.Empty(t, s.Info().GetQuestions())
}

func TestAUserMayDeclineAQuestion(t *testing.T) {
	k := testkit.New(t)
	s, run, id := questioning(k)

	require.NoError(t, s.Decline(k.Context(), id))

	require.Equal(t, "[declined]", run.RequireCompleted())
	s.RequireNo(aNotice())
}

func TestASessionThatTakesNoQuestionsDeclinesThemWithANotice(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.Question(whichColour()))

	require.Equal(t, "[declined]", s.Prompt("paint it").RequireCompleted())

	only(t, s, &messages.QuestionAsked{Automatic: true})
	require.Contains(t, onlyNotice(t, s), "Which colour?")
}

func TestAnOpenQuestionIsCancelledWithItsAttempt(t *testing.T) {
	for name, end := range map[string]func(*testkit.Kit, *testkit.Session){
		"stop":      func(_ *testkit.Kit, s *testkit.Session) { s.Stop() },
		"crash":     func(k *testkit.Kit, _ *testkit.Session) { k.Crash() },
		"death":     func(k *testkit.Kit, s *testkit.Session) { k.Agent.Act(s.ID(), testkit.Die("killed")) },
		"withdrawn": func(k *testkit.Kit, s *testkit.Session) { k.Agent.Act(s.ID(), testkit.TakeBack()) },
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s, _, id := questioning(k)

			end(k, s)

			s.Expect(&messages.QuestionAnswered{Id: id, Outcome: questionCancelled}, &messages.RunEnded{})
			require.Empty(t, s.Info().GetQuestions())
			s.Prompt("go on").RequireCompleted()
		})
	}
}

func TestAnAnswerReachesTheNextAgentThroughAForkOrAnImport(t *testing.T) {
	k := testkit.New(t)
	s := afterOneTurn(k, agentruntime.SessionOptions{Questions: true})
	k.Agent.Hold(testkit.Prompt, testkit.NoWait(testkit.Question(&messages.QuestionAsked{
		Text: "Which #fruit?", Fields: []*messages.QuestionField{{Name: "fruit", Type: "string"}},
	})), testkit.Pause())
	s.Prompt("choose")
	s.Expect(&messages.QuestionAsked{})
	require.NoError(t, s.Answer(k.Context(), 0, map[string]any{"fruit": "#quince"}))
	s.Stop()

	forked := fork(t, k, s, 0)
	for _, other := range []*testkit.Session{imported(t, k, exported(t, s.Session), "a"), imported(t, k, exported(t, forked.Session), "b"), forked} {
		require.Equal(t, defaults+" #apple #fruit #quince", other.Prompt("go on").RequireCompleted())
		k.Agent.Next(testkit.Prompt, testkit.Question(whichColour()))
		other.Prompt("paint it")
		require.False(t, other.Expect(&messages.QuestionAsked{Text: "Which colour?"}).GetQuestionAsked().GetAutomatic())
	}
}

func TestAForkOrAnImportHasNoOpenQuestion(t *testing.T) {
	k := testkit.New(t)
	s := afterOneTurn(k, agentruntime.SessionOptions{Questions: true})
	k.Agent.Act(s.ID(), testkit.NoWait(testkit.Question(whichColour())))
	s.Expect(&messages.QuestionAsked{})

	for _, other := range []*testkit.Session{fork(t, k, s, 0), imported(t, k, exported(t, s.Session), "imported")} {
		require.Empty(t, other.Info().GetQuestions())
		require.False(t, other.Info().GetBackgroundWork())
		other.Prompt("go on").RequireCompleted()
	}

	require.Len(t, s.Info().GetQuestions(), 1)
}
