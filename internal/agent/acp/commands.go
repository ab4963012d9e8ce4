package acp

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/messages"
)

// A user's own command may be called "new" too, so the description must agree.
var (
	resetNames       = []string{"new", "reset"}
	resetDescription = lazy.Regexp(`(?i)\b(clear|reset|new|fresh)\w*\b.*\b(conversation|context|history|session|chat|thread)\b`)
)

func (c *conn) onCommands(id string, list gjson.Result) bool {
	if !list.IsArray() {
		return false
	}
	commands := &messages.AgentCommands{Descriptions: map[string]string{}, Hints: map[string]string{}}
	var resets []string
	for _, item := range list.Array() {
		name := strings.TrimPrefix(str(item, "name"), "/")
		if name == "" {
			continue
		}
		commands.Names = append(commands.Names, name)
		if description := str(item, "description"); description != "" {
			commands.Descriptions[name] = description
			if slices.Contains(resetNames, name) && !slices.Contains(c.known.resets, name) && resetDescription().MatchString(description) {
				resets = append(resets, name)
			}
		}
		if hint := str(item, "input.hint"); hint != "" {
			commands.Hints[name] = hint
		}
	}
	c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_AgentCommands{AgentCommands: commands}})
	if s := c.sessions.get(id); s != nil && !slices.Equal(s.catalog.resets, resets) {
		s.catalog.resets = resets
		c.reportCatalog(id, s)
	}
	return true
}
