package skills

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	// listBytes bounds the index, and each half of a note.
	listBytes = 8000
	// indexRunes is how much of each description the index has, if there is room for them all.
	indexRunes = 300

	indexIntro = "These skills are installed. A skill is a set of instructions for one kind of task. When a task matches one, " +
		"read it first with the skill_view tool. You may already have some of them from the same folders: " +
		"those are the same skills, so use them as you usually do, and load none twice.\n"
	noteIntro = "The user reloaded the skills. Read an added one with the skill_view tool when a task matches it. Do not use a removed one.\n"
)

// Index returns the list of skills for a native session's first prompt, or "" if there are none.
func (f *Found) Index() string {
	all := f.Offered()
	if len(all) == 0 {
		return ""
	}
	lines, whole := list(all, indexRunes)
	if !whole {
		lines, _ = list(all, briefRunes)
	}
	return "<skills:index>\n" + indexIntro + lines + "</skills:index>"
}

// Note returns the text that tells an agent what reloads have changed, or "" if nothing.
func Note(diff *messages.SkillsDiff) string {
	var changes strings.Builder
	for _, side := range sides(diff.GetAdded(), diff.GetRemoved()) {
		lines, _ := list(side.skills, briefRunes)
		changes.WriteString(side.title + ":\n" + lines)
	}
	if changes.Len() == 0 {
		return ""
	}
	return "<skills:note>\n" + noteIntro + changes.String() + "</skills:note>"
}

// list returns a line for each skill that there is room for, and whether that is all of them.
func list(skills []*messages.Skill, runes int) (string, bool) {
	var out strings.Builder
	for i, skill := range skills {
		line := escape(Line(skill, runes)) + "\n"
		if out.Len()+len(line) > listBytes {
			fmt.Fprintf(&out, "And %d more. The skills_list tool has all that are installed.\n", len(skills)-i)
			return out.String(), false
		}
		out.WriteString(line)
	}
	return out.String(), true
}

// Invoked returns the block to send before a message of the form "/skill-name arguments".
// It returns false if the message names no skill, and an error if the skill cannot be read.
func (f *Found) Invoked(text string) (block string, ok bool, err error) {
	named, word := f.named(text)
	if named == nil {
		if err := f.skipped[word]; err != nil {
			return "", true, unreadable(&skill{name: word}, skillFile, err)
		}
		return "", false, nil
	}
	doc, err := load(named.folder, named.file, f.limits)
	if err != nil {
		return "", true, unreadable(named, named.file, err)
	}
	intro := fmt.Sprintf("The user invokes the skill %q in the message that follows, where the text after its name is its arguments. "+
		"Follow its instructions. Its files are in the folder %q, and the skill_view tool reads them.\n\n", named.name, named.folder)
	return "<skills:invoked>\n" + escape(intro+doc.body) + "\n</skills:invoked>", true, nil
}

// named returns the skill that a message invokes, or nil, and the word after the message's slash.
func (f *Found) named(text string) (named *skill, word string) {
	text, ok := strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), "/")
	if !ok {
		return nil, ""
	}
	// A name may have spaces, so the longest that matches is meant.
	for name, candidate := range f.skills {
		rest, matches := strings.CutPrefix(text, name)
		if matches && (rest == "" || strings.TrimLeftFunc(rest, unicode.IsSpace) != rest) && (named == nil || len(name) > len(named.name)) {
			named = candidate
		}
	}
	return named, text[:strings.IndexFunc(text+" ", unicode.IsSpace)]
}
