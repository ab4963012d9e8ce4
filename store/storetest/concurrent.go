package storetest

import (
	"errors"
	"fmt"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

const racers = 8

// race runs do in several goroutines, and returns their errors.
func race(do func(i int) error) []error {
	errs := make([]error, racers)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = do(i) })
	}
	wg.Wait()
	return errs
}

func readersSeeWholeBatches(s *suite) {
	const size, last = 3, 45
	id := func(i int) string { return fmt.Sprint(i % racers) }
	for i := range racers {
		s.append(creation(id(i), id(i), size))
	}

	// Each writes its own log, and between writes reads one that another is writing.
	errs := race(func(i int) error {
		for seq := uint64(size); seq < last; seq += size {
			if err := s.store.Append(s.Context(), []store.Batch{batch(id(i), seq+1, seq+size)})[0]; err != nil {
				return err
			}
			own, ownErr := s.store.Read(s.Context(), id(i), store.Range{After: seq})
			info, findErr := s.store.Find(s.Context(), id(i+1))
			other, readErr := s.store.Read(s.Context(), id(i+1), store.Range{})
			if err := errors.Join(ownErr, findErr, readErr); err != nil {
				return err
			}
			assert.Len(s, own, size, "a commit is visible at once")
			assert.Zero(s, info.GetLastSeq()%size, "the index shows half a batch")
			assert.Zero(s, len(other)%size, "the log shows half a batch")
			assert.GreaterOrEqual(s, uint64(len(other)), info.GetLastSeq(), "the index is ahead of the log")
		}
		return nil
	})

	require.NoError(s, errors.Join(errs...))
	for i := range racers {
		s.requireLog(id(i), batch(id(i), 1, last).Events)
	}
}

func racingClaimsLeaveOneOwner(s *suite) {
	s.append(creation("a", "name", 1))
	claims := make([]store.Claim, racers)
	require.NoError(s, errors.Join(race(func(i int) (err error) {
		claims[i], err = s.store.Claim(s.Context(), "a")
		return err
	})...))

	s.requireOneWinner(store.ErrFenced, race(func(i int) error {
		b := batch("a", 2, 2)
		b.Epoch = claims[i].Epoch
		return s.store.Append(s.Context(), []store.Batch{b})[0]
	}))
}

func racingCreatorsLeaveOneName(s *suite) {
	s.requireOneWinner(store.ErrNameTaken, race(func(i int) error {
		return s.store.Append(s.Context(), []store.Batch{creation(fmt.Sprint(i), "name", 1)})[0]
	}))
	require.Equal(s, []string{"name"}, s.names(store.Query{}))
}

func (s *suite) requireOneWinner(lost error, errs []error) {
	s.Helper()
	winners := 0
	for _, err := range errs {
		if err == nil {
			winners++
		} else {
			require.ErrorIs(s, err, lost)
		}
	}
	require.Equal(s, 1, winners)
}
