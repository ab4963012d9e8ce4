//go:build unix

// Devcluster runs a scratch PostgreSQL server and three nodes on loopback, until Ctrl-C.
// Its argument is the runtime's binary. "make cluster" runs it.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
)

const (
	size = 3
	// No node will be left to take the sessions, so a long drain would serve nobody.
	config = "[cluster]\ndrain_timeout = \"2s\"\n"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: devcluster RUNTIME")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "devcluster:", err)
		os.Exit(1)
	}
}

// cluster is what the nodes share.
type cluster struct {
	binary, dir, token string
	db                 *pgtest.Server
	nodes              sync.WaitGroup
}

func run(binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	c := &cluster{binary: binary, token: rand.Text()}
	if c.dir, err = os.MkdirTemp("", "cluster"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.dir)) }()
	if c.db, err = pgtest.Start(); err != nil {
		return err
	}
	defer c.db.Close()
	defer c.nodes.Wait()
	running, stopNodes := context.WithCancel(ctx)
	defer stopNodes()

	fmt.Println("PostgreSQL at", c.db.Addr)
	var urls []string
	for i := range size {
		url, err := c.start(running, filepath.Join(c.dir, fmt.Sprint("node", i+1)))
		if err != nil {
			return err
		}
		urls = append(urls, url)
	}
	fmt.Printf(`
In another terminal:

  export AGENTRUNTIME_TOKEN=%[1]s
  ADDR=%[2]s
  %[3]s --addr $ADDR nodes
  %[3]s --addr $ADDR new first --agent demo --cwd "$PWD"
  %[3]s --addr $ADDR prompt first "Remember MARKER-plum."
  %[3]s --addr $ADDR show first

Then kill -9 the session's node, and prompt again. Ctrl-C stops the cluster and deletes its data.
`, c.token, strings.Join(urls, ","), binary)
	<-ctx.Done()
	fmt.Println("stopping")
	return nil
}

// start returns the URL of a node's API, once it listens. The node ends with ctx.
func (c *cluster) start(ctx context.Context, home string) (url string, err error) {
	name, nameErr := pgtest.FreeAddr()
	api, apiErr := pgtest.FreeAddr()
	err = errors.Join(nameErr, apiErr, os.Mkdir(home, 0o700), os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600))
	if err != nil {
		return "", err
	}
	log, err := os.Create(filepath.Join(home, "log"))
	if err != nil {
		return "", err
	}
	defer func() { _ = log.Close() }()

	store := "postgres://postgres@" + c.db.Addr + "/postgres?sslmode=disable"
	node := exec.CommandContext(ctx, c.binary, "serve", "--home", home, "--store", store, "--cluster", name, "--listen", api)
	node.Env = append(os.Environ(), "AGENTRUNTIME_TOKEN="+c.token, "PGPASSWORD="+c.db.Password)
	// In a group of its own it gets one signal, from us, and not the terminal's as well.
	node.Stderr, node.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true}
	node.Cancel, node.WaitDelay = func() error { return node.Process.Signal(syscall.SIGTERM) }, 30*time.Second
	stdout, err := node.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := node.Start(); err != nil {
		return "", err
	}
	_, err = bufio.NewReader(stdout).ReadString('\n')
	c.nodes.Go(func() {
		_, _ = io.Copy(io.Discard, stdout)
		if _ = node.Wait(); ctx.Err() == nil {
			fmt.Printf("node %s ended: %s\n", name, node.ProcessState)
		}
	})
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return "", fmt.Errorf("node %s did not start:\n%s", name, said)
	}
	fmt.Printf("node %s: process %d, log %s\n", name, node.Process.Pid, log.Name())
	return "http://" + api, nil
}
