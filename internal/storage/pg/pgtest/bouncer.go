//go:build unix

package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Bouncer starts a PgBouncer in front of the server, which stops with the test, and returns the URL
// of a database behind it. Each setting is name=value.
func (s *Server) Bouncer(t testing.TB, database string, settings ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		// Debian keeps it off most users' PATH.
		program = "/usr/sbin/pgbouncer"
	}
	addr, err := FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	_, listen, _ := net.SplitHostPort(addr)
	file := filepath.Join(s.Dir, "pgbouncer"+listen+".ini")
	config := fmt.Sprintf("[databases]\n* = host=%s port=%s user=postgres password=%s\n"+
		"[pgbouncer]\nlisten_addr = %[1]s\nlisten_port = %[4]s\nunix_socket_dir =\nauth_type = any\n%s\n",
		host, port, s.Password, listen, strings.Join(settings, "\n"))
	if err := os.WriteFile(file, []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := s.command("", file)
	cmd.Path, cmd.Args[0] = program, program
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; install PgBouncer (on Debian: apt-get install pgbouncer)", err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	url := strings.Replace(s.URL(database), s.Addr, addr, 1)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := Exec(url, ""); err == nil {
			return url
		} else if time.Now().After(deadline) {
			t.Fatalf("PgBouncer takes no connections: %v", err)
		}
	}
}
