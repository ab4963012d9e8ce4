package skills

import (
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Report returns the result of a reload as text for the user, with no final newline.
func Report(reload *messages.ReloadSkillsResponse) string {
	var lines []string
	for _, side := range sides(reload.GetAdded(), reload.GetRemoved()) {
		lines = append(lines, side.title+":")
		for _, skill := range side.skills {
			lines = append(lines, "  "+Line(skill, briefRunes))
		}
	}
	if len(lines) == 0 {
		lines = append(lines, "No new skills detected")
	}
	for _, warning := range reload.GetWarnings() {
		lines = append(lines, "warning: "+oneLine(warning))
	}
	return strings.Join(lines, "\n")
}

type side struct {
	title  string
	skills []*messages.Skill
}

func sides(added, removed []*messages.Skill) []side {
	var all []side
	if len(added) > 0 {
		all = append(all, side{"Added", added})
	}
	if len(removed) > 0 {
		all = append(all, side{"Removed", removed})
	}
	return all
}
