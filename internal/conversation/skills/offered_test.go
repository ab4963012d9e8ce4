package skills

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMarkedSkillIsForTheUserAlone(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "wipe/SKILL.md", "---\ndescription: Empties staging.\ndisable-model-invocation: true\n---\nThe body.")
	write(t, dir, "wipe/steps.md", "The steps.")
	found := Source{Dirs: []string{dir}}.Scan()

	require.Equal(t, map[string]string{"wipe": "Empties staging."}, described(found))
	require.Empty(t, found.Index())
	require.Empty(t, found.Offered())
	require.Empty(t, found.Briefs())
	block, _, err := found.Invoked("/wipe now")
	require.NoError(t, err)
	require.Contains(t, block, "The body.")

	found.Reveal("never /wipe")
	found.Reveal("/wiped")
	_, err = found.View("wipe", "steps.md")
	require.ErrorContains(t, err, "there is no skill")
	found.Reveal("/wipe now")
	text, err := found.View("wipe", "steps.md")
	require.NoError(t, err)
	require.Equal(t, "The steps.", text)
}

func TestTheMarkIsReadAsItWasMeant(t *testing.T) {
	for fields, hidden := range map[string]bool{
		"disable-model-invocation: true # careful":           true,
		`Disable-Model-Invocation: "True"`:                   true,
		"disable-model-invocation: ture":                     true,
		"description: a: b\ndisable-model-invocation: yes":   true,
		"description: a: b\ndisable-model-invocation: false": false,
		"disable-model-invocation: No":                       false,
		"disable-model-invocation:":                          false,
		"metadata:\n  disable-model-invocation: true":        false,
	} {
		dir := t.TempDir()
		write(t, dir, "s/SKILL.md", front(fields))
		found := Source{Dirs: []string{dir}}.Scan()
		require.Len(t, found.List(), 1, fields)
		require.Equal(t, hidden, found.Hidden("s"), fields)
	}
}

func TestSkillsAreFoundUpToTheRepositorysRoot(t *testing.T) {
	for _, git := range []string{".git/HEAD", ".git"} {
		dir := t.TempDir()
		for _, base := range []string{".", "repo", "repo/a", "repo/a/b", "repo/beside"} {
			write(t, dir, base+"/.agents/skills/of-"+filepath.Base(base)+"/SKILL.md", base)
		}
		write(t, dir, "repo/.agents/skills/both/SKILL.md", "far")
		write(t, dir, "repo/a/.claude/skills/both/SKILL.md", "near")
		source := Source{Cwd: filepath.Join(dir, "repo/a/b")}
		require.Equal(t, map[string]string{"of-b": "repo/a/b"}, described(source.Scan()), "outside a repository")

		write(t, dir, "repo/"+git, "")
		require.NoError(t, os.Mkdir(filepath.Join(dir, ".git"), 0o700))
		found := source.Scan()
		require.Equal(t, map[string]string{"of-b": "repo/a/b", "of-a": "repo/a", "of-repo": "repo", "both": "near"}, described(found))
		require.Len(t, found.Warnings, 1)
	}
}
