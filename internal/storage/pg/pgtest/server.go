//go:build unix

// Package pgtest runs a scratch PostgreSQL server on loopback, for tests, benchmarks and demonstrations.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Server is a PostgreSQL server with a folder of its own. Only Database and NewDatabase are safe
// for concurrent use.
type Server struct {
	// Addr is the server's host and port.
	Addr string
	// Password is that of the user postgres.
	Password string
	// Dir holds the data, and is where the server's processes work.
	Dir string

	bin       string
	settings  []string
	attr      syscall.SysProcAttr
	process   *os.Process
	exited    chan struct{}
	frozen    []int
	databases atomic.Int64
}

// New starts a server that stops with the test. Each setting is name=value.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := Start(settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Start starts a server. It syncs its commits, unless a setting says fsync=off.
func Start(settings ...string) (*Server, error) {
	s := &Server{settings: settings, Password: rand.Text()}
	err := s.create()
	// Another process may take the port before the server does.
	for try := 1; err == nil; try++ {
		if s.Addr, err = FreeAddr(); err != nil {
			break
		}
		failure := s.Up()
		if failure == nil {
			return s, nil
		}
		if try == 3 {
			err = failure
		}
	}
	s.Close()
	return nil, err
}

func (s *Server) create() (err error) {
	if s.bin, err = binaries(); err != nil {
		return err
	}
	if s.attr, err = unprivileged(); err != nil {
		return err
	}
	if s.Dir, err = os.MkdirTemp("", "postgres"); err != nil {
		return err
	}
	if user := s.attr.Credential; user != nil {
		if err := os.Chown(s.Dir, int(user.Uid), int(user.Gid)); err != nil {
			return err
		}
	}
	// The folder keeps other users out, and the server's user must read the file.
	if err := os.WriteFile(filepath.Join(s.Dir, "password"), []byte(s.Password), 0o644); err != nil {
		return err
	}
	initdb := s.command("initdb", "-D", "data", "-U", "postgres", "--pwfile=password", "--auth=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.Env = s.Dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = new(s.attr)
	// Ctrl-C is for the caller, which may want the server to stop last.
	cmd.SysProcAttr.Setpgid = true
	endWithParent(cmd.SysProcAttr)
	return cmd
}

// Up starts a server that is down, at the same address, and waits until it takes connections.
func (s *Server) Up() error {
	host, port, _ := net.SplitHostPort(s.Addr)
	args := []string{"-D", "data", "-h", host, "-p", port, "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	log, err := os.OpenFile(filepath.Join(s.Dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := s.command("postgres", args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for deadline := time.After(2 * time.Minute); Exec(s.URL("postgres"), "") != nil; {
		select {
		case <-exited:
			return fmt.Errorf("PostgreSQL did not start:\n%s", s.Log())
		case <-deadline:
			s.Crash()
			return fmt.Errorf("PostgreSQL takes no connections:\n%s", s.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Down ends every connection, and stops the server cleanly.
func (s *Server) Down() { s.stop(syscall.SIGINT) }

// Crash stops the server at once, so that it must recover from its log.
func (s *Server) Crash() { s.stop(syscall.SIGQUIT) }

func (s *Server) stop(signal syscall.Signal) {
	if s.process != nil {
		s.Thaw()
		_ = s.process.Signal(signal)
		<-s.exited
		s.process = nil
	}
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.Dir)
}

// Log returns what the server has logged.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return string(log)
}

// URL returns the URL of a database.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@%s/%s?sslmode=disable", s.Password, s.Addr, database)
}

// NewDatabase makes an empty database, and returns its URL.
func (s *Server) NewDatabase() (string, error) {
	name := "db" + strconv.FormatInt(s.databases.Add(1), 10)
	return s.URL(name), Exec(s.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE template0")
}

// Database is NewDatabase for a test.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	url, err := s.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// Dump returns the statements that make a database's schema agentruntime again, with its data.
func (s *Server) Dump(database string) ([]byte, error) {
	return s.command("pg_dump", "--schema=agentruntime", "--no-owner", "--inserts", s.URL(database)).Output()
}

// Exec runs statements on a connection of their own.
func Exec(url, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	if strings.TrimSpace(sql) != "" {
		_, err = conn.Exec(ctx, sql)
	}
	return errors.Join(err, conn.Close(ctx))
}
