package rows

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// log makes an event for each size of text.
func log(sizes ...int) (events []*messages.Event) {
	for i, size := range sizes {
		events = append(events, &messages.Event{
			Seq:     uint64(i) + 1,
			Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: strings.Repeat("x", size)}},
		})
	}
	return events
}

func pack(t testing.TB, sizes ...int) []Row {
	t.Helper()
	packed, err := Pack("a", log(sizes...))
	require.NoError(t, err)
	return packed
}

func read(session string, r store.Range, lastSeq uint64, packed ...Row) ([]*messages.Event, error) {
	page := NewPage(session, r, lastSeq)
	for i := 0; i < len(packed) && !page.Done(); i++ {
		if err := page.Add(packed[i]); err != nil {
			return nil, err
		}
	}
	return page.Finish()
}

func TestRowsAreBoundedAndALargerEventIsAlone(t *testing.T) {
	sizes := []int{30_000, 30_000, 30_000, MaxBytes, 0, 10}
	packed := pack(t, sizes...)

	var firsts []uint64
	for _, row := range packed {
		firsts = append(firsts, row.First)
		require.Equal(t, row.First == 4, len(plain(t, row)) > MaxBytes)
	}
	require.Equal(t, []uint64{1, 3, 4, 5}, firsts)
	events, err := read("a", store.Range{}, 6, packed...)
	require.NoError(t, err)
	require.True(t, slices.EqualFunc(log(sizes...), events, func(a, b *messages.Event) bool { return proto.Equal(a, b) }))
}

// Databases hold these bytes, so another encoding needs a new format.
func TestRowEncodingIsFixed(t *testing.T) {
	require.Equal(t, []Row{{First: 1, Data: []byte("\x08\x08\x01\xa2\x01\x03\x0a\x01x\x05\x08\x02\xa2\x01\x00\x8b\x59\x6d\xa3")}}, pack(t, 1, 0))
}

func TestEveryFlippedBitAndEveryCutIsNoticed(t *testing.T) {
	for _, size := range []int{200, largeEvent} {
		requireEveryChangeNoticed(t, pack(t, 5, 0, size)[0].Data)
	}
}

func requireEveryChangeNoticed(t *testing.T, data []byte) {
	t.Helper()
	for i := range data {
		variants := [][]byte{data[:i]}
		for bit := range 8 {
			flipped := slices.Clone(data)
			flipped[i] ^= 1 << bit
			variants = append(variants, flipped)
		}
		for _, variant := range variants {
			_, err := read("a", store.Range{}, 3, Row{First: 1, Data: variant})
			require.ErrorIs(t, err, ErrDamaged)
			require.ErrorContains(t, err, `session "a", event 1`)
		}
	}
}

func TestRowInTheWrongPlaceIsNoticed(t *testing.T) {
	row := pack(t, 1, 1, 1)[0]
	_, err := read("another", store.Range{}, 3, row)
	require.ErrorIs(t, err, ErrDamaged)

	row.First = 2
	_, err = read("a", store.Range{After: 1}, 4, row)
	require.ErrorContains(t, err, "event 2: event 1 is in its place")
}

func TestRowPastTheEndOfTheLogIsNoticed(t *testing.T) {
	_, err := read("a", store.Range{}, 2, pack(t, 1, 1, 1)...)
	require.ErrorIs(t, err, ErrDamaged)
	require.ErrorContains(t, err, "event 3")
}

func TestSkippedEventsAreNotDecoded(t *testing.T) {
	good, _ := Unseal("a", pack(t, 1, 1)[0].Data)
	// The first event keeps its length and loses its meaning.
	copy(good[1:], "\xff\xff\xff\xff\xff\xff\xff\xff")
	row := Row{First: 1, Data: Seal("a", good)}

	events, err := read("a", store.Range{After: 1}, 2, row)
	require.NoError(t, err)
	require.Len(t, events, 1)
	_, err = read("a", store.Range{}, 2, row)
	require.ErrorIs(t, err, ErrDamaged)
}

func FuzzPage(f *testing.F) {
	body, _ := Unseal("a", pack(f, 5, 0, 200)[0].Data)
	f.Add(body, true, uint64(1), uint64(0), uint64(3), false)
	f.Add(body, true, uint64(1), uint64(1), uint64(2), true)
	compressed, _ := Unseal("a", pack(f, 5, 0, largeEvent)[0].Data)
	f.Add(compressed, true, uint64(1), uint64(0), uint64(3), false)
	f.Add(body, false, uint64(1), uint64(0), uint64(3), false)
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), true, uint64(1), uint64(0), uint64(1), false)
	f.Fuzz(func(t *testing.T, data []byte, seal bool, first, after, last uint64, backward bool) {
		// Sealing lets the fuzzer past the checksum.
		if seal {
			data = Seal("a", slices.Clip(data))
		}
		events, err := read("a", store.Range{After: after, Backward: backward, Bytes: 1 << 30}, last, Row{First: first, Data: data})
		if err != nil {
			require.ErrorIs(t, err, ErrDamaged)
			return
		}
		require.Len(t, events, int(max(after, last)-after))
		for i, event := range events {
			require.Equal(t, after+1+uint64(i), event.GetSeq())
		}
	})
}
