//go:build e2e && linux

package web

import (
	"testing"
)

// The scenarios share one browser, whose start takes longer than most of them.
func TestPage(t *testing.T) {
	b := startBrowser(t)
	for _, scenario := range []struct {
		promise string
		test    func(*testing.T, *browser)
	}{
		{"ReplyShowsWhileItStreams", replyShowsWhileItStreams},
		{"PermissionIsAnsweredByKeyboard", permissionIsAnsweredByKeyboard},
		{"WorkIsShownAsWhatItIs", workIsShownAsWhatItIs},
		{"RewoundTurnsAreStruckOut", rewoundTurnsAreStruckOut},
		{"ChecksAndWaitsAreNoticesAndNotTheUsersWords", checksAndWaitsAreNoticesAndNotTheUsersWords},
		{"RequestShowsTheChangedLinesOfALongFile", requestShowsTheChangedLinesOfALongFile},
		{"QuestionIsAnsweredOrDeclined", questionIsAnsweredOrDeclined},
		{"BackgroundWorkIsShownAndStopped", backgroundWorkIsShownAndStopped},
		{"StopEndsTheRunAndCancelEndsAQueuedOne", stopEndsTheRunAndCancelEndsAQueuedOne},
		{"ResetAsksFirstAndSaysWhyItFailed", resetAsksFirstAndSaysWhyItFailed},
		{"ListFollowsTheServer", listFollowsTheServer},
		{"ReconnectLeavesNoGap", reconnectLeavesNoGap},
		{"HiddenTabHoldsNoStreamAndCatchesUp", hiddenTabHoldsNoStreamAndCatchesUp},
		{"PromptWhoseAnswerWasLostRunsOnce", promptWhoseAnswerWasLostRunsOnce},
		{"LongLogKeepsThePageSmall", longLogKeepsThePageSmall},
		{"MarkupStaysText", markupStaysText},
		{"NothingShowsWithoutTheToken", nothingShowsWithoutTheToken},
		{"WholeSessionFitsWideAndNarrow", wholeSessionFitsWideAndNarrow},
		{"VerbOutlivesAKilledServer", verbOutlivesAKilledServer},
	} {
		t.Run(scenario.promise, func(t *testing.T) { scenario.test(t, b) })
	}
}
