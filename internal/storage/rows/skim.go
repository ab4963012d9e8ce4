package rows

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/agentruntime/agentruntime/internal/core/event"
)

const (
	// skimBytes is the size from which an event is worth skimming. It is alone in its row.
	skimBytes = 1 << 20
	// envelopeBytes reaches past an event's number, time, run and attempt.
	envelopeBytes = 128
)

// Skim is Add for a forward read that wants only what is [Spoken], and takes an [event.StandIn] for each event that has one.
// It reports false if it needs the whole row, of which it may have been given just the start.
func (p *Page) Skim(start Row) bool {
	p.skimming = true
	if start.First != p.next {
		return false
	}
	e := event.StandIn(opening(start.Data))
	if e != nil {
		p.events, p.next, p.wanted = append(p.events, e), p.next+1, p.wanted-1
	}
	return e != nil
}

// opening returns the first bytes of a huge event, or nil.
func opening(row []byte) []byte {
	if len(row) < headerBytes || row[0] != compressedMark || binary.BigEndian.Uint32(row[1:]) < skimBytes {
		return nil
	}
	decoder, err := zstd.NewReader(bytes.NewReader(row[headerBytes:]), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return nil
	}
	defer decoder.Close()
	data := make([]byte, envelopeBytes)
	if _, err := io.ReadFull(decoder, data); err != nil {
		return nil
	}
	_, length := binary.Uvarint(data)
	return data[max(length, 0):]
}
