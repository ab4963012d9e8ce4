package rows

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	// skimBytes is the size from which an event is worth skimming. It is alone in its row.
	skimBytes = 1 << 20
	// envelopeBytes reaches past an event's number, time, run and attempt.
	envelopeBytes = 128
)

// Skim is Add for a forward read that wants only what is [Spoken]. Of a huge tool call, thought or other update it
// needs just the start of the row, and takes the event with an empty payload. It reports false for any other row.
func (p *Page) Skim(start Row) bool {
	if start.First != p.next {
		return false
	}
	e := hollow(opening(start.Data))
	if e.GetSeq() != p.next || e.GetToolCall() == nil && e.GetToolCallUpdate() == nil && e.GetAgentThought() == nil && e.GetOtherUpdate() == nil {
		return false
	}
	p.events, p.next, p.wanted = append(p.events, e), p.next+1, p.wanted-1
	return true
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

// hollow decodes the start of an event as if the field that is cut short were empty. It returns nil if it cannot.
func hollow(data []byte) *messages.Event {
	for at := 0; at < len(data); {
		if _, _, size := protowire.ConsumeField(data[at:]); size > 0 {
			at += size
			continue
		}
		_, _, tag := protowire.ConsumeTag(data[at:])
		if e := new(messages.Event); tag > 0 && proto.Unmarshal(append(data[:at+tag], 0), e) == nil {
			return e
		}
		break
	}
	return nil
}
