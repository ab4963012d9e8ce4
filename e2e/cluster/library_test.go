//go:build e2e && linux

package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	embedded "github.com/agentruntime/agentruntime/cluster"
)

const hostArgument = "library-host"

// host is a program that embeds a node. It makes a session, and prints a reply from that one and from "s".
func host(database, address, cwd string) (err error) {
	ctx := context.Background()
	rt, err := agentruntime.Open(ctx, agentruntime.Config{
		Cluster: embedded.New(embedded.Options{Database: database, Address: address, Lease: longLease}),
		Agents:  map[string]agentruntime.Agent{scripted: {Command: []string{os.Args[0], agentArgument, filepath.Join(cwd, "agent")}}},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(ctx)) }()
	own, err := rt.NewSession(ctx, agentruntime.SessionOptions{
		Name: "own", Agent: scripted, Cwd: cwd, Model: "large", Mode: "plan", Options: map[string]string{"effort": "high"},
	})
	if err != nil {
		return err
	}
	remote, err := rt.Session(ctx, "s")
	if err != nil {
		return err
	}
	for s, text := range map[*agentruntime.Session]string{own: "Remember " + marker, remote: "hello"} {
		run, err := s.Prompt(ctx, agentruntime.Text(text))
		if err != nil {
			return err
		}
		result, err := run.Wait(ctx)
		if err != nil {
			return err
		}
		info, err := s.Info(ctx)
		if err != nil {
			return err
		}
		fmt.Println(info.GetName(), "on", info.GetNode(), result.Reply)
	}
	return nil
}

func TestLibraryJoinsTheSameClusterAndHandsItsSessionOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease).grow(1)
	_, server := c.marked("s")
	address, cwd := freeAddr(t), c.creation("own").GetCwd()
	var stderr strings.Builder
	program := exec.CommandContext(c.ctx, must(os.Executable())(t), hostArgument, c.db.URL("postgres"), address, cwd)
	program.Env, program.Stderr = c.rig.Env, &stderr

	output, err := program.Output()

	require.NoError(t, err, stderr.String())
	require.Empty(t, stderr.String(), "a library is silent")
	require.Regexp(t, "(?m)^s on "+server.name+" .*"+kept, string(output))
	require.Regexp(t, "(?m)^own on "+address+" .*"+kept, string(output))
	require.Contains(t, session{c, "own", cwd}.ask(server, "next"), kept)
}
