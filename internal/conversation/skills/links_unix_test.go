//go:build unix

package skills

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func link(t *testing.T, target, dir, path string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
	require.NoError(t, os.Symlink(target, filepath.Join(dir, path)))
}

func TestLinkedFoldersAreFollowedAndLoopsEnd(t *testing.T) {
	cwd, elsewhere := t.TempDir(), t.TempDir()
	write(t, elsewhere, "SKILL.md", "d")
	write(t, cwd, ".agents/skills/empty/SKILL.md", "")
	link(t, elsewhere, cwd, ".agents/skills/linked")
	link(t, ".", cwd, ".agents/skills/again")
	link(t, "self", cwd, ".agents/skills/self")
	link(t, "../.agents/skills", cwd, ".claude/skills")
	found := Source{Cwd: cwd}.Scan()
	require.Equal(t, map[string]string{"linked": "d"}, described(found))
	require.Len(t, found.Warnings, 2, "one each for self and empty")
}

func TestFIFOsHangNothing(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "good/SKILL.md", "d")
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bad"), 0o700))
	for _, path := range []string{"bad/SKILL.md", "good/pipe", "pipe"} {
		require.NoError(t, unix.Mkfifo(filepath.Join(dir, path), 0o600))
	}
	found := Source{Dirs: []string{dir, filepath.Join(dir, "pipe")}}.Scan()
	require.Equal(t, map[string]string{"good": "d"}, described(found))
	require.Len(t, found.Warnings, 2)
	_, err := found.View("good", "pipe")
	require.ErrorContains(t, err, "not a regular file")
}

func TestNoLinkLeadsOutOfASkill(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	secret := write(t, outside, "secret", "SECRET")
	inside := write(t, dir, "s/SKILL.md", "d")
	write(t, dir, "sibling/secret", "SECRET")
	link(t, secret, dir, "s/file")
	link(t, outside, dir, "s/folder")
	link(t, "../sibling", dir, "s/up")
	link(t, inside, dir, "s/absolute")
	link(t, secret, dir, "leak/SKILL.md")
	found := Source{Dirs: []string{dir}}.Scan()
	require.Equal(t, map[string]string{"s": "d"}, described(found))
	require.Contains(t, strings.Join(found.Warnings, "\n"), "leak/SKILL.md: it leads outside")

	for _, path := range []string{"file", "folder", "folder/secret", "up/secret", "../sibling/secret", secret} {
		_, err := found.View("s", path)
		require.ErrorContains(t, err, "outside", path)
	}
	text, err := found.View("s", "absolute")
	require.NoError(t, err)
	require.Equal(t, "d", text)
}

func TestASkillWhoseFilesAreEachLinkedIsRead(t *testing.T) {
	dir, dotfiles := t.TempDir(), t.TempDir()
	link(t, write(t, dotfiles, "kept/SKILL.md", "d"), dir, "s/SKILL.md")
	link(t, write(t, dotfiles, "kept/notes", "more"), dir, "s/notes")
	write(t, dotfiles, "secret", "SECRET")

	found := Source{Dirs: []string{dir}}.Scan()

	require.Equal(t, map[string]string{"s": "d"}, described(found))
	text, err := found.View("s", "notes")
	require.NoError(t, err)
	require.Equal(t, "more", text)
	_, err = found.View("s", "../secret")
	require.ErrorContains(t, err, "outside")
}

func TestASkillDoesNotHideItselfThroughALink(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir, "a/s/SKILL.md", "d")
	for _, folder := range []string{"b", "c/s", "d/s"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	require.NoError(t, os.Symlink(filepath.Dir(file), filepath.Join(dir, "b/s")))
	require.NoError(t, os.Symlink(file, filepath.Join(dir, "c/s/SKILL.md")))
	require.NoError(t, os.Link(file, filepath.Join(dir, "d/s/SKILL.md")))
	found := Source{Dirs: []string{dir}}.Scan()
	require.Len(t, found.List(), 1)
	require.Empty(t, found.Warnings)
}

func TestALinkIntoARepositoryFindsItsSkills(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	write(t, dir, ".git", "")
	write(t, dir, ".agents/skills/s/SKILL.md", "d")
	require.NoError(t, os.Symlink(filepath.Dir(write(t, dir, "sub/file", "")), link))
	require.Equal(t, map[string]string{"s": "d"}, described(Source{Cwd: link}.Scan()))
}
