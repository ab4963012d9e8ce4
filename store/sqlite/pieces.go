package sqlite

import (
	"database/sql"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

const (
	insertRow    = `INSERT INTO events (session, first_seq, data) VALUES (?, ?, ?)`
	insertHollow = `INSERT INTO events (session, first_seq, data) VALUES (?, ?, x'')`
	insertPiece  = `INSERT INTO pieces (session, first_seq, place, data) VALUES (?, ?, ?, ?)`
	countPieces  = `SELECT coalesce(sum(length(data)), 0) FROM pieces WHERE session = ? AND first_seq = ?`
	selectPieces = `SELECT data FROM pieces WHERE session = ? AND first_seq = ? ORDER BY place`
)

func (c *conn) writeRow(num int64, row rows.Row) error {
	if len(row.Data) <= rows.PieceBytes {
		return c.exec(insertRow, num, int64(row.First), row.Data)
	}
	place := 0
	for piece := range slices.Chunk(row.Data, rows.PieceBytes) {
		if err := c.exec(insertPiece, num, int64(row.First), place, piece); err != nil {
			return err
		}
		place++
	}
	return c.exec(insertHollow, num, int64(row.First))
}

// skimRow offers a page the start of a row: see [rows.Page.Skim].
func (c *conn) skimRow(page *rows.Page, num, first int64, data []byte) (taken bool, err error) {
	if len(data) == 0 {
		_, err = c.first(selectPieces, []any{num, first}, &data)
	}
	return err == nil && page.Skim(rows.Row{First: uint64(first), Data: data}), err
}

// wholeRow joins a row's pieces, if it has any. One that lacks a piece then fails its checksum.
func (c *conn) wholeRow(num, first int64, data []byte) (rows.Row, error) {
	row := rows.Row{First: uint64(first), Data: data}
	if len(data) > 0 {
		return row, nil
	}
	var size int
	if _, err := c.first(countPieces, []any{num, first}, &size); err != nil {
		return row, err
	}
	reclaim.Before(size)
	row.Data = make([]byte, 0, size)
	var piece sql.RawBytes
	err := c.each(selectPieces, []any{num, first}, []any{&piece}, func() (bool, error) {
		row.Data = append(row.Data, piece...)
		return true, nil
	})
	return row, err
}
