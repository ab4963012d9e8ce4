//go:build e2e && linux

package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	marker = "MARKER-plum"
	// kept is how the scripted agent says that it has a session's settings, none its default, and the marker.
	kept = "model=large mode=plan effort=high, and remember " + marker
)

// session has a working folder of its own.
type session struct {
	*cluster
	name, cwd string
}

func (c *cluster) creation(name string) *messages.CreateSessionRequest {
	cwd := filepath.Join(c.rig.Work, name)
	require.NoError(c.t, os.MkdirAll(cwd, 0o700))
	return &messages.CreateSessionRequest{
		Name: name, Agent: scripted, Cwd: cwd,
		Config: &messages.Settings{Model: "large", Mode: "plan", Options: map[string]string{"effort": "high"}},
	}
}

// create also holds the test to the promise that two agents never work in one folder.
func (c *cluster) create(via api, request *messages.CreateSessionRequest) session {
	c.t.Helper()
	must(via.CreateSession(c.ctx, request))(c.t)
	c.t.Cleanup(func() {
		assert.NoFileExists(c.t, filepath.Join(request.GetCwd(), overlapFile), "two agents worked in one folder")
	})
	return session{c, request.GetName(), request.GetCwd()}
}

// marked returns a session that was told the marker, and its owner.
func (c *cluster) marked(name string) (session, *node) {
	c.t.Helper()
	via := c.other()
	s := c.create(via, c.creation(name))
	require.Contains(c.t, s.ask(via, "Remember "+marker), kept)
	return s, s.owner(via)
}

func (s session) info(via api) *messages.SessionInfo {
	s.t.Helper()
	return must(via.GetSession(s.ctx, &messages.GetSessionRequest{Session: s.name}))(s.t).GetSession()
}

func (s session) owner(via api) *node {
	s.t.Helper()
	name := s.info(via).GetNode()
	i := slices.IndexFunc(s.nodes, func(n *node) bool { return n.name == name })
	require.NotEqual(s.t, -1, i, "%s is on the node %q", s.name, name)
	return s.nodes[i]
}

func content(text string) []*messages.Content {
	return []*messages.Content{{Block: &messages.Content_Text{Text: text}}}
}

func (s session) prompt(text string) *messages.PromptRequest {
	return &messages.PromptRequest{Session: s.name, Content: content(text)}
}

func (s session) begin(via api, text string) (run uint64) {
	s.t.Helper()
	return must(via.Prompt(s.ctx, s.prompt(text)))(s.t).GetRun()
}

func (s session) ask(via api, text string) (reply string) {
	s.t.Helper()
	return s.end(via, s.begin(via, text), completed).reply()
}

// hold returns once the agent is in the middle of a turn.
func (s session) hold(via api) (run uint64) {
	s.t.Helper()
	run = s.begin(via, hold)
	s.await(via, run, func(e *messages.Event) bool { return e.GetAgentMessage() != nil })
	return run
}

func (s session) release() { rig.WriteFile(s.t, filepath.Join(s.cwd, releaseFile), "") }

// await follows a run up to an event.
func (s session) await(via api, run uint64, wanted func(*messages.Event) bool) {
	s.t.Helper()
	events := must(watch(s.ctx, via, &messages.WatchRequest{Session: s.name, Run: run, Follow: true}, wanted))(s.t)
	require.True(s.t, slices.ContainsFunc(events, wanted), "the run ended first: %v", events)
}

// end follows a run to its end, which must have the status.
func (s session) end(via api, run uint64, status messages.RunStatus) log {
	s.t.Helper()
	events := must(watch(s.ctx, via, &messages.WatchRequest{Session: s.name, Run: run, Follow: true}, nil))(s.t)
	require.NotEmpty(s.t, events)
	ended := events[len(events)-1].GetRunEnded()
	require.Equal(s.t, status.String(), ended.GetStatus().String(), "run %d of %s: %v", run, s.name, ended)
	return events
}

// log returns the whole log, which must have no gap, and nothing of a run after that run's end.
func (s session) log(via api) log {
	s.t.Helper()
	events := must(watch(s.ctx, via, &messages.WatchRequest{Session: s.name}, nil))(s.t)
	ended := map[uint64]bool{}
	for i, e := range events {
		require.EqualValues(s.t, i+1, e.GetSeq())
		require.False(s.t, ended[e.GetRun()], "after its run's end: %v", e)
		ended[e.GetRun()] = e.GetRunEnded() != nil
	}
	return events
}

// journal returns the prompts that reached an agent, on any node.
func (s session) journal() []string {
	text, _ := os.ReadFile(filepath.Join(s.cwd, journalFile))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// agent returns the process id of the session's one agent.
func (s session) agent() (pid int) {
	s.t.Helper()
	processes := rig.ProcessesIn(s.t, s.cwd)
	require.Len(s.t, processes, 1)
	for pid = range processes {
		break
	}
	return pid
}

type log []*messages.Event

// watch gathers a stream's events to its end, or through the batch with one that is the last wanted.
func watch(ctx context.Context, via api, request *messages.WatchRequest, last func(*messages.Event) bool) (events log, err error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := via.Watch(ctx, request)
	if err != nil {
		cancel()
		return nil, err
	}
	defer func() {
		cancel()
		_ = stream.Close()
	}()
	for stream.Receive() {
		batch := stream.Msg().GetEvents()
		if events = append(events, batch...); last != nil && slices.ContainsFunc(batch, last) {
			break
		}
	}
	return events, stream.Err()
}

func (l log) reply() string {
	var reply strings.Builder
	for _, message := range payloads(l, (*messages.Event).GetAgentMessage) {
		reply.WriteString(message.GetText())
	}
	return reply.String()
}

// lines makes two logs easy to compare.
func (l log) lines() (lines []string) {
	for _, e := range l {
		lines = append(lines, fmt.Sprint(e))
	}
	return lines
}

func payloads[P any](l log, get func(*messages.Event) *P) (all []*P) {
	for _, e := range l {
		if payload := get(e); payload != nil {
			all = append(all, payload)
		}
	}
	return all
}
