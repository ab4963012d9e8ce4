package sqlite

import (
	"context"
	"database/sql"
	"errors"

	codes "modernc.org/sqlite/lib"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// A session takes the number of the change that creates it, or that its draft reserved, so no number is used twice.
	insertSession = `INSERT INTO sessions (num, id, name, epoch, last_seq, update_seconds, update_nanos, unfinished, state, mark, unread, shelf, info)
		VALUES (coalesce(?, (SELECT max(num) + 1 FROM changes)), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO NOTHING RETURNING num`
	advanceSession = `UPDATE sessions SET last_seq = ?, update_seconds = ?, update_nanos = ? WHERE num = ?`
	updateSession  = `UPDATE sessions SET last_seq = ?, update_seconds = ?, update_nanos = ?, state = ?, mark = ?, info = ? WHERE num = ?`
	// Naming the flag in the others would rewrite its index entry, even to the same value.
	updateUnfinished = `UPDATE sessions SET unfinished = ? WHERE num = ?`
	insertEntry      = `INSERT INTO entries (session, identity, info) VALUES (?, ?, ?)`
	// It inserts only where the entry was lost.
	updateEntry = `INSERT INTO entries (info, session, identity) VALUES (?, ?, x'')
		ON CONFLICT (session) DO UPDATE SET info = excluded.info`
	insertKey     = `INSERT OR IGNORE INTO prompt_keys (session, key, seq) VALUES (?, ?, ?)`
	insertCommand = `INSERT OR IGNORE INTO command_keys (session, key, seq) VALUES (?, ?, ?)`
	markUnread    = `UPDATE sessions SET unread = 1 WHERE num = ?`
	putCheckpoint = `INSERT OR REPLACE INTO checkpoints (session, data) VALUES (?, ?)`
)

// shortInfo is the size up to which an Info is kept in its session's row. A few such rows still share a page.
const shortInfo = 1000

// Append implements [store.Store]. It commits all the batches in one transaction.
func (s *Store) Append(ctx context.Context, batches []store.Batch) []error {
	errs := make([]error, len(batches))
	writes := make([]*rows.Write, len(batches))
	for i, batch := range batches {
		writes[i], errs[i] = rows.Prepare(batch)
	}
	for {
		culprit, err := s.commit(ctx, writes, errs)
		if err == nil {
			return errs
		}
		if culprit >= 0 && confined(err) {
			writes[culprit], errs[culprit] = nil, err
			continue
		}
		// The rejections are dropped too, as they may rest on writes that were rolled back.
		for i, w := range writes {
			if w != nil {
				errs[i] = err
			}
		}
		return errs
	}
}

// commit puts the rejections in errs. After an error, culprit is the write that met it, or -1.
func (s *Store) commit(ctx context.Context, writes []*rows.Write, errs []error) (culprit int, err error) {
	culprit = -1
	write := func(c *conn) (err error) {
		for i, w := range writes {
			if w == nil {
				continue
			}
			if errs[i], err = c.write(w, &s.recent); err != nil {
				culprit = i
				return err
			}
		}
		return nil
	}
	err = s.writer.borrow(ctx, func(c *conn) error {
		err := c.transact(beginWrite, write)
		if err == nil {
			s.recent.committed(c, writes, errs)
		} else {
			// A commit that failed may be there all the same.
			s.recent.clear()
		}
		return err
	})
	s.announce(writes)
	return culprit, explain(s.path, err)
}

// announce wakes whoever may have more to read after a commit.
func (s *Store) announce(writes []*rows.Write) {
	var changed, spoken bool
	for _, w := range writes {
		if w != nil {
			changed, spoken = changed || w.Info != nil, spoken || w.Spoken
		}
	}
	if changed {
		s.changed.ring()
	}
	if changed || spoken {
		s.indexing.wake()
	} else {
		s.indexing.stir()
	}
}

// confined reports whether a failure may lie with one session, so that the others are worth
// committing without it. To start again on such rare failures is cheaper than a savepoint for each batch.
func confined(err error) bool {
	switch resultCode(err) {
	case codes.SQLITE_CORRUPT, codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG:
		return true
	}
	return errors.Is(err, rows.ErrDamaged)
}

