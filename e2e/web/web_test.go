//go:build e2e && linux

package web

import (
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// The scenarios share one browser, whose start takes longer than most of them. The slowest come first.
func TestPage(t *testing.T) {
	b := startBrowser(t)
	for _, scenario := range []func(*testing.T, *browser){
		realAgentsRequestsShowWhatTheyWouldDo,
		hungServerIsSaidToBeAndThenNoLonger,
		longLogOpensFromItsEndAndKeepsThePageSmall,
		verbOutlivesAKilledServer,
		questionsAndBackgroundWorkOfARealProcess,

		thoseThatNeedYouComeFirst,
		listHasEverySession,
		searchOpensALongSessionAtTheMatch,
		hiddenTabIsMarked,

		replyShowsWhileItStreams,
		markdownIsBuiltAndALongReplyKeepsItsBlocks,
		workIsShownAsWhatItIs,
		imagesGoBothWays,
		turnShowsItsDiffAndIsRewound,
		checksAndWaitsAreNotTheUsersWords,

		cardShowsTheChangedLinesWithItsButtonsInView,
		cardShowsTheLatestCommand,
		cardAllowsOnlyWhatCanBeSeen,
		cardShowsALongInputThatFollowsAShortOne,
		everyOptionCanBeChosenAndAnAnswerRemembered,
		lateAnswerGoesNeitherToTheNextQuestionNorAsAMessage,

		typingStraightAfterEnterSendsEachMessageOnce,
		doubleClickEndsOneRun,
		cancelledMessageComesAfterTheRunningReply,
		messageSentDuringAResetIsShown,
		draftAndUnsentMessageOutliveAReload,
		messageWhoseAnswerWasLostRunsOnce,
		runIsSteered,

		sessionIsSetSwitchedForkedRenamedAndDeleted,
		resetAsksFirstAndSaysWhyItFailed,
		keyboardAloneIsEnough,

		reconnectLeavesNoGap,
		restoredBackupReplacesWhatWasShown,
		manyTabsNeedOneTokenAndBlockNothing,

		markupStaysText,
		markdownBringsInNothing,
		nothingShowsWithoutTheToken,
		wholeSessionFitsWideAndNarrow,
	} {
		name := filepath.Ext(runtime.FuncForPC(reflect.ValueOf(scenario).Pointer()).Name())[1:]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, b)
		})
	}
}

func TestThePagesTypesHold(t *testing.T) {
	root := rig.Checkout(t)
	tsc := exec.CommandContext(rig.Deadline(t), filepath.Join(root, "e2e", "testdata", "node_modules", ".bin", "tsc"), "--project", filepath.Join(root, "internal", "api", "web"))
	out, err := tsc.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
