package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

const add = "add fix acme Greet the #world"

// printed takes the board's output, a line at a time.
type printed chan string

func (p printed) Write(line []byte) (int, error) {
	p <- string(line)
	return len(line), nil
}

// await returns the lines up to the first that has the text. It gives up if the task that the text begins with fails.
func (p printed) await(ctx context.Context, t *testing.T, text string) (lines string) {
	t.Helper()
	for {
		select {
		case line := <-p:
			if lines += line; strings.Contains(line, text) {
				return lines
			}
			require.NotContains(t, line, strings.Fields(text)[0]+" failed ", lines)
		case <-ctx.Done():
			require.FailNow(t, "the board never printed "+text, lines)
		}
	}
}

func newRepo(t *testing.T, dir string) string {
	t.Helper()
	git := exec.CommandContext(t.Context(), "sh", "-ec",
		"git init -q; echo hello > greeting.txt; git add .; git -c user.name=Ann -c user.email=ann@example.com commit -qm first")
	git.Dir = dir
	out, err := git.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return dir
}

// desk is a board on scripted agents.
type desk struct {
	*testkit.Kit
	t        *testing.T
	board    *board
	reviewer *testkit.Agent
	out      printed
	// stop ends the board's goroutines, as the end of its process would.
	stop func()
}

var (
	planning = testkit.PromptWith("Write a plan")
	working  = testkit.PromptWith("Carry out")

	sayPlan    = testkit.Say("Edit greeting.txt.")
	edit       = testkit.WriteFile("greeting.txt", "hello, world\n")
	report     = testkit.UseTool("report_progress", progress{Note: "editing"})
	sayVerdict = testkit.Say(`{"accept": true, "reason": "It greets."}`)
)

func newDesk(t *testing.T) *desk {
	t.Helper()
	t.Parallel()
	d := &desk{t: t, reviewer: testkit.NewAgent(t), out: make(printed, 1000)}
	d.board = &board{repo: newRepo(t, t.TempDir()), worker: testkit.AgentName, reviewer: "reviewer", budget: 1000, out: log.New(d.out, "", 0)}
	d.Kit = testkit.New(t, d.board.configure, func(c *agentruntime.Config) { c.Agents["reviewer"] = agentruntime.Agent{Provider: d.reviewer} })
	d.Agent.Always(planning, testkit.Spend(100, 0, 0), sayPlan)
	d.Agent.Always(working, report, edit, testkit.Spend(200, 0, 0))
	d.reviewer.Always(testkit.Prompt, testkit.Spend(50, 0, 0), sayVerdict)
	return d
}

// start follows the feed, and plays a user who adds the tasks and approves every plan.
func (d *desk) start(commands ...string) {
	rt := d.Runtime
	ctx, cancel := context.WithCancel(d.Context())
	// What fails here because of a crash is done again after it. Any other failure leaves the task unfinished.
	follow := d.Go(func(context.Context) error { return d.board.follow(ctx, rt) })
	user := d.Go(func(context.Context) error {
		for _, line := range commands {
			if err := d.board.command(ctx, rt, line); err != nil {
				return err
			}
		}
		for response, err := range rt.WatchSessions(ctx, &messages.WatchSessionsRequest{Labels: map[string]string{"stage": "planned"}}) {
			if err != nil {
				return err
			}
			for _, change := range response.GetChanges() {
				_ = d.board.command(ctx, rt, "approve "+change.GetSession().GetName())
			}
		}
		return nil
	})
	d.stop = func() {
		cancel()
		d.t.Logf("the board ended with %v, and its user with %v", follow(), user())
	}
	d.t.Cleanup(d.stop)
}

func (d *desk) restart() {
	stop := d.stop
	d.Crash()
	stop()
	for len(d.out) > 0 {
		<-d.out
	}
	d.start(add)
}

func (d *desk) await(text string) string {
	d.t.Helper()
	return d.out.await(d.Context(), d.t, text)
}

func (d *desk) session(name string) *testkit.Session {
	d.t.Helper()
	s, err := d.Runtime.Session(d.Context(), name)
	require.NoError(d.t, err)
	return d.Probe(s)
}

