package chat

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// mostOffered is how many words are listed under the draft.
const mostOffered = 6

// completer knows the words that may follow a slash, each with what it does.
type completer struct {
	commands, skills, agents map[string]string
}

func (c *completer) take(event *messages.Event) {
	if offered := event.GetAgentCommands(); offered != nil {
		c.agents = map[string]string{}
		for _, name := range offered.GetNames() {
			c.agents[name] = offered.GetDescriptions()[name]
		}
	}
}

func (c *completer) setSkills(skills []*messages.Skill) {
	c.skills = map[string]string{}
	for _, skill := range skills {
		c.skills[skill.GetName()] = skill.GetDescription()
	}
}

// command returns the name of the program's own command that a line starts with, or nothing.
func (c *completer) command(line string) string {
	rest, slashed := strings.CutPrefix(line, "/")
	name := rest[:strings.IndexFunc(rest+" ", unicode.IsSpace)]
	if _, known := c.commands[name]; !slashed || !known {
		return ""
	}
	return name
}

// matches returns the sorted words that a draft may become, and what each does.
func (c *completer) matches(draft string) (words []string, about map[string]string) {
	begun, slashed := strings.CutPrefix(draft, "/")
	if !slashed {
		return nil, nil
	}
	about = map[string]string{}
	for _, known := range []map[string]string{c.agents, c.skills, c.commands} {
		for word, does := range known {
			if strings.HasPrefix(word, begun) && plain(word) {
				about["/"+word] = does
			}
		}
	}
	return slices.Sorted(maps.Keys(about)), about
}

// complete extends a draft as far as its matches agree.
func (c *completer) complete(draft string) string {
	words, _ := c.matches(draft)
	switch len(words) {
	case 0:
		return draft
	case 1:
		return words[0] + " "
	}
	common := words[0]
	for !strings.HasPrefix(words[len(words)-1], common) || !utf8.ValidString(common) {
		common = common[:len(common)-1]
	}
	return common
}

func (c *completer) layOut(p draw.Pen, draft string, room int) (rows []string) {
	words, about := c.matches(draft)
	width := 0
	for _, word := range words {
		width = max(width, min(len(word), 20))
	}
	for _, word := range words {
		gap := strings.Repeat(" ", max(width-len(word), 0)+2)
		rows = append(rows, p.Fit("  "+p.Paint(terminal.Cyan, word)+gap+p.Paint(terminal.Faint, about[word])))
	}
	if room = min(room, mostOffered); len(rows) > room {
		rows = append(rows[:room-1], p.Fit(p.Paint(terminal.Faint, "  "+strings.Join(words[room-1:], " "))))
	}
	return rows
}
