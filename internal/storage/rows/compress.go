package rows

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
)

// A compressed row is a zero, the size of its events as four big-endian bytes, and a Zstandard frame.
// No other row starts with a zero, as no event is empty.
const (
	compressedMark = 0
	headerBytes    = 5
	// largeEvent is the size from which an event has its row compressed. Floods of smaller ones would only be slowed.
	largeEvent = 512
	// mostPlain bounds what a row can make a reader allocate. No database holds a larger value.
	mostPlain = 1 << 30
	// window reaches from a tool's output to the second copy that most agents send with it.
	window     = 1 << 20
	chunkBytes = 128 << 10
)

// encoders are not shared, so that no commit waits for another's huge row.
var encoders = sync.Pool{New: func() any {
	// The options are valid, and the row has its own checksum.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return encoder
}}

// growth is the most that compressing adds to data that has no pattern.
func growth(size int) int { return 32 + size>>12 }

// compress overwrites data as it reads it, so that a huge row is never in memory twice.
func compress(data []byte) []byte {
	pending := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte{compressedMark}, uint32(len(data))))
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	encoder.ResetContentSize(pending, int64(len(data)))
	read, written := 0, 0
	// The encoder copies what it is given, and it fails only if its writer does.
	for chunk := range slices.Chunk(data, chunkBytes) {
		_, _ = encoder.Write(chunk)
		read += len(chunk)
		written += copy(data[written:], pending.Next(read-written))
	}
	_ = encoder.Close()
	if data = append(data[:written], pending.Bytes()...); len(data) < cap(data)/2 {
		// A row may be kept for a while, and would keep all of its old room.
		return append(make([]byte, 0, len(data)+sumBytes), data...)
	}
	return data
}

// expand returns a row's events as they were before any compression.
func expand(data []byte) ([]byte, error) {
	if len(data) == 0 || data[0] != compressedMark {
		return data, nil
	}
	if len(data) < headerBytes || binary.BigEndian.Uint32(data[1:]) > mostPlain {
		return nil, errors.New("it has no valid size")
	}
	size := int(binary.BigEndian.Uint32(data[1:]))
	reclaim.Before(size)
	// A decoder is cheap. It holds a channel, so one that was kept could not be used from a host's tests under synctest.
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	// The spare bytes let the decoder copy in whole words.
	plain, err := decoder.DecodeAll(data[headerBytes:], make([]byte, 0, size+16))
	if err == nil && len(plain) != size {
		err = fmt.Errorf("it has %d bytes in place of %d", len(plain), size)
	}
	return plain, err
}
