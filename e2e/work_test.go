//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

// The task is to mend a typo. What its commands print is not in the commands themselves.
const (
	typo, mended = "hello wrold", "hello world"
	build, built = "touch built.txt && echo built $((6*7))", "built 42"
	check        = "sh check.sh"
	failingLine  = "greet_test.go:12: want a full stop"
)

var steps = []fakemodel.Step{{Text: "Mend the typo", Status: "completed"}, {Text: "Make the check pass", Status: "in_progress"}}

// writeTask returns the path of the file with the typo.
func writeTask(t *testing.T, s rig.Session) string {
	t.Helper()
	file := filepath.Join(s.Work, "greet.txt")
	rig.WriteFile(t, file, "first line\n"+typo+"\nlast line\n")
	rig.WriteFile(t, filepath.Join(s.Work, "check.sh"), "grep -q 'world[.]' greet.txt || { echo '"+failingLine+"' >&2; exit 1; }\n")
	return file
}

func assertHasLine(t *testing.T, file, line string) {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, strings.Split(string(text), "\n"), line)
}

// seen is what a client saw of a run.
type seen struct {
	// calls have their updates merged in.
	calls []*messages.ToolCall
	// requests are as "show" gave them while they were open.
	requests []*messages.ToolCall
	plan     []fakemodel.Step
}

// play runs the steps that the agent has tools for, and allows whatever it asks.
func play(t *testing.T, s rig.Session, a rig.Agent, script ...fakemodel.Reply) seen {
	t.Helper()
	s.Model.Script(slices.DeleteFunc(script, func(step fakemodel.Reply) bool { return !step.PlaysOn(a.Name) })...)
	var saw seen
	end := rig.Await(t, s, s.Begin(t, "Get on with the task."), func(e *messages.Event) *messages.RunEnded {
		switch p := e.GetPayload().(type) {
		case *messages.Event_ToolCall:
			saw.merge(p.ToolCall)
		case *messages.Event_ToolCallUpdate:
			saw.merge(p.ToolCallUpdate)
		case *messages.Event_OtherUpdate:
			saw.replan(p.OtherUpdate.GetPlan().GetSteps())
		case *messages.Event_PermissionRequested:
			saw.merge(p.PermissionRequested.GetToolCall()) // Qwen Code names a command nowhere else.
			if !p.PermissionRequested.GetAutomatic() {
				open := s.Info(t).GetRequests()
				require.Len(t, open, 1)
				saw.requests = append(saw.requests, open[0].GetToolCall())
				s.Do(t, "permit", "allow")
			}
		}
		return e.GetRunEnded()
	})
	require.Equal(t, completed.String(), end.GetStatus().String(), "%v", end)
	return saw
}

// merge follows the rule that clients are given, and not the runtime's code: empty fields stay as they were.
func (s *seen) merge(change *messages.ToolCall) {
	i := slices.IndexFunc(s.calls, func(call *messages.ToolCall) bool { return call.GetId() == change.GetId() })
	if i < 0 {
		i, s.calls = len(s.calls), append(s.calls, &messages.ToolCall{})
	}
	if change.GetOutputContinues() {
		change.Output = s.calls[i].GetOutput() + change.GetOutput()
	}
	for field, value := range change.ProtoReflect().Range {
		s.calls[i].ProtoReflect().Set(field, value)
	}
	s.replan(change.GetSteps())
}

func (s *seen) replan(steps []*messages.PlanStep) {
	if len(steps) > 0 {
		s.plan = nil
	}
	for _, step := range steps {
		s.plan = append(s.plan, fakemodel.Step{Text: step.GetText(), Status: step.GetStatus()})
	}
}

// first returns the first call that matches, or fails the test.
func first(t *testing.T, calls []*messages.ToolCall, match func(*messages.ToolCall) bool) *messages.ToolCall {
	t.Helper()
	i := slices.IndexFunc(calls, match)
	require.GreaterOrEqual(t, i, 0, "no such call among %v", calls)
	return calls[i]
}

func runs(command string) func(*messages.ToolCall) bool {
	return func(call *messages.ToolCall) bool { return call.GetCommand() == command }
}

func assertMendsTypo(t *testing.T, calls []*messages.ToolCall, file string) {
	t.Helper()
	edit := first(t, calls, func(call *messages.ToolCall) bool { return len(call.GetDiffs()) > 0 })
	assert.Equal(t, []string{file}, edit.GetPaths())
	require.Len(t, edit.GetDiffs(), 1)
	diff := edit.GetDiffs()[0]
	assert.Equal(t, file, diff.GetPath())
	// Agents give more or less of the lines around it.
	assert.Contains(t, diff.GetOldText(), typo)
	assert.Equal(t, strings.Replace(diff.GetOldText(), typo, mended, 1), diff.GetNewText())
}

