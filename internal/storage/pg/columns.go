package pg

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
)

// columns is a group of batches as the arrays that append.sql takes.
type columns struct {
	ids, names                     []string
	epochs                         []uint64
	firsts, lasts                  []int64
	seconds, marks                 []pgtype.Int8
	states                         []int16
	nanos                          []int32
	unfinished, spoken             []bool
	identities, infos, checkpoints [][]byte
	rowsOf, keysOf, labelsOf       bounds
	rowFirsts, keySeqs             []int64
	rows, keys, labels             [][]byte
}

// bounds has the first and last subscript of each batch's share of an array. They count from 1.
type bounds struct{ from, to []int32 }

func (b *bounds) add(before, count int) {
	b.from, b.to = append(b.from, int32(before+1)), append(b.to, int32(before+count))
}

func (c *columns) add(w *rows.Write) {
	var labels [][]byte
	if w.SealedIdentity != nil {
		labels = labelDigests(w.Info.GetLabels())
	}
	if w.Info != nil {
		labels = append(labels, stateLabel(w.State))
	}
	c.marks = append(c.marks, pgtype.Int8{Int64: w.Mark, Valid: w.Info != nil})
	c.states, c.spoken = append(c.states, int16(w.State)), append(c.spoken, w.Spoken)
	at := w.Last.GetTime()
	c.ids, c.names, c.epochs = append(c.ids, w.Session), append(c.names, nameOf(w)), append(c.epochs, w.Epoch)
	c.firsts, c.lasts = append(c.firsts, asSeq(w.First)), append(c.lasts, asSeq(w.Last.GetSeq()))
	c.seconds = append(c.seconds, pgtype.Int8{Int64: at.GetSeconds(), Valid: at != nil})
	c.nanos, c.unfinished = append(c.nanos, at.GetNanos()), append(c.unfinished, w.Unfinished)
	c.identities, c.infos = append(c.identities, w.SealedIdentity), append(c.infos, w.SealedInfo)
	c.checkpoints = append(c.checkpoints, w.SealedCheckpoint)

	c.rowsOf.add(len(c.rows), len(w.Rows))
	for _, row := range w.Rows {
		c.rowFirsts, c.rows = append(c.rowFirsts, asSeq(row.First)), append(c.rows, row.Data)
	}
	c.keysOf.add(len(c.keys), len(w.Keys)+len(w.Commands))
	for _, key := range w.Keys {
		c.keys, c.keySeqs = append(c.keys, promptKey(key.Key)), append(c.keySeqs, asSeq(key.Seq))
	}
	for _, key := range w.Commands {
		c.keys, c.keySeqs = append(c.keys, commandKey(key.Key)), append(c.keySeqs, asSeq(key.Seq))
	}
	c.labelsOf.add(len(c.labels), len(labels))
	c.labels = append(c.labels, labels...)
}

func (c *columns) args(writer *string) []any {
	return []any{
		writer, c.ids, c.names, c.epochs, c.firsts, c.lasts, c.seconds, c.nanos, c.unfinished,
		c.identities, c.infos, c.checkpoints,
		c.rowsOf.from, c.rowsOf.to, c.keysOf.from, c.keysOf.to, c.labelsOf.from, c.labelsOf.to,
		c.rowFirsts, c.rows, c.keys, c.keySeqs, c.labels,
		c.marks, c.states, c.spoken,
	}
}

// nameOf returns the name that a batch gives its session, or "" if it gives none.
func nameOf(w *rows.Write) string {
	if w.Creates || w.Renamed {
		return w.Info.GetName()
	}
	return ""
}

// maxText keeps an id or a name within what an index entry can hold.
const maxText = 2000

func storable(text string) bool {
	return len(text) <= maxText && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// asText turns an id or a name that the server would refuse into one that no session has.
func asText(text string) string {
	if !storable(text) {
		return ""
	}
	return text
}

// asSeq turns a number that the server would refuse into one that no log reaches.
func asSeq(seq uint64) int64 { return int64(min(seq, math.MaxInt64)) }

// digest is the SHA-256 of the key's length as a varint, the key and the value.
func digest(key, value string) []byte {
	data := binary.AppendUvarint(nil, uint64(len(key)))
	sum := sha256.Sum256(append(append(data, key...), value...))
	return sum[:]
}

func labelDigests(labels map[string]string) (digests [][]byte) {
	for key, value := range labels {
		digests = append(digests, digest(key, value))
	}
	return digests
}

// stateLabel is too short to be the digest of a label.
func stateLabel(state messages.SessionState) []byte { return []byte{byte(state)} }
