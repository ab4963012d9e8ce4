package sqlite

import (
	"database/sql"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	selectNamed    = `SELECT num FROM sessions WHERE name = ?`
	renameSession  = `UPDATE sessions SET name = ? WHERE num = ?`
	renameLabels   = `UPDATE labels SET name = ? WHERE name = ?`
	selectLabels   = `SELECT json_group_object(key, value) FROM labels WHERE name = ?`
	insertLabel    = `INSERT INTO labels (key, value, name, shelf) VALUES (?, ?, ?, ?)`
	updateIdentity = `UPDATE entries SET identity = ? WHERE session = ?`
	updateState    = `UPDATE sessions SET state = ?, mark = ? WHERE num = ?`
	shelveSession  = `UPDATE sessions SET shelf = ? WHERE num = ?`
	shelveLabels   = `UPDATE labels SET shelf = ? WHERE name = ?`
)

// follow brings the indexes and the feed up to date with a batch's Info. Most have nothing new for them.
func (c *conn) follow(h head, w *rows.Write) error {
	if h.mark == w.Mark && !w.Renamed && !w.Relabelled {
		return nil
	}
	if err := c.shelve(&h, w.State); err != nil {
		return err
	}
	if w.Renamed {
		if err := c.rename(&h, w.Info.GetName()); err != nil {
			return err
		}
	}
	var oldLabels sql.NullString
	if w.Relabelled {
		if _, err := c.first(selectLabels, []any{h.name}, &oldLabels); err != nil {
			return err
		}
		if err := c.relabel(&h, w); err != nil {
			return err
		}
	}
	return c.noteChange(messages.ChangeKind_CHANGE_KIND_CHANGED, &h, oldLabels)
}

// shelf returns the key of a state in the indexes. The two states that share one are those of a
// session with a live agent, so a list of either passes over no more sessions than there are agents.
func shelf(state messages.SessionState) int64 {
	if state == messages.SessionState_SESSION_STATE_RUNNING {
		state = messages.SessionState_SESSION_STATE_READY
	}
	return int64(state)
}

// shelve moves a session in the indexes, if its new state belongs elsewhere.
func (c *conn) shelve(h *head, state messages.SessionState) error {
	from, to := shelf(h.state), shelf(state)
	if h.state = state; from == to {
		return nil
	}
	if err := c.exec(shelveSession, to, h.num); err != nil {
		return err
	}
	return c.exec(shelveLabels, to, h.name)
}

func (c *conn) rename(h *head, name string) error {
	if err := c.exec(renameLabels, name, h.name); err != nil {
		return err
	}
	h.name = name
	return c.exec(renameSession, name, h.num)
}

func (c *conn) relabel(h *head, w *rows.Write) error {
	if err := c.exec(deleteLabels, h.num); err != nil {
		return err
	}
	if err := c.addLabels(h, w.Info.GetLabels()); err != nil {
		return err
	}
	return c.exec(updateIdentity, w.SealedIdentity, h.num)
}

func (c *conn) addLabels(h *head, labels map[string]string) error {
	for key, value := range labels {
		if err := c.exec(insertLabel, key, value, h.name, shelf(h.state)); err != nil {
			return err
		}
	}
	return nil
}