func codingTaskIsTyped(t *testing.T, s rig.Session, a rig.Agent) {
	file := writeTask(t, s)
	saw := play(t, s, a,
		fakemodel.Read(file), fakemodel.Plan(steps...), fakemodel.Edit(file, typo, mended), fakemodel.Run(build), fakemodel.Run(check))
	assertHasLine(t, file, mended)
	require.FileExists(t, filepath.Join(s.Work, "built.txt"))

	t.Run("read", func(t *testing.T) {
		require.NotEmpty(t, saw.calls)
		assert.Equal(t, []string{file}, saw.calls[0].GetPaths())
	})
	if fakemodel.Plan(steps...).PlaysOn(a.Name) {
		t.Run("plan", func(t *testing.T) { assert.Equal(t, steps, saw.plan) })
	}
	t.Run("edit", func(t *testing.T) { assertMendsTypo(t, saw.calls, file) })
	t.Run("output", func(t *testing.T) {
		assert.Contains(t, first(t, saw.calls, runs(build)).GetOutput(), built)
		assert.Contains(t, first(t, saw.calls, runs(check)).GetOutput(), failingLine)
	})
	t.Run("requests", func(t *testing.T) {
		first(t, saw.requests, runs(build))
		first(t, saw.requests, runs(check))
		assertMendsTypo(t, saw.requests, file)
	})
}

func questionGetsItsAnswer(t *testing.T, s rig.Session, _ rig.Agent) {
	s.Model.Script(fakemodel.Ask("Tabs or spaces?", "tabs", "spaces"))
	run := s.Begin(t, "Ask me.")
	question := rig.Await(t, s, run, (*messages.Event).GetQuestionAsked)
	require.False(t, question.GetAutomatic())
	assert.Contains(t, question.String(), "Tabs or spaces?")
	require.NotEmpty(t, question.GetFields())

	s.Do(t, "answer", question.GetFields()[0].GetName()+"=tabs")
	s.RequireEnd(t, run, completed)
	turns := s.Model.Turns()
	assert.Contains(t, turns[len(turns)-1].LatestInput(), "tabs")
}

func backgroundJobRunsBesideTheTurn(t *testing.T, s rig.Session, a rig.Agent) {
	// Neither end of a pipe gets anywhere without the other.
	require.NoError(t, syscall.Mkfifo(filepath.Join(s.Work, "pipe"), 0o600))
	rig.WriteFile(t, filepath.Join(s.Work, "job.sh"), "echo 'the job is done' > pipe\n")
	rig.WriteFile(t, filepath.Join(s.Work, "collect.sh"), "cat pipe\n")

	saw := play(t, s, a, fakemodel.Background("sh job.sh"), fakemodel.Run("sh collect.sh"))
	first(t, saw.requests, runs("sh job.sh"))
	assert.Contains(t, first(t, saw.calls, runs("sh collect.sh")).GetOutput(), "the job is done")
}

func TestCodexFinishesWhatClaudeLeftHalfDone(t *testing.T) {
	t.Parallel()
	s := rig.New(t).Start(t, rig.Claude.Flags(rig.Claude.AskingMode)...)
	file := writeTask(t, s)
	// No message speaks of the work, so Codex can learn of it only from the tool calls.
	play(t, s, rig.Claude,
		fakemodel.Read(file), fakemodel.Edit(file, typo, mended), fakemodel.Plan(steps...), fakemodel.Run(check), fakemodel.Say("I must stop here."))

	// With its default model, Codex calls its tools from JavaScript, which no other test covers.
	s.Do(t, "switch", "--agent", rig.Codex.Name, "--mode", rig.Codex.AskingMode)
	next := len(s.Model.Turns())
	saw := play(t, s, rig.Codex, fakemodel.Edit(file, mended, mended+"."), fakemodel.Run(check))

	handed := s.Model.Turns()[next]
	require.Equal(t, rig.Codex.API, handed.API)
	for _, text := range []string{steps[1].Text, filepath.Base(file), failingLine} {
		assert.Contains(t, handed.LatestInput(), text)
	}
	assertHasLine(t, file, mended+".")
	assert.Equal(t, "completed", first(t, saw.calls, runs(check)).GetStatus())
}
