//go:build e2e && linux

package faults

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == scripted {
		beAgent(os.Args[2], (*agent).turn)
		return
	}
	if len(os.Args) == 3 && os.Args[1] == worker {
		beAgent(turnsFile, role(os.Args[2]).turn)
		return
	}
	rig.Main(m)
}

// world is a rig with the scripted agent, and a client that never starts a server or repeats a call.
type world struct {
	*rig.Rig
	t      *testing.T
	ctx    context.Context
	client *client.Client
	api    messagesconnect.RuntimeServiceClient
}

// newWorld starts no server. The configuration goes on in the scripted agent's table.
func newWorld(t *testing.T, configuration string) *world {
	w := &world{Rig: rig.New(t), t: t, ctx: t.Context()}
	w.client = client.New(client.Options{Home: home.Dir(w.State), Version: "devel"})
	t.Cleanup(w.client.Close)
	w.api = w.client.Running()
	w.configure(configuration)
	return w
}

func (w *world) configure(more string) {
	self, err := os.Executable()
	require.NoError(w.t, err)
	w.Configure(w.t, fmt.Sprintf("[agents.%s]\ncommand = [%q, %q, %q]\n%s", scripted, self, scripted, w.ledger(), more))
}

// ledger is the file in which the scripted agent notes each message that it gets.
func (w *world) ledger() string { return filepath.Join(w.Root, "ledger") }

// serving returns a world with a server, and a session named s.
func serving(t *testing.T) *world {
	w := newWorld(t, "")
	w.Serve(t)
	w.create("s")
	return w
}

func (w *world) create(name string) {
	w.t.Helper()
	w.Run(w.t, "new", name, "--agent", scripted, "--cwd", w.Work)
}

func (w *world) prompt(text string) string {
	w.t.Helper()
	return w.Run(w.t, "prompt", "s", text)
}

// try runs a verb, and returns all its output and its exit status.
func (w *world) try(stdin io.Reader, args ...string) (string, int) {
	cmd := w.Command(rig.Deadline(w.t), args...)
	cmd.Stdin = stdin
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

// fails returns the output of a verb that must exit 1.
func (w *world) fails(args ...string) string {
	w.t.Helper()
	output, status := w.try(nil, args...)
	require.Equal(w.t, 1, status, "%v: %s", args, output)
	return output
}

func say(session, text string) *messages.PromptRequest {
	return &messages.PromptRequest{Session: session, Content: []*messages.Content{{Block: &messages.Content_Text{Text: text}}}}
}

// watch passes on each event until the stream ends.
func (w *world) watch(ctx context.Context, request *messages.WatchRequest, each func(*messages.Event)) error {
	stream, err := w.api.Watch(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for stream.Receive() {
		for _, event := range stream.Msg().GetEvents() {
			each(event)
		}
	}
	return stream.Err()
}

// await returns how a run ends.
func (w *world) await(ctx context.Context, session string, run uint64) (end *messages.RunEnded, err error) {
	err = w.watch(ctx, &messages.WatchRequest{Session: session, Run: run}, func(event *messages.Event) { end = event.GetRunEnded() })
	return end, err
}

// peakMiB is the most memory that the server has held.
func (w *world) peakMiB() int {
	status, err := os.ReadFile(w.proc("status"))
	require.NoError(w.t, err)
	return number(w.t, `VmHWM:\s*(\d+) kB`, string(status)) >> 10
}

func (w *world) proc(name string) string {
	return filepath.Join("/proc", strconv.Itoa(w.Server.Process.Pid), name)
}

// number returns the one that a pattern captures.
func number(t require.TestingT, pattern, text string) int {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, "%s is not in %s", pattern, text)
	value, err := strconv.ParseFloat(strings.TrimSpace(match[1]), 64)
	require.NoError(t, err)
	return int(value)
}
