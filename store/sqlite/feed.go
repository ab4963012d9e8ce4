package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// A change is kept for keptFor, unless keptChanges newer ones come first.
	keptFor     = 24 * time.Hour
	keptChanges = 1_000_000
	// mostChanges bounds one read or one trim of the feed.
	mostChanges = 1000
)

const (
	insertChange = `INSERT INTO changes (tag, time, kind, session, id, name, state, old_labels, labels)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, (` + selectLabels + `))`
	selectNewest  = `SELECT num, tag FROM changes WHERE num = (SELECT max(num) FROM changes)`
	selectTag     = `SELECT tag FROM changes WHERE num = ?`
	selectChanges = `SELECT num, tag, kind, session, id, name, state, labels, coalesce(old_labels, labels)
		FROM changes WHERE num > ? AND kind IS NOT NULL ORDER BY num`
	selectAges = `SELECT num, time, (SELECT max(num) FROM changes) - num
		FROM changes WHERE num > (SELECT min(num) FROM changes) ORDER BY num`
	deleteChanges = `DELETE FROM changes WHERE num < ?`
	blankChange   = `REPLACE INTO changes (num, tag) SELECT num, tag FROM changes WHERE num = ?`
)

// noteChange adds a session to the feed, as the transaction has it by now.
func (c *conn) noteChange(kind messages.ChangeKind, h *head, oldLabels sql.NullString) error {
	// SQLite's own clock and random numbers would take two fifths of this statement's time.
	return c.exec(insertChange, rand.Int64(), time.Now().Unix(), int64(kind), h.num, h.id, h.name, int64(h.state), oldLabels, h.name)
}

func cursorOf(num, tag int64) string { return fmt.Sprintf("%d-%016x", num, uint64(tag)) }

// Cursor implements [store.Feeder].
func (s *Store) Cursor(ctx context.Context) (string, error) {
	var num, tag int64
	err := s.view(ctx, func(c *conn) error {
		_, err := c.first(selectNewest, nil, &num, &tag)
		return err
	})
	if err != nil {
		return "", err
	}
	return cursorOf(num, tag), nil
}

// Changes implements [store.Feeder]. The store keeps the changes of the last 24 hours, up to a million.
func (s *Store) Changes(ctx context.Context, cursor string, limit int) ([]store.Change, error) {
	if limit <= 0 || limit > mostChanges {
		limit = mostChanges
	}
	for {
		// Listening comes first, so that no commit falls between the read and the wait.
		rung := s.changed.listen()
		var changes []store.Change
		err := s.view(ctx, func(c *conn) (err error) {
			changes, err = c.changes(cursor, limit)
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(changes) > 0 {
			return changes, nil
		}
		select {
		case <-rung:
		case <-s.readers.closed:
			return nil, explain(s.path, errClosed)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *conn) changes(cursor string, limit int) (changes []store.Change, err error) {
	number, _, _ := strings.Cut(cursor, "-")
	num, _ := strconv.ParseInt(number, 10, 64)
	var tag int64
	switch found, err := c.first(selectTag, []any{num}, &tag); {
	case err != nil:
		return nil, err
	case !found || cursorOf(num, tag) != cursor:
		return nil, fmt.Errorf("%w: it is too old, from another store, or newer than a backup that was restored", store.ErrCursor)
	}
	var (
		h                 head
		kind              messages.ChangeKind
		labels, oldLabels []byte
	)
	dest := []any{&num, &tag, &kind, &h.num, &h.id, &h.name, &h.state, &labels, &oldLabels}
	err = c.each(selectChanges, []any{num}, dest, func() (bool, error) {
		info, err := c.info(h.num)
		if err != nil {
			return false, err
		}
		if info == nil {
			info = &messages.SessionInfo{}
		}
		info.Id, info.Name, info.State, info.Labels = h.id, h.name, h.state, nil
		change := store.Change{Cursor: cursorOf(num, tag), Kind: kind, Session: info}
		if json.Unmarshal(labels, &info.Labels) != nil || json.Unmarshal(oldLabels, &change.OldLabels) != nil {
			return false, fmt.Errorf("%w: the labels in change %d cannot be read", rows.ErrDamaged, num)
		}
		if kind == messages.ChangeKind_CHANGE_KIND_CREATED {
			change.OldLabels = nil
		}
		changes = append(changes, change)
		return len(changes) < limit, nil
	})
	return changes, err
}

// trimChanges drops the changes from before a time, and all but so many of the newest.
func (s *Store) trimChanges(ctx context.Context, before time.Time, kept int64) error {
	for {
		var last, count, num, seconds, newer int64
		err := s.view(ctx, func(c *conn) error {
			return c.each(selectAges, nil, []any{&num, &seconds, &newer}, func() (bool, error) {
				if seconds >= before.Unix() && newer < kept {
					return false, nil
				}
				last, count = num, count+1
				return count < mostChanges, nil
			})
		})
		if err != nil || count == 0 {
			return err
		}
		err = s.update(ctx, func(c *conn) error {
			if err := c.exec(deleteChanges, last); err != nil {
				return err
			}
			return c.exec(blankChange, last)
		})
		if err != nil || count < mostChanges {
			return err
		}
	}
}

// bell wakes all who listen. The zero value is ready.
type bell struct {
	mu   sync.Mutex
	rung chan struct{}
}

// listen returns a channel that the next ring closes.
func (b *bell) listen() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
