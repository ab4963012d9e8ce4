package sqlite

import (
	"context"
	"crypto/sha256"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	selectCommand = `SELECT seq FROM command_keys WHERE session = ? AND key = ?`
	selectPin     = `SELECT value FROM pins WHERE key = ?`
	insertPin     = `INSERT INTO pins (key, value) VALUES (?, ?)`
)

// Commanded implements [store.Keeper].
func (s *Store) Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error) {
	var done *messages.CommandDone
	err := s.view(ctx, onSession(id, func(c *conn, h *head) error {
		var seq uint64
		if found, err := c.first(selectCommand, []any{h.num, key}, &seq); !found {
			return err
		}
		events, err := c.read(h, store.Range{After: seq - 1, Through: seq})
		if len(events) > 0 {
			done = events[0].GetCommandDone()
		}
		return err
	}))
	return done, err
}

// Pin implements [store.Keeper].
func (s *Store) Pin(ctx context.Context, key, value string) (string, error) {
	transact := s.update
	if value == "" {
		transact = s.view
	}
	hash := sha256.Sum256([]byte(key))
	err := transact(ctx, func(c *conn) error {
		if found, err := c.first(selectPin, []any{hash[:]}, &value); found || err != nil || value == "" {
			return err
		}
		return c.exec(insertPin, hash[:], value)
	})
	if err != nil {
		return "", err
	}
	return value, nil
}
