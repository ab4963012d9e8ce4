// Package storetest is the suite that every [store.Store] must pass.
package storetest

import (
	"reflect"
	"testing"

	"github.com/agentruntime/agentruntime/store"
)

// Run tests a store. It calls open once for each subtest, one at a time. Each call must return an
// empty store, and leave closing it to t.Cleanup. Later versions may add tests of the same contract.
// Each optional interface of package store is tested if the store has it.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(*suite)
	}{
		{"EventsComeBackAsWritten", eventsComeBackAsWritten},
		{"RejectedBatchWritesNothingAndFailsNoOther", rejectedBatchWritesNothingAndFailsNoOther},
		{"NameGoesToOneBatchOfAGroup", nameGoesToOneBatchOfAGroup},
		{"RetrySucceedsAndChangesNothing", retrySucceedsAndChangesNothing},
		{"MessagesAreNeitherKeptNorChanged", messagesAreNeitherKeptNorChanged},
		{"CancelledAppendWritesNothing", cancelledAppendWritesNothing},

		{"ClaimFencesTheOldOwner", claimFencesTheOldOwner},
		{"NewSessionChoosesItsEpoch", newSessionChoosesItsEpoch},
		{"ClaimGivesTheNewestCheckpoint", claimGivesTheNewestCheckpoint},
		{"DeleteLeavesNothingAndFreesTheName", deleteLeavesNothingAndFreesTheName},
		{"UnknownSessionIsNotFound", unknownSessionIsNotFound},

		{"ReadKeepsToItsRange", readKeepsToItsRange},
		{"PagesCoverTheLogInBothDirections", pagesCoverTheLogInBothDirections},
		{"ReadEndsNearOneMiBByDefault", readEndsNearOneMiBByDefault},
		{"HugeEventComesBackWhole", hugeEventComesBackWhole},
		{"KeysBelongToTheirSession", keysBelongToTheirSession},

		{"FindPrefersAnID", findPrefersAnID},
		{"EntryFollowsTheLog", entryFollowsTheLog},
		{"NameAndLabelsNeverChange", nameAndLabelsNeverChange},
		{"ListFiltersAndPages", listFiltersAndPages},
		{"OddTextStaysText", oddTextStaysText},

		{"ReadersSeeWholeBatches", readersSeeWholeBatches},
		{"RacingClaimsLeaveOneOwner", racingClaimsLeaveOneOwner},
		{"RacingCreatorsLeaveOneName", racingCreatorsLeaveOneName},
		{"RandomCallsAgreeWithAModel", randomCallsAgreeWithAModel},

		{"RenameMovesTheNameOrFailsAlone", with(renameMovesTheNameOrFailsAlone)},
		{"ListStateFollowsStatesNamesAndLabels", with(listStateFollowsStatesNamesAndLabels)},

		{"FeedKeepsEveryChangeInOrder", with(feedKeepsEveryChangeInOrder)},
		{"FeedHasOldAndNewNamesAndLabels", with(feedHasOldAndNewNamesAndLabels)},
		{"FeedWaitsAndMissesNothing", with(feedWaitsAndMissesNothing)},
		{"FeedRefusesOtherCursors", with(feedRefusesOtherCursors)},

		{"SearchFindsMessagesAndWholeReplies", with(searchFindsMessagesAndWholeReplies)},
		{"AnyTextIsAQuery", with(anyTextIsAQuery)},
		{"SearchFiltersAndPagesNewestFirst", with(searchFiltersAndPagesNewestFirst)},
		{"SearchFollowsRenamesAndDeletions", with(searchFollowsRenamesAndDeletions)},

		{"CommandKeysBelongToTheirSession", with(commandKeysBelongToTheirSession)},
		{"FirstPinHolds", with(firstPinHolds)},

		{"DraftIsUnseenUntilItIsWhole", with(draftIsUnseenUntilItIsWhole)},
		{"RejectedDraftLeavesNoSession", with(rejectedDraftLeavesNoSession)},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(&suite{T: t, store: open(t)}) })
	}
}

// with makes a test of an optional interface. A store that lacks the interface has nothing to prove.
func with[Optional any](test func(*suite, Optional)) func(*suite) {
	return func(s *suite) {
		optional, ok := s.store.(Optional)
		if !ok {
			s.Logf("the store is no %s", reflect.TypeFor[Optional]())
			return
		}
		test(s, optional)
	}
}
