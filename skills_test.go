package agentruntime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func skillFolder(cwd, name string) string { return filepath.Join(cwd, ".agents", "skills", name) }

func install(t *testing.T, cwd, name, description string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(skillFolder(cwd, name), 0o700))
	text := fmt.Sprintf("---\nname: %s\ndescription: %q\n---\nThe body of %[1]s.\n", name, description)
	require.NoError(t, os.WriteFile(filepath.Join(skillFolder(cwd, name), "SKILL.md"), []byte(text), 0o600))
}

// sessionWithSkill is a liveSession that was created with the skill "lint" installed.
func sessionWithSkill(t *testing.T, k *testkit.Kit) (*testkit.Session, string) {
	t.Helper()
	options := chosenOptions()
	options.Cwd = t.TempDir()
	install(t, options.Cwd, "lint", "Checks style")
	return afterOneTurn(k, options), options.Cwd
}

// reload returns the difference, as "+name: description" and "-name: description".
func reload(t *testing.T, k *testkit.Kit, s *testkit.Session) (changes []string) {
	t.Helper()
	response, err := s.ReloadSkills(k.Context())
	require.NoError(t, err)
	for _, skill := range response.GetAdded() {
		changes = append(changes, "+"+skill.GetName()+": "+skill.GetDescription())
	}
	for _, skill := range response.GetRemoved() {
		changes = append(changes, "-"+skill.GetName()+": "+skill.GetDescription())
	}
	return changes
}

// sent completes a run, and returns the blocks that came before the user's text.
func sent(t *testing.T, k *testkit.Kit, s *testkit.Session, text string) []string {
	t.Helper()
	s.Prompt(text).RequireCompleted()
	blocks := lastPrompt(t, k.Agent)
	require.Equal(t, text, blocks[len(blocks)-1])
	return blocks[:len(blocks)-1]
}

// requireBlocks holds that there is one block for each part, which holds that part.
func requireBlocks(t *testing.T, blocks []string, parts ...string) {
	t.Helper()
	require.Len(t, blocks, len(parts))
	for i, part := range parts {
		require.Contains(t, blocks[i], part)
	}
}

func TestAReloadTouchesNoAgentAndItsNoteIsSentOnce(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "deploy", "Ships it")
	require.NoError(t, os.RemoveAll(skillFolder(cwd, "lint")))

	require.Equal(t, []string{"+deploy: Ships it", "-lint: Checks style"}, reload(t, k, s))

	require.Empty(t, calls(k.Agent))
	require.NotNil(t, only(t, s, &messages.Event{}).GetSkillsChanged())
	note := sent(t, k, s, "one")
	require.Len(t, note, 1)
	requireInOrder(t, note[0], "\ndeploy — Ships it\n", "\nlint — Checks style\n")
	require.Empty(t, sent(t, k, s, "two"))
	require.Equal(t, []string{"Prompt native-1", "Prompt native-1"}, calls(k.Agent))
	require.Equal(t, []string{"remember #apple", "one", "two"}, userMessages(t, s))
}

func TestAReloadWithNoDifferenceWritesNothing(t *testing.T) {
	k := testkit.New(t)
	s, _ := sessionWithSkill(t, k)

	run, err := s.Session.Prompt(k.Context(), agentruntime.Text("/reload-skills"))
	require.NoError(t, err)
	result, err := run.Wait(k.Context())

	require.NoError(t, err)
	require.Equal(t, "No new skills detected", result.Reply)
	require.Zero(t, run.ID())
	s.RequireNo(&messages.Event{})
	require.Empty(t, calls(k.Agent))
}

func TestOnlyAPromptThatIsJustTheCommandReloads(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "deploy", "Ships it")

	require.Empty(t, sent(t, k, s, "what does /reload-skills do?"))
	require.Empty(t, sent(t, k, s, "/reload-skills and more"))
	require.Zero(t, s.Prompt(" /reload-skills\n").ID())

	requireBlocks(t, sent(t, k, s, "hello"), "deploy — Ships it")
}

func TestAReloadShowsOneLineOfSixtyCharacters(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "long", "two\nlines "+strings.Repeat("é", 100))

	brief := strings.TrimPrefix(reload(t, k, s)[0], "+long: ")

	require.Equal(t, 60, utf8.RuneCountInString(brief))
	require.True(t, strings.HasPrefix(brief, "two lines éé"), brief)
	listed, err := s.Skills(k.Context())
	require.NoError(t, err)
	require.Contains(t, listed.GetSkills()[1].GetDescription(), strings.Repeat("é", 100))
}

