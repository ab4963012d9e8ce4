// Package storetest is the suite that every [store.Store] must pass.
package storetest

import (
	"testing"

	"github.com/agentruntime/agentruntime/store"
)

// Run tests a store. It calls open once for each subtest, one at a time. Each call must return an
// empty store, and leave closing it to t.Cleanup. Later versions may add tests of the same contract.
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
	} {
		t.Run(test.name, func(t *testing.T) { test.run(&suite{T: t, store: open(t)}) })
	}
}
