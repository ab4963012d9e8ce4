package rows

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func plain(t *testing.T, row Row) []byte {
	t.Helper()
	data, intact := Unseal("a", row.Data)
	require.True(t, intact)
	data, err := expand(data)
	require.NoError(t, err)
	return data
}

// noise is random bytes, and then zeros.
func noise(random, zeros int) []byte {
	data := make([]byte, random+zeros)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[:random])
	return data
}

func attachment(data []byte) []*messages.Event {
	content := []*messages.Content{{Block: &messages.Content_Image{Image: &messages.Image{Data: data}}}}
	return []*messages.Event{{Seq: 1, Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Content: content}}}}
}

func TestOnlyARowWithALargeEventIsCompressed(t *testing.T) {
	for _, row := range pack(t, slices.Repeat([]int{400}, 500)...) {
		require.Len(t, row.Data, len(plain(t, row))+sumBytes)
	}
	require.Less(t, len(pack(t, 400, largeEvent, 400)[0].Data), 100)
}

func TestAnyBytesComeBackFromTheRoomThatTheyWereGiven(t *testing.T) {
	for _, random := range []int{0, 1, 600, chunkBytes - 1, chunkBytes, 3*chunkBytes + 1} {
		for _, zeros := range []int{0, 600, 2 * chunkBytes} {
			for _, want := range [][]byte{noise(random, zeros), append(noise(0, zeros), noise(random, 0)...)} {
				compressed := compress(slices.Clone(want))
				require.LessOrEqual(t, len(compressed), len(want)+growth(len(want)))
				got, err := expand(compressed)
				require.NoError(t, err)
				require.True(t, bytes.Equal(want, got), "%d random bytes, %d zeros", random, zeros)
			}
		}
	}
}

func allocated(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestAHugeRowIsCompressedWithoutASecondCopy(t *testing.T) {
	const size, encoder = 12 << 20, 5 << 20
	for _, random := range []int{size, size / 8} {
		events := attachment(noise(random, size-random))
		var packed []Row
		require.Less(t, allocated(func() { packed, _ = Pack("a", events) }), size+size/8+encoder)
		require.Less(t, cap(packed[0].Data), 2*len(packed[0].Data), "a small row must not keep the room of a huge one")
		require.Less(t, allocated(func() {
			_, err := read("a", store.Range{}, 1, packed...)
			require.NoError(t, err)
		}), 2*size+1<<20, "one copy is the event")
	}
}

func TestACompressedRowThatPassesItsChecksumCanStillBeDamaged(t *testing.T) {
	good, _ := Unseal("a", pack(t, 5000)[0].Data)
	sized := func(size uint32) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{compressedMark}, size), good[headerBytes:]...)
	}
	for name, data := range map[string][]byte{
		"no size": good[:3], "no frame": good[:headerBytes], "cut": good[:len(good)-2], "more": append(slices.Clone(good), 1, 2, 3, 4, 5),
		"too small": sized(100), "too large": sized(9000), "absurd": sized(1 << 31),
	} {
		_, err := read("a", store.Range{}, 1, Row{First: 1, Data: Seal("a", slices.Clip(data))})
		require.ErrorIs(t, err, ErrDamaged, name)
		require.ErrorContains(t, err, `session "a", event 1: its row cannot be decompressed`, name)
	}
}

func TestCompressionWorksInAndOutOfABubble(t *testing.T) {
	roundTrip := func(t *testing.T) { require.Greater(t, len(plain(t, pack(t, 300_000)[0])), 300_000) }
	synctest.Test(t, roundTrip)
	synctest.Test(t, roundTrip)
	roundTrip(t)
}

func BenchmarkRowOfSourceCode(b *testing.B) {
	source, err := os.ReadFile("../../../messages/events.pb.go")
	require.NoError(b, err)
	for _, size := range []int{400, 600, 4000, 60_000} {
		events := attachment(source[:size])
		packed, err := Pack("a", events)
		require.NoError(b, err)
		b.Run(fmt.Sprint("pack/", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Pack("a", events)
			}
			b.ReportMetric(float64(len(packed[0].Data)), "stored-B")
		})
		b.Run(fmt.Sprint("read/", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = read("a", store.Range{}, 1, packed...)
			}
		})
	}
}
