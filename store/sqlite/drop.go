package sqlite

import "context"

// dropBytes is about how much of a log one transaction deletes. Each byte is overwritten, and commits wait meanwhile.
const dropBytes = 1 << 20

const (
	sizeRows    = `SELECT rowid, length(data) FROM events WHERE session = ?`
	sizePieces  = `SELECT rowid, length(data) FROM pieces WHERE session = ?`
	deleteRow   = `DELETE FROM events WHERE rowid = ?`
	deletePiece = `DELETE FROM pieces WHERE rowid = ?`

	selectUndropped = `SELECT session FROM erasures e WHERE num <= ?
		AND (EXISTS (SELECT 1 FROM events WHERE session = e.session) OR EXISTS (SELECT 1 FROM pieces WHERE session = e.session))`
)

// dropSome deletes the start of a log that no session has, and reports whether any may be left.
func (c *conn) dropSome(num int64) (more bool, _ error) {
	// A tiny row still costs its place in a page and in the index.
	const rowBytes = 128
	room := dropBytes
	for _, table := range []struct{ size, delete string }{{sizePieces, deletePiece}, {sizeRows, deleteRow}} {
		var (
			ids  []int64
			id   int64
			size int
		)
		err := c.each(table.size, []any{num}, []any{&id, &size}, func() (bool, error) {
			ids, room = append(ids, id), room-size-rowBytes
			return room > 0, nil
		})
		for i := 0; i < len(ids) && err == nil; i++ {
			err = c.exec(table.delete, ids[i])
		}
		if err != nil || room <= 0 {
			return true, err
		}
	}
	return false, nil
}

// dropLog deletes all of such a log, while commits go on.
func (s *Store) dropLog(ctx context.Context, num int64) (err error) {
	for more := true; more && err == nil; {
		err = s.update(ctx, func(c *conn) (err error) {
			more, err = c.dropSome(num)
			return err
		})
	}
	return err
}

// dropLogs deletes what is left of the logs of the erasures up to a number.
func (s *Store) dropLogs(ctx context.Context, through int64) error {
	var nums []int64
	err := s.view(ctx, func(c *conn) error {
		var num int64
		return c.each(selectUndropped, []any{through}, []any{&num}, func() (bool, error) {
			nums = append(nums, num)
			return true, nil
		})
	})
	for i := 0; i < len(nums) && err == nil; i++ {
		err = s.dropLog(ctx, nums[i])
	}
	return err
}