// write rejects a batch before it has changed anything. After an error the transaction is spoilt.
func (c *conn) write(w *rows.Write, known *recent) (rejection, err error) {
	if w.Draft != "" {
		return c.writeDraft(w)
	}
	h, err := known.head(c, w.Session)
	if err != nil {
		return nil, err
	}
	var at *rows.Head
	if h != nil {
		at = &h.Head
	}
	verdict, rejection := w.Check(at)
	switch verdict {
	case rows.Create:
		return c.create(w, sql.NullInt64{})
	case rows.Extend:
		if w.Renamed && w.Info.GetName() != h.name {
			if taken, err := c.first(selectNamed, []any{w.Info.GetName()}, new(int64)); taken || err != nil {
				return w.NameTaken(), err
			}
		}
		return nil, c.extend(h, w)
	case rows.Repeat:
		last, err := c.read(h, store.Range{After: h.LastSeq - 1})
		if err != nil {
			return nil, err
		}
		return w.Repeats(last[0]), nil
	}
	return rejection, nil
}

func (c *conn) create(w *rows.Write, reserved sql.NullInt64) (rejection, err error) {
	h := &head{id: w.Session, name: w.Info.GetName(), state: w.State}
	seconds, nanos := updateTime(w)
	short, long := placeInfo(w)
	created, err := c.first(insertSession,
		[]any{reserved, h.id, h.name, int64(w.Epoch), int64(w.Last.GetSeq()), seconds, nanos, w.Unfinished, int64(h.state), w.Mark, w.Spoken, shelf(h.state), short}, &h.num)
	if err != nil {
		return nil, err
	}
	if !created {
		return w.NameTaken(), nil
	}
	if err := c.exec(insertEntry, h.num, w.SealedIdentity, long); err != nil {
		return nil, err
	}
	if err := c.addLabels(h, w.Info.GetLabels()); err != nil {
		return nil, err
	}
	if err := c.noteChange(messages.ChangeKind_CHANGE_KIND_CREATED, h, sql.NullString{}); err != nil {
		return nil, err
	}
	return nil, c.writeLog(h.num, w)
}

func (c *conn) extend(h *head, w *rows.Write) (err error) {
	if w.SealedInfo == nil {
		seconds, nanos := updateTime(w)
		err = c.exec(advanceSession, int64(w.Last.GetSeq()), seconds, nanos, h.num)
	} else {
		err = c.inform(h, w)
	}
	if err != nil {
		return err
	}
	if w.Unfinished != h.unfinished {
		if err := c.exec(updateUnfinished, w.Unfinished, h.num); err != nil {
			return err
		}
	}
	if w.Spoken && !h.unread {
		if err := c.exec(markUnread, h.num); err != nil {
			return err
		}
	}
	return c.writeLog(h.num, w)
}

// inform advances a session by a batch that has an Info.
func (c *conn) inform(h *head, w *rows.Write) error {
	seconds, nanos := updateTime(w)
	short, long := placeInfo(w)
	if err := c.exec(updateSession, int64(w.Last.GetSeq()), seconds, nanos, int64(w.State), w.Mark, short, h.num); err != nil {
		return err
	}
	// An old Info that stayed behind would pass for the current one if the row lost its own.
	if hasLongInfo(w) || h.longInfo {
		if err := c.exec(updateEntry, long, h.num); err != nil {
			return err
		}
	}
	return c.follow(*h, w)
}

func hasLongInfo(w *rows.Write) bool { return len(w.SealedInfo) > shortInfo }

// placeInfo returns what goes in the session's row, which may be null, and what goes in its entry.
func placeInfo(w *rows.Write) (short any, long []byte) {
	if hasLongInfo(w) {
		return nil, w.SealedInfo
	}
	return w.SealedInfo, []byte{}
}

func (c *conn) writeLog(num int64, w *rows.Write) error {
	for _, row := range w.Rows {
		if err := c.writeRow(num, row); err != nil {
			return err
		}
	}
	for _, key := range w.Keys {
		if err := c.exec(insertKey, num, key.Key, int64(key.Seq)); err != nil {
			return err
		}
	}
	for _, key := range w.Commands {
		if err := c.exec(insertCommand, num, key.Key, int64(key.Seq)); err != nil {
			return err
		}
	}
	if w.SealedCheckpoint == nil {
		return nil
	}
	return c.exec(putCheckpoint, num, w.SealedCheckpoint)
}

func updateTime(w *rows.Write) (seconds sql.NullInt64, nanos int64) {
	at := w.Last.GetTime()
	return sql.NullInt64{Int64: at.GetSeconds(), Valid: at != nil}, int64(at.GetNanos())
}
