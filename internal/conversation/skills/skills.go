// Package skills finds and reads skills: folders with a SKILL.md in the Agent Skills format.
package skills

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

// Source says where a session's skills are. An empty path is not used.
type Source struct {
	// Cwd and Home each have skills in .agents/skills and .claude/skills. So do the folders above
	// Cwd, up to the root of its repository.
	Cwd, Home string
	// Dirs hold skills themselves.
	Dirs   []string
	Limits limits.Limits
}

// Found is the skills that were on disk at one time.
type Found struct {
	// Warnings name what could not be read and why, and each skill that another hides.
	Warnings []string

	skills map[string]*skill
	// skipped has why a skill could not be read, by its folder's name.
	skipped map[string]error
	limits  limits.Limits
}

type skill struct {
	name, description string
	// folder has no symbolic link in it.
	folder string
	file   string
	// path is how the user reaches the file.
	path string
	// userOnly keeps it from the model until the user invokes it.
	userOnly bool
}

// Scan reads the disk. The first skill of a name wins. What cannot be read becomes a warning.
func (s Source) Scan() *Found {
	scan := &scanner{Found: &Found{skills: map[string]*skill{}, skipped: map[string]error{}, limits: s.Limits.OrDefault()}, depths: map[string]int{}}
	for _, base := range slices.Concat([]string{s.Cwd}, above(s.Cwd), []string{s.Home}) {
		if base != "" {
			scan.tree(filepath.Join(base, ".agents", "skills"), true)
			scan.tree(filepath.Join(base, ".claude", "skills"), true)
		}
	}
	for _, dir := range s.Dirs {
		if dir != "" {
			scan.tree(dir, false)
		}
	}
	return scan.Found
}

// above returns the folders above cwd that are in its repository, nearest first. As git does, it
// goes by where cwd is, and not by the links that lead there.
func above(cwd string) []string {
	dir, err := resolve(cwd)
	if cwd == "" || err != nil {
		return nil
	}
	var parents []string
	for {
		// In a worktree or a submodule, .git is a file.
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return parents
		}
		if filepath.Dir(dir) == dir {
			return nil
		}
		dir = filepath.Dir(dir)
		parents = append(parents, dir)
	}
}

// List returns the user's list: all skills by name, with their whole descriptions.
func (f *Found) List() []*messages.Skill {
	var all []*messages.Skill
	for _, name := range slices.Sorted(maps.Keys(f.skills)) {
		all = append(all, &messages.Skill{Name: name, Description: f.skills[name].description})
	}
	return all
}

// Offered is List without the skills that are hidden from the model.
func (f *Found) Offered() []*messages.Skill {
	return slices.DeleteFunc(f.List(), func(s *messages.Skill) bool { return f.Hidden(s.GetName()) })
}

// Hidden reports whether there is a skill of this name that is hidden from the model.
func (f *Found) Hidden(name string) bool {
	skill := f.skills[name]
	return skill != nil && skill.userOnly
}

// Reveal stops hiding the skill that a user's message invokes, if it invokes one.
func (f *Found) Reveal(message string) {
	if skill, _ := f.named(message); skill != nil {
		skill.userOnly = false
	}
}

// Briefs is Offered with each description on one line of at most 60 characters. Reloads compare
// these, so a skill that becomes hidden counts as removed.
func (f *Found) Briefs() []*messages.Skill {
	all := f.Offered()
	for _, skill := range all {
		skill.Description = brief(skill.GetDescription(), briefRunes)
	}
	return all
}

// Folder returns the path of a skill's folder, or "" if there is no such skill.
func (f *Found) Folder(name string) string {
	if skill := f.skills[name]; skill != nil {
		return skill.folder
	}
	return ""
}
