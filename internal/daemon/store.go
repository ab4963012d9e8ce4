package daemon

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentruntime/agentruntime/internal/home"
)

// postgresMark is an empty file that says that the home's last server kept its sessions in PostgreSQL.
func (d *daemon) postgresMark() string { return filepath.Join(string(d.Home), "store.postgres") }

// checkStore keeps a server that a verb starts from taking the place of one on PostgreSQL.
// It would show no sessions, and hold the home against the real one's restart.
func (d *daemon) checkStore() error {
	if mark, _ := os.Stat(d.postgresMark()); mark == nil || d.Store != "" || !d.ExitWhenIdle {
		return nil
	}
	return fmt.Errorf("the server of %s keeps its sessions in PostgreSQL, and is not running\n"+
		"start it again with serve --store, or set %s; to use the home's own database, remove %s", d.Home, home.StoreVariable, d.postgresMark())
}

func (d *daemon) noteStore() {
	if d.Store == "" {
		_ = os.Remove(d.postgresMark()) // There is usually none.
	} else if err := os.WriteFile(d.postgresMark(), nil, 0o600); err != nil {
		d.Logger.Warn("the home could not be marked as using PostgreSQL", "cause", err)
	}
}
