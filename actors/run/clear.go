package run

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// An agent that clears its own conversation would get it back at the next load or handoff.
// So such a command is never sent: the run resets the session instead.

// clearCommand is a reset on every agent.
const clearCommand = "clear"

// spotReset makes a reset the goal if one of an attempt's messages asks for it, and reports whether one does.
func (c *course) spotReset(a *attempt, commands []string) bool {
	for _, m := range a.messages {
		if word := slashWord(m); word == clearCommand || word != "" && slices.Contains(commands, word) {
			c.goal, c.clearedAt = mail.Goal{Reset: true}, max(c.clearedAt, m.seq)
		}
	}
	return c.goal.Reset
}

// sinceReset returns the messages that are still to be sent once the reset is stored.
func (c *course) sinceReset(all []message) []message {
	c.goal = mail.Goal{}
	return slices.DeleteFunc(all, func(m message) bool { return m.seq <= c.clearedAt })
}
