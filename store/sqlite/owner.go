package sqlite

import (
	"context"
	"database/sql"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	selectHead       = `SELECT num, epoch, last_seq, unfinished, name, state, mark, unread, info IS NULL FROM sessions WHERE id = ?`
	updateEpoch      = `UPDATE sessions SET epoch = ? WHERE num = ?`
	selectCheckpoint = `SELECT data FROM checkpoints WHERE session = ?`

	deleteKeys       = `DELETE FROM prompt_keys WHERE session = ?`
	deleteCommands   = `DELETE FROM command_keys WHERE session = ?`
	deleteCheckpoint = `DELETE FROM checkpoints WHERE session = ?`
	deleteEntry      = `DELETE FROM entries WHERE session = ?`
	deleteLabels     = `DELETE FROM labels WHERE name = (SELECT name FROM sessions WHERE num = ?)`
	deleteSession    = `DELETE FROM sessions WHERE num = ?`
)

type head struct {
	rows.Head
	id, name string
	// num stands for the session in the other tables, and is shorter than its id.
	num        int64
	unfinished bool
	// state and mark are the [rows.Standing] of its entry.
	state messages.SessionState
	mark  int64
	// unread says that it has text which the search index may lack.
	unread bool
	// longInfo says that its Info is in its entry, as all were in format 1.
	longInfo bool
}

// lookup returns nil if there is no such session.
func (c *conn) lookup(id string) (*head, error) {
	h := &head{id: id}
	var epoch int64
	if found, err := c.first(selectHead, []any{id}, &h.num, &epoch, &h.LastSeq, &h.unfinished, &h.name, &h.state, &h.mark, &h.unread, &h.longInfo); !found {
		return nil, err
	}
	h.Epoch = uint64(epoch)
	return h, nil
}

// onSession makes a transaction's body that fails if there is no such session.
func onSession(id string, do func(*conn, *head) error) func(*conn) error {
	return func(c *conn) error {
		h, err := c.lookup(id)
		if err != nil {
			return err
		}
		if h == nil {
			return rows.NotFound(id)
		}
		return do(c, h)
	}
}

// Claim implements [store.Store]. It leaves out a damaged checkpoint, as the log can replace it.
func (s *Store) Claim(ctx context.Context, id string) (store.Claim, error) {
	var claim store.Claim
	err := s.update(ctx, onSession(id, func(c *conn, h *head) error {
		s.recent.set(id, nil)
		var sealed []byte
		if _, err := c.first(selectCheckpoint, []any{h.num}, &sealed); err != nil {
			return err
		}
		claim = store.Claim{Epoch: h.Epoch + 1, LastSeq: h.LastSeq}
		claim.Checkpoint, _ = rows.Unseal(id, sealed)
		return c.exec(updateEpoch, int64(claim.Epoch), h.num)
	}))
	if err != nil {
		return store.Claim{}, err
	}
	return claim, nil
}

// Delete implements [store.Store]. Soon after it, the session's text leaves the files and they shrink.
func (s *Store) Delete(ctx context.Context, id string, epoch uint64) error {
	defer s.erasing.wake()
	defer s.changed.ring()
	var (
		num  int64
		more bool
	)
	err := s.update(ctx, onSession(id, func(c *conn, h *head) (err error) {
		if err := h.Owned(id, epoch); err != nil {
			return err
		}
		s.recent.set(id, nil)
		if err := c.noteChange(messages.ChangeKind_CHANGE_KIND_DELETED, h, sql.NullString{}); err != nil {
			return err
		}
		for _, query := range []string{deleteKeys, deleteCommands, deleteCheckpoint, deleteEntry, deleteLabels, deleteSession, insertErasure} {
			if err := c.exec(query, h.num); err != nil {
				return err
			}
		}
		num = h.num
		more, err = c.dropSome(num)
		return err
	}))
	if err == nil && more {
		// The session is gone, and erasing goes on with whatever this leaves.
		_ = s.dropLog(ctx, num)
	}
	return err
}
