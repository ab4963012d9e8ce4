package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// The first value is the default. The model tiny has no effort.
var (
	fields = []string{"model", "mode", "effort", "verbose"}
	values = map[string][]string{
		"model": {"small", "large", "tiny"}, "mode": {"ask", "plan", "auto"}, "effort": {"low", "high"}, "verbose": {"off", "on"},
	}
)

// tag is the number in a user's message or an agent's reply, by which it is followed wherever it goes.
type tag int

func (t tag) String() string { return "#" + strconv.Itoa(int(t)) + ";" }

func (s *simulation) newTag() tag {
	s.tags++
	return s.tags
}

func tagsIn(text string) (tags []tag) {
	for _, part := range strings.Split(text, "#")[1:] {
		digits, _, whole := strings.Cut(part, ";")
		if n, err := strconv.Atoi(digits); whole && err == nil {
			tags = append(tags, tag(n))
		}
	}
	return tags
}

// native is the truth about a native session.
type native struct {
	id       string
	settings map[string]string
	turns    []*turn
	// firm counts the first turns, whose loss one by one no replay could show: a command has
	// rewritten them, or the last has a message that is there twice, as one that was refused, or a note, may be.
	firm int
	lost bool
	cost float64
	// wedge is what is wrong with it for good, if anything.
	wedge hazard
	// shown is all that it was ever told, kept or not.
	shown []tag
}

type turn struct {
	text string
	tags []tag
}

func defaults() map[string]string {
	settings := map[string]string{}
	for _, field := range fields {
		settings[field] = values[field][0]
	}
	return settings
}

// set replaces the map of settings. A model brings its own options, at their defaults.
func (n *native) set(field, value string) bool {
	if n.settings[field] == "" || !slices.Contains(values[field], value) {
		return false
	}
	next := maps.Clone(n.settings)
	if field == "model" {
		next = defaults()
		if next["mode"] = n.settings["mode"]; value == "tiny" {
			delete(next, "effort")
		}
	}
	next[field], n.settings = value, next
	return true
}

func (n *native) catalog() *messages.Catalog {
	var options []*messages.Option
	for _, field := range fields {
		if current := n.settings[field]; current != "" {
			options = append(options, &messages.Option{Id: field, Current: current, Values: values[field]})
		}
	}
	return &messages.Catalog{Model: options[0], Mode: options[1], Options: options[2:], ResetCommands: []string{"new"}}
}

func (n *native) knows(t tag) bool {
	return slices.ContainsFunc(n.turns, func(kept *turn) bool { return slices.Contains(kept.tags, t) })
}

func (n *native) replay() *driver.Replay {
	replay := &driver.Replay{Empty: len(n.turns) == 0}
	for _, kept := range n.turns {
		replay.UserMessages = append(replay.UserMessages, kept.text)
	}
	return replay
}

func (n *native) String() string { return fmt.Sprintf("native session %q", n.id) }

func flatten(config *messages.Settings) map[string]string {
	flat := map[string]string{"model": config.GetModel(), "mode": config.GetMode()}
	maps.Copy(flat, config.GetOptions())
	maps.DeleteFunc(flat, func(_, value string) bool { return value == "" })
	return flat
}
