package storetest

import (
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// slack is how far past Range.Bytes a read of small events may go.
const slack = 128 << 10

func readKeepsToItsRange(s *suite) {
	s.append(creation("a", "one", 3), creation("b", "two", 9))
	s.append(batch("a", 4, 4))
	s.append(batch("a", 5, 7))

	bounds := []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, math.MaxInt64, math.MaxUint64}
	for _, after := range bounds {
		for _, through := range bounds {
			r := store.Range{After: after, Through: through}
			want := within(batch("a", 1, 7).Events, r)
			requireSame(s, want, s.read("a", r))
			r.Backward = true
			requireSame(s, want, s.read("a", r))
		}
	}
}

func within(log []*messages.Event, r store.Range) []*messages.Event {
	return slices.DeleteFunc(slices.Clone(log), func(e *messages.Event) bool {
		return e.GetSeq() <= r.After || r.Through != 0 && e.GetSeq() > r.Through
	})
}

// longLog writes count events of about 1,000 bytes, in one batch.
func (s *suite) longLog(id string, count uint64) []*messages.Event {
	b := creation(id, id, count)
	for _, e := range b.Events {
		e.GetUserMessage().Text = strings.Repeat("x", 1000)
	}
	s.append(b)
	return b.Events
}

func pagesCoverTheLogInBothDirections(s *suite) {
	log := s.longLog("a", 400)
	for _, bytes := range []int{1, 10_000, 150_000} {
		for _, backward := range []bool{false, true} {
			r := store.Range{After: 7, Through: 390, Bytes: bytes, Backward: backward}
			for r.After < r.Through {
				page := s.read("a", r)
				s.requirePage(log, r, page)
				require.Less(s, encodedSize(page), bytes+slack)
				if backward {
					r.Through -= uint64(len(page))
				} else {
					r.After += uint64(len(page))
				}
			}
		}
	}
}

// requirePage checks that page is the start of the range, or its end if the read is backward.
func (s *suite) requirePage(log []*messages.Event, r store.Range, page []*messages.Event) {
	s.Helper()
	want := within(log, r)
	require.LessOrEqual(s, len(page), len(want), "%+v", r)
	require.Equal(s, len(want) == 0, len(page) == 0, "a page is empty only if its range is: %+v", r)
	if r.Backward {
		requireSame(s, want[len(want)-len(page):], page)
	} else {
		requireSame(s, want[:len(page)], page)
	}
}

func readEndsNearOneMiBByDefault(s *suite) {
	log := s.longLog("a", 2000)
	for _, r := range []store.Range{{}, {Backward: true}} {
		page := s.read("a", r)
		s.requirePage(log, r, page)
		require.InDelta(s, 1<<20, encodedSize(page), slack)
	}
}

func hugeEventComesBackWhole(s *suite) {
	b := creation("a", "name", 3)
	b.Events[1].GetUserMessage().Text = strings.Repeat("0123456789abcdef", 32<<20/16)
	s.append(b)

	for _, r := range []store.Range{{After: 1}, {Through: 2, Backward: true}, {After: 2}} {
		s.requirePage(b.Events, r, s.read("a", r))
	}
}

func keysBelongToTheirSession(s *suite) {
	s.append(creation("a", "one", 3), creation("b", "two", 1))
	s.append(store.Batch{Session: "b", Epoch: firstEpoch, Events: []*messages.Event{
		event(2, "no key", ""), event(3, "the key of another session", "key 2"), event(4, "a key used twice", "key 1"),
	}})

	require.EqualValues(s, 2, s.keyed("a", "key 2"))
	require.EqualValues(s, 3, s.keyed("b", "key 2"))
	require.EqualValues(s, 1, s.keyed("b", "key 1"))
	require.Zero(s, s.keyed("b", "key 3"))
	require.Zero(s, s.keyed("b", ""))
}
