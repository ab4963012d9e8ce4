// Package skills finds and reads skills: folders with a SKILL.md in the Agent Skills format.
package skills

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

// Source says where a session's skills are. An empty path is not used.
type Source struct {
	// Cwd and Home each have skills in .agents/skills and .claude/skills.
	Cwd, Home string
	// Dirs hold skills themselves.
	Dirs   []string
	Limits limits.Limits
}

// Found is the skills that were on disk at one time.
type Found struct {
	// Warnings name what could not be read, and why.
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
}

// Scan reads the disk. The first skill of a name wins. What cannot be read becomes a warning.
func (s Source) Scan() *Found {
	scan := &scanner{Found: &Found{skills: map[string]*skill{}, skipped: map[string]error{}, limits: s.Limits.OrDefault()}, depths: map[string]int{}}
	for _, base := range []string{s.Cwd, s.Home} {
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

// List returns the skills by name, with their whole descriptions.
func (f *Found) List() []*messages.Skill {
	var all []*messages.Skill
	for _, name := range slices.Sorted(maps.Keys(f.skills)) {
		all = append(all, &messages.Skill{Name: name, Description: f.skills[name].description})
	}
	return all
}

// Briefs returns the skills by name, with each description on one line of at most 60 characters.
func (f *Found) Briefs() []*messages.Skill {
	all := f.List()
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