func TestReloadsMergeIntoOneNote(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	for _, name := range []string{"one", "brief", "two"} {
		install(t, cwd, name, "Does it")
		require.Equal(t, []string{"+" + name + ": Does it"}, reload(t, k, s))
	}
	require.NoError(t, os.RemoveAll(skillFolder(cwd, "brief")))
	require.Equal(t, []string{"-brief: Does it"}, reload(t, k, s))

	note := sent(t, k, s, "hello")

	requireBlocks(t, note, "one — Does it\ntwo — Does it")
	require.NotContains(t, note[0], "brief")
}

func TestTheNoteSurvivesUntilAPromptIsAccepted(t *testing.T) {
	for name, mishap := range map[string]func(*testkit.Kit, *testkit.Session){
		"a crash": func(k *testkit.Kit, _ *testkit.Session) { k.Crash() },
		"an error": func(k *testkit.Kit, s *testkit.Session) {
			k.Agent.Next(testkit.Prompt, testkit.Say("overloaded"), fail(fault.AgentError, "overloaded"))
			s.Prompt("hello").RequireFailed(fault.AgentError)
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s, cwd := sessionWithSkill(t, k)
			install(t, cwd, "deploy", "Ships it")
			reload(t, k, s)

			mishap(k, s)

			requireBlocks(t, sent(t, k, s, "one"), "deploy — Ships it")
			require.Empty(t, sent(t, k, s, "two"))
		})
	}
}

func TestAReloadDuringATurnIsNotedInTheNext(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "early", "Before")
	reload(t, k, s)
	turn := k.Agent.Hold(testkit.Prompt)
	s.Prompt("work")
	turn.Reached()

	install(t, cwd, "late", "During")
	reload(t, k, s)
	turn.Release()

	note := sent(t, k, s, "next")
	requireBlocks(t, note, "late — During")
	require.NotContains(t, note[0], "early")
}

func TestANewNativeSessionGetsTheIndexInsteadOfTheNote(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "noted", "Reloaded")
	reload(t, k, s)
	require.NoError(t, s.Reset(k.Context()))
	install(t, cwd, "unnoted", "Never reloaded")

	requireBlocks(t, sent(t, k, s, "one"), "lint — Checks style\nnoted — Reloaded\nunnoted — Never reloaded")

	require.Empty(t, reload(t, k, s), "the index is the new baseline")
	require.Empty(t, sent(t, k, s, "two"))
}

func TestCreatingASessionSetsItsOwnBaseline(t *testing.T) {
	k := testkit.New(t)
	first, cwd := sessionWithSkill(t, k)
	second := k.NewSession(agentruntime.SessionOptions{Cwd: cwd})
	install(t, cwd, "deploy", "Ships it")

	require.Equal(t, []string{"+deploy: Ships it"}, reload(t, k, second))

	require.Empty(t, sent(t, k, first, "hello"))
}

func TestANewSkillCanBeInvokedWithoutAReload(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "deploy", "Ships it")

	requireBlocks(t, sent(t, k, s, "/deploy to staging"), "The body of deploy.")

	require.Empty(t, sent(t, k, s, "/unknown thing"))
	require.NotContains(t, recoverBy(t, k, s).GetText(), "The body of deploy.")
}

func TestASkillPastTheLimitIsSkippedWithAWarning(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{SkillBytes: 1000}))
	s, cwd := sessionWithSkill(t, k)
	install(t, cwd, "huge", strings.Repeat("x", 1000))

	response, err := s.ReloadSkills(k.Context())

	require.NoError(t, err)
	require.Empty(t, response.GetAdded())
	requireBlocks(t, response.GetWarnings(), skillFolder(cwd, "huge"))
}

func TestTheSkillsInTheUsersHomeAreOptIn(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	install(t, home, "personal", "Mine")
	for want, optIn := range []bool{false, true} {
		k := testkit.New(t, func(c *agentruntime.Config) { c.HomeSkills = optIn })

		listed, err := liveSession(k).Skills(k.Context())

		require.NoError(t, err)
		require.Len(t, listed.GetSkills(), want)
	}
}

func TestAReloadFollowsASkillThatGainsOrLosesTheMark(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	marked := "---\ndescription: Checks style\ndisable-model-invocation: true\n---\nThe marked body.\n"
	for _, name := range []string{"lint", "wipe"} {
		require.NoError(t, os.MkdirAll(skillFolder(cwd, name), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(skillFolder(cwd, name), "SKILL.md"), []byte(marked), 0o600))
	}

	require.Equal(t, []string{"-lint: Checks style"}, reload(t, k, s))
	blocks := sent(t, k, s, "/lint")
	requireBlocks(t, blocks, "Removed:\nlint", "The marked body.")
	require.NotContains(t, blocks[0], "wipe")

	install(t, cwd, "lint", "Checks style")
	require.Equal(t, []string{"+lint: Checks style"}, reload(t, k, s))
	requireBlocks(t, sent(t, k, s, "go on"), "Added:\nlint")
}
