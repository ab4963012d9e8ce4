//go:build e2e && linux

package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	wrongSum, rightSum         = "exports.sum = (a, b) => a - b;", "exports.sum = (a, b) => a + b;"
	wrongProduct, rightProduct = "exports.product = (a, b) => a / b;", "exports.product = (a, b) => a * b;"

	mathsTest = `const { test } = require("node:test");
const { equal } = require("node:assert");
const { sum, product } = require("./maths.js");
test("sum", () => equal(sum(6, 3), 9));
test("product", () => equal(product(6, 3), 18, "six threes are eighteen"));
`
)

func TestAJobBegunOnClaudeIsFinishedByCodexThroughAQuotaAndACrash(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	rig.WriteFile(t, filepath.Join(r.Work, "maths.js"), wrongSum+"\n"+wrongProduct+"\n")
	rig.WriteFile(t, filepath.Join(r.Work, "maths.test.js"), mathsTest)
	commitWork(t, r)
	r.Configure(t, profile(rig.Claude)+`fallback = ["on-codex"]`+"\n"+profile(rig.Codex))
	r.Serve(t)
	// After the crash, exec starts a server of its own.
	t.Cleanup(func() { r.EndAll(t) })

	// The worktree's path is known only once exec has made it.
	inWorktree := func(reply func(file string) fakemodel.Reply) fakemodel.Reply {
		return fakemodel.Later(func(*fakemodel.Request) fakemodel.Reply {
			links, _ := filepath.Glob(filepath.Join(r.Work, ".git", "worktrees", "*", "gitdir"))
			if !assert.Len(t, links, 1) {
				return fakemodel.Say("I am lost.")
			}
			link, err := os.ReadFile(links[0])
			if err != nil {
				return fakemodel.Say("I am lost: " + err.Error())
			}
			return reply(filepath.Join(filepath.Dir(string(link)), "maths.js"))
		})
	}
	edit := func(old, mended string) fakemodel.Reply {
		return inWorktree(func(file string) fakemodel.Reply { return fakemodel.Edit(file, old, mended) })
	}
	thinking := make(chan struct{})
	r.Model.ScriptFor(rig.Claude.API, inWorktree(fakemodel.Read), edit(wrongSum, rightSum), fakemodel.Refuse(fakemodel.Quota))
	r.Model.ScriptFor(rig.Codex.API,
		fakemodel.Say("That looks finished to me."),
		inWorktree(fakemodel.Read),
		fakemodel.Later(func(*fakemodel.Request) fakemodel.Reply {
			close(thinking)
			return fakemodel.Hold("Let me see.\n", t.Context().Done())
		}),
		edit(wrongProduct, rightProduct), fakemodel.Say("Both are mended."))

	var stdout, stderr strings.Builder
	job := r.Command(rig.Deadline(t), "exec", "--profile", "on-claude", "--cwd", r.Work, "--permissions", "allow",
		"--worktree", "--until", "node --test", "Make the tests pass, MARKER-job.")
	job.Stdout, job.Stderr = &stdout, &stderr
	require.NoError(t, job.Start())
	ended := make(chan error, 1)
	go func() { ended <- job.Wait() }()
	select {
	case <-thinking:
	case err := <-ended:
		t.Fatalf("the job ended before the crash: %v\n%s%s", err, &stdout, &stderr)
	}
	r.Crash(t)
	require.NoError(t, <-ended, "%s%s", &stdout, &stderr)

	assert.Contains(t, stdout.String(), "Both are mended.")
	assert.Regexp(t, `(?s)\[check failed.*\[check passed`, stderr.String())
	branch := git(t, r, "branch", "--no-merged", "main", "--format=%(refname:short)")
	assert.Contains(t, stdout.String()+stderr.String(), branch)
	assert.Equal(t, rightSum+"\n"+rightProduct, git(t, r, "show", branch+":maths.js"))
	assertHasLine(t, filepath.Join(r.Work, "maths.js"), wrongSum)

	turns := slices.DeleteFunc(r.Model.Turns(), func(turn *fakemodel.Request) bool { return turn.API != rig.Codex.API })
	require.Len(t, turns, 5)
	for _, turn := range turns {
		assertReachedModel(t, rig.Codex, turn)
		assert.Equal(t, []string{"MARKER-job"}, turn.Markers(), "the task is told once")
	}
	assert.Contains(t, turns[0].LatestInput(), "maths.js", "Codex was not told of Claude Code's edit")
	assert.Contains(t, turns[0].LatestInput(), "usage limit")
	assert.Contains(t, turns[1].LatestInput(), "six threes are eighteen")
	assert.Contains(t, turns[3].LatestInput(), "cut short")
}

func TestClaudeDelegatesToCodexAndUsesItsAnswer(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// No script has the word, so it reaches the file only by way of both agents.
	word := "word-" + rand.Text()
	rig.WriteFile(t, filepath.Join(r.Work, "question.txt"), word+"\n")
	heard := func(turn *fakemodel.Request) string {
		return regexp.MustCompile(`word-\w+`).FindString(turn.LatestInput())
	}
	r.Configure(t, profile(rig.Claude)+`delegates = ["on-codex"]`+"\n"+profile(rig.Codex)+"[limits]\nprocesses = 1\n")
	r.Model.ScriptFor(rig.Claude.API,
		fakemodel.Call("delegate", map[string]any{"profile": "on-codex", "task": "Read question.txt, MARKER-child."}),
		fakemodel.Say("I have asked Codex."),
		fakemodel.Later(func(turn *fakemodel.Request) fakemodel.Reply {
			return fakemodel.Run("echo " + heard(turn) + " > answer.txt")
		}),
		fakemodel.Say("I have written it down."))
	r.Model.ScriptFor(rig.Codex.API,
		fakemodel.Read(filepath.Join(r.Work, "question.txt")),
		fakemodel.Later(func(turn *fakemodel.Request) fakemodel.Reply { return fakemodel.Say("It says " + heard(turn) + ".") }))
	s := r.Start(t, "--profile", "on-claude", "--permissions", "allow")

	end := s.RequireEnd(t, s.Begin(t, "Find out what the file says, MARKER-parent."), completed)

	assertHasLine(t, filepath.Join(r.Work, "answer.txt"), word)
	children := rig.Logged(t, s, 0, (*messages.Event).GetChildEnded)
	require.Len(t, children, 1)
	assert.Equal(t, "It says "+word+".", children[0].GetFinal())
	turns := r.Model.Turns()
	assert.Equal(t, 1, occurrences(turns[len(turns)-1], children[0].GetFinal()), "the answer reaches the parent once")
	for _, turn := range turns {
		if turn.API == rig.Codex.API {
			assertReachedModel(t, rig.Codex, turn)
			assert.Equal(t, []string{"MARKER-child"}, turn.Markers(), "a child is given only its task")
		}
	}
	assert.EqualValues(t, 1000*len(turns), end.GetSpend().GetTokens().GetInput(), "the run's spend has its child's")
}
