package daemon

import (
	"fmt"
	"os"

	"github.com/agentruntime/agentruntime/internal/app/home"
)

// checkStore keeps a server that a verb starts from taking the place of one on PostgreSQL.
// It would show no sessions, and hold the home against the real one's restart.
func (d *daemon) checkStore() error {
	if mark, _ := os.Stat(d.Home.PostgresMark()); mark == nil || d.Store != "" || !d.ExitWhenIdle {
		return nil
	}
	return fmt.Errorf("the server of %s keeps its sessions in PostgreSQL, and is not running\n"+
		"start it again with serve --store, or set %s; to use the home's own database, remove %s", d.Home, home.StoreVariable, d.Home.PostgresMark())
}

func (d *daemon) noteStore() {
	if d.Store == "" {
		_ = os.Remove(d.Home.PostgresMark()) // There is usually none.
	} else if err := os.WriteFile(d.Home.PostgresMark(), nil, 0o600); err != nil {
		d.Logger.Warn("the home could not be marked as using PostgreSQL", "cause", err)
	}
}
