package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// The two settings that have a place of their own in a catalog, and an older method of their own.
const (
	modelField = "model"
	modeField  = "mode"
)

// catalog merges all that an agent has said about one native session's settings.
type catalog struct {
	known   bool
	options []*option
	// legacy holds the "models" and "modes" of a response, by field.
	legacy map[string]*option
	// modesTwin is the id of an option that is the same setting as the legacy modes. Those are then
	// ignored, or a session would store two values for one setting, and could never restore both.
	modesTwin string
	// resets are the commands that the agent itself describes as clearing the conversation.
	resets []string
}

// merge takes in a response.
func (c *catalog) merge(result gjson.Result) {
	c.setLegacy(modelField, result.Get("models"), "currentModelId", "availableModels", "modelId")
	c.setLegacy(modeField, result.Get("modes"), "currentModeId", "availableModes", "id")
	c.setOptions(result.Get("configOptions"))
	c.findTwin()
}

func (c *catalog) findTwin() {
	if modes := c.legacy[modeField]; modes != nil && c.find(modeField) == modes {
		if i := slices.IndexFunc(c.options, func(o *option) bool { return o.sameSetting(modes) }); i >= 0 {
			c.modesTwin = c.options[i].id
		}
	}
	if c.modesTwin != "" {
		delete(c.legacy, modeField)
	}
}

func (c *catalog) setLegacy(field string, state gjson.Result, currentKey, listKey, idKey string) {
	if state.IsObject() {
		o := &option{category: field, current: str(state, currentKey)}
		for _, entry := range state.Get(listKey).Array() {
			o.addChoice(entry, idKey, "")
		}
		c.addLegacy(field, o)
	}
}

func (c *catalog) addLegacy(field string, o *option) {
	if c.legacy == nil {
		c.legacy = map[string]*option{}
	}
	c.known, c.legacy[field] = true, o
}

func (c *catalog) setOptions(list gjson.Result) bool {
	if !list.IsArray() {
		return false
	}
	c.known, c.options = true, nil
	seen := map[string]bool{"": true}
	list.ForEach(func(_, item gjson.Result) bool {
		if o := readOption(item); o != nil && !seen[o.id] {
			c.options, seen[o.id] = append(c.options, o), true
		}
		return true
	})
	c.findTwin()
	for field, older := range c.legacy {
		older.current = c.find(field).current
	}
	return true
}

// find returns the option for a field, or nil.
func (c *catalog) find(field string) *option {
	special := field == modelField || field == modeField
	for _, match := range []func(*option) bool{
		func(o *option) bool { return o.id == field && (!special || o.category == field) },
		func(o *option) bool { return special && o.category == field },
		func(o *option) bool { return o.id == field && o.category != modelField && o.category != modeField },
	} {
		if i := slices.IndexFunc(c.options, match); i >= 0 {
			return c.options[i]
		}
	}
	return c.legacy[field]
}

// confirm records a value that is in force, and reports whether the field is known.
func (c *catalog) confirm(field, value string) bool {
	found := c.find(field)
	for _, o := range []*option{found, c.legacy[field]} {
		if o != nil {
			o.current = strings.Clone(value)
		}
	}
	return found != nil
}

// snapshot shares nothing that can change.
func (c *catalog) snapshot(agent *known, unlistedModels bool) *messages.Catalog {
	model, mode := c.find(modelField), c.find(modeField)
	result := &messages.Catalog{Model: model.export(modelField), Mode: mode.export(modeField), ResetCommands: slices.Concat(agent.resets, c.resets)}
	if model != nil {
		result.Model.UnlistedAllowed = unlistedModels
	}
	for _, value := range result.GetMode().GetValues() {
		if value == agent.asking {
			result.AskingMode = value
		} else if slices.Contains(agent.unasking, value) {
			result.UnaskingModes = append(result.UnaskingModes, value)
		}
	}
	for _, o := range c.options {
		if o != model && o != mode && o.id != modelField && o.id != modeField {
			result.Options = append(result.Options, o.export(o.id))
		}
	}
	return result
}

func (c *conn) reportCatalog(id string, s *session) {
	if s.catalog.known {
		c.batch.add(id, driver.Update{Catalog: s.catalog.snapshot(c.known, c.agent.UnlistedModels)})
	}
}

func (c *conn) onOptions(id string, list gjson.Result) bool {
	s := c.sessions.get(id)
	if s == nil || !s.catalog.setOptions(list) {
		return false
	}
	c.reportCatalog(id, s)
	return true
}

func (c *conn) onChange(id, field, value string) bool {
	s := c.sessions.get(id)
	if s == nil || value == "" || !s.catalog.confirm(field, value) {
		return false
	}
	c.reportCatalog(id, s)
	return true
}

// onLegacyMode takes a change of the legacy modes. Where an option stands for them, it counts only
// if the option has the value: any other could be stored, and never set again.
func (c *conn) onLegacyMode(id, mode string) bool {
	s := c.sessions.get(id)
	if s == nil {
		return false
	}
	field := cmp.Or(s.catalog.modesTwin, modeField)
	if o := s.catalog.find(field); o != nil && o.id != "" && !slices.Contains(o.values, mode) {
		return false
	}
	return c.onChange(id, field, mode)
}

// onModeText takes the words in which an agent announces a mode. Its model can write them too, and a
// mode that is believed is stored, and put in force by the next restore. So in a turn they count only
// while a tool runs: that is when a mode changes, and the model is silent.
func (c *conn) onModeText(id, mode string) bool {
	s := c.sessions.get(id)
	return s != nil && (!s.turn.running || s.tools.running) && c.sessions.offers(id, modeField, mode) && c.onChange(id, modeField, mode)
}
