package transcript

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"
)

const sealBytes = 6

// Position is a place between two items, from which a [Reader] can go on.
type Position struct {
	// Offset is for a caller that shows a long item in parts. A Reader ignores it.
	Offset uint64

	after uint64
	// run is the run in progress.
	run uint64
	// muted is that run while its attempt is one whose text is no reply.
	muted uint64
	// unsent are that run's messages that are not in the conversation yet.
	unsent []uint64
	// due are events before this place that are the next items.
	due []uint64
}

// After returns the position after an event at which no run was in progress, such as a reset.
func After(seq uint64) Position { return Position{after: seq} }

func (p Position) clone() Position {
	p.unsent, p.due = slices.Clone(p.unsent), slices.Clone(p.due)
	return p
}

// Token returns the position as text that [Parse] accepts under the same key alone.
func (p Position) Token(key []byte) string {
	var data []byte
	for _, n := range slices.Concat([]uint64{p.Offset, p.after, p.run, p.muted, uint64(len(p.unsent))}, p.unsent, p.due) {
		data = binary.AppendUvarint(data, n)
	}
	return base64.RawURLEncoding.EncodeToString(append(seal(key, data), data...))
}

// Parse returns the position in a token, or false if it was not made with this key.
func Parse(token string, key []byte) (Position, bool) {
	data, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || len(data) < sealBytes || !hmac.Equal(data[:sealBytes], seal(key, data[sealBytes:])) {
		return Position{}, false
	}
	var numbers []uint64
	for data = data[sealBytes:]; len(data) > 0; {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			return Position{}, false
		}
		numbers, data = append(numbers, n), data[size:]
	}
	if len(numbers) < 5 || numbers[4] > uint64(len(numbers[5:])) {
		return Position{}, false
	}
	lists, split := numbers[5:], numbers[4]
	return Position{Offset: numbers[0], after: numbers[1], run: numbers[2], muted: numbers[3], unsent: lists[:split], due: lists[split:]}, true
}

func seal(key, data []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return mac.Sum(nil)[:sealBytes]
}
