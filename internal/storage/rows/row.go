// Package rows holds what every SQL store shares and no database is needed for: how events are
// packed into rows, which batches are accepted, and how rows make up the answer to a read.
package rows

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/messages"
)

// ErrDamaged means that stored bytes are missing, or are not the ones that were written.
var ErrDamaged = errors.New("stored data is damaged")

// MaxBytes bounds a row of several events, and so what a read of one event must load.
const MaxBytes = 64 << 10

// PieceBytes is the size of the pieces in which a store passes a long row through its driver. Drivers copy a whole value.
const PieceBytes = 1 << 20

const sumBytes = 4

// Row is a run of adjacent events of one session.
type Row struct {
	// First is the sequence number of the first event.
	First uint64
	// Data is each event's length as a varint and its protobuf encoding, all compressed if an event is large, then a checksum.
	Data []byte
}

// Pack encodes adjacent events into as few rows as MaxBytes allows. A larger event has its own.
func Pack(session string, events []*messages.Event) ([]Row, error) {
	var (
		packed        []Row
		data, encoded []byte
		first         uint64
		large         bool
	)
	finish := func() {
		if large && len(data) <= mostPlain {
			data = compress(data)
		}
		packed, data, large = append(packed, Row{First: first, Data: Seal(session, data)}), nil, false
	}
	for i, e := range events {
		var err error
		encoded = event.AppendSmall(encoded[:0], e)
		size, length := len(encoded), 0
		if size == 0 {
			length = proto.Size(e)
			size = protowire.SizeBytes(length)
		}
		if data != nil && len(data)+size+sumBytes > MaxBytes {
			finish()
		}
		if data == nil {
			reclaim.Before(size)
			// The events that follow are likely of this one's size.
			first, data = e.GetSeq(), make([]byte, 0, max(size, min(size*(len(events)-i), MaxBytes))+growth(size)+sumBytes)
		}
		if large = large || size >= largeEvent; len(encoded) > 0 {
			data = append(data, encoded...)
		} else if data, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(binary.AppendUvarint(data, uint64(length)), e); err != nil {
			return nil, fmt.Errorf("event %d of session %q cannot be encoded: %w", e.GetSeq(), session, err)
		}
	}
	if data != nil {
		finish()
	}
	return packed, nil
}

// split verifies a row and appends its events to dst, still encoded, so that skipping one is cheap.
func (r Row) split(session string, dst [][]byte) ([][]byte, error) {
	data, ok := Unseal(session, r.Data)
	if !ok {
		return nil, damaged(session, r.First, "its row fails the checksum")
	}
	data, err := expand(data)
	if err != nil {
		return nil, damaged(session, r.First, "its row cannot be decompressed: "+err.Error())
	}
	for len(data) > 0 {
		event, n := protowire.ConsumeBytes(data)
		if n < 0 {
			return nil, damaged(session, r.First, "its row is cut short")
		}
		dst, data = append(dst, event), data[n:]
	}
	return dst, nil
}

func decode(session string, seq uint64, data []byte) (*messages.Event, error) {
	reclaim.Before(len(data))
	e, err := event.Decode(data)
	if err != nil {
		return nil, damaged(session, seq, err.Error())
	}
	if e.GetSeq() != seq {
		return nil, damaged(session, seq, fmt.Sprintf("event %d is in its place", e.GetSeq()))
	}
	return e, nil
}

func damaged(session string, seq uint64, how string) error {
	return fmt.Errorf("%w: session %q, event %d: %s", ErrDamaged, session, seq, how)
}

// Seal appends a checksum to data. It covers the session's id, so that a damaged index cannot
// pass off one session's data as another's.
func Seal(session string, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, checksum(session, data))
}

// Unseal returns the data that Seal was given, and whether it is intact.
func Unseal(session string, sealed []byte) ([]byte, bool) {
	end := len(sealed) - sumBytes
	if end < 0 || binary.LittleEndian.Uint32(sealed[end:]) != checksum(session, sealed[:end]) {
		return nil, false
	}
	return sealed[:end], true
}

func checksum(session string, data []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum([]byte(session), table), table, data)
}