// requireEachStepOnce waits for the task's end, and looks at what the agents were sent and what is stored.
func (d *desk) requireEachStepOnce() (lines string) {
	d.t.Helper()
	lines = d.await("fix accepted")
	task, review := d.session("fix"), d.session("fix/review")
	completed := &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_COMPLETED}
	assert.Len(d.t, task.Stored(completed), 2)
	assert.Len(d.t, task.Stored(&messages.ContextReset{}), 1)
	assert.Len(d.t, review.Stored(completed), 1)
	assert.Len(d.t, d.Agent.Calls(planning), 1)
	assert.Len(d.t, d.Agent.Calls(testkit.PromptWith("Carry out this plan, and report your progress:\n\nEdit greeting.txt.")), 1)
	assert.Len(d.t, d.reviewer.Calls(testkit.PromptWith("+hello, world")), 1)
	assert.Equal(d.t, "hello, world\n", read(d.t, task.Info().GetCwd()))
	assert.Equal(d.t, "hello\n", read(d.t, d.board.repo))
	return lines
}

func read(t *testing.T, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "greeting.txt"))
	require.NoError(t, err)
	return string(text)
}

func TestATaskIsPlannedApprovedWorkedOnAndReviewed(t *testing.T) {
	d := newDesk(t)
	d.Agent.Next(planning, testkit.AskToRun("rm greeting.txt"), testkit.CallTool("read", "look"), testkit.EndTool("look"), sayPlan)

	d.start(add)

	assert.Contains(t, d.requireEachStepOnce(), `note="editing"`)
	assert.Len(t, d.session("fix").Stored(&messages.AgentMessage{Text: "[reject_once]"}), 1, "nothing is allowed before the approval")
	assert.Len(t, d.Agent.Calls(testkit.PromptWith("Greet the #world")), 2, "the task holds through the reset")
	require.ErrorContains(t, d.board.command(d.Context(), d.Runtime, "approve fix"), "fix is accepted")
	require.ErrorContains(t, d.board.command(d.Context(), d.Runtime, "dance"), "add NAME")
	assert.ErrorIs(t, d.board.command(d.Context(), d.Runtime, "add fix acme Something else"), agentruntime.ErrConflict)
}

func TestATenantThatHasSpentItsBudgetStopsNoOther(t *testing.T) {
	d := newDesk(t)
	d.Agent.Next(planning, testkit.Spend(1000, 0, 0), sayPlan)
	d.start(add)
	d.await("fix failed")

	require.NoError(t, d.board.command(d.Context(), d.Runtime, "add more acme Do more"))
	d.await("more failed")
	require.NoError(t, d.board.command(d.Context(), d.Runtime, "add other globex Do the same"))
	d.await("other accepted")

	assert.Len(t, d.session("more").Stored(&messages.RunEnded{Cause: &messages.Failure{Code: agentruntime.ErrRefused}}), 1)
	assert.Len(t, d.Agent.Calls(planning), 2)
}

func stage(name string) proto.Message {
	return &messages.LabelsChanged{Labels: map[string]string{"stage": name}}
}

// The host dies just before the commit that each case names.
func TestATaskFinishesAfterACrashAtAnyStep(t *testing.T) {
	t.Parallel()
	for name, commit := range map[string]proto.Message{
		"task":           &messages.SessionCreated{Name: "fix"},
		"worktree":       &messages.WorkspaceReady{},
		"plan":           &messages.UserMessage{Key: "plan"},
		"planned":        stage("planned"),
		"approval":       stage("approved"),
		"reset":          &messages.ContextReset{},
		"work":           &messages.UserMessage{Key: "work"},
		"reviewer":       &messages.SessionCreated{Name: "fix/review"},
		"review":         &messages.UserMessage{Key: "review"},
		"the last stage": stage("accepted"),
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			held := d.Store.Hold(commit)
			d.start(add)
			held.Reached()

			d.restart()

			d.requireEachStepOnce()
		})
	}
}

func TestATaskFinishesAfterACrashInTheMiddleOfEachTurn(t *testing.T) {
	d := newDesk(t)
	begun := testkit.CallTool("read", "look")
	turns := []struct {
		session string
		held    *testkit.Hold
	}{
		{"fix", d.Agent.Hold(planning, begun, testkit.Pause())},
		{"fix", d.Agent.Hold(working, edit, begun, testkit.Pause())},
		{"fix/review", d.reviewer.Hold(testkit.Prompt, begun, testkit.Pause())},
	}
	// The first prompt that is not a step's own is the note that the plan was cut short.
	d.Agent.Next(testkit.Prompt, sayPlan)
	d.start(add)

	probes := map[string]*testkit.Session{}
	for _, turn := range turns {
		turn.held.Reached()
		if probes[turn.session] == nil {
			probes[turn.session] = d.session(turn.session)
		}
		probes[turn.session].Expect(&messages.ToolCall{Title: "look"})
		d.restart()
	}

	d.requireEachStepOnce()
	assert.Len(t, probes["fix"].Stored(&messages.UserMessage{Origin: messages.Origin_ORIGIN_CUT_SHORT}), 2)
}
