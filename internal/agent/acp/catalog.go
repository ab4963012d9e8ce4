package acp

import (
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

// option is one setting, as the agent last described it.
type option struct {
	// id is empty for a model or a mode that is set through its older method.
	id       string
	category string
	boolean  bool
	current  string
	values   []string
}

// catalog merges all that an agent has said about one native session's settings.
type catalog struct {
	known   bool
	options []*option
	// legacy holds the "models" and "modes" of a response, by field.
	legacy map[string]*option
}

// merge takes in a response.
func (c *catalog) merge(result gjson.Result) {
	c.setLegacy(modelField, result.Get("models"), "currentModelId", "availableModels", "modelId")
	c.setLegacy(modeField, result.Get("modes"), "currentModeId", "availableModes", "id")
	c.setOptions(result.Get("configOptions"))
}

func (c *catalog) setLegacy(field string, state gjson.Result, currentKey, listKey, idKey string) {
	if state.IsObject() {
		c.addLegacy(field, &option{current: str(state, currentKey), values: pluck(state.Get(listKey), idKey)})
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
	for field, older := range c.legacy {
		older.current = c.find(field).current
	}
	return true
}

// readOption returns nil for a type of option that cannot be set.
func readOption(item gjson.Result) *option {
	o := &option{id: str(item, "id"), category: str(item, "category")}
	switch current, form := item.Get("currentValue"), item.Get("type").Str; {
	case form == "boolean":
		o.boolean, o.values, o.current = true, []string{"false", "true"}, "false"
		if current.Bool() {
			o.current = "true"
		}
	case form == "select" || form == "" && item.Get("options").IsArray():
		o.current = strings.Clone(current.Str)
		item.Get("options").ForEach(func(_, choice gjson.Result) bool {
			if value, group := fields(choice, "value", "options"); value.Type == gjson.String {
				o.values = append(o.values, strings.Clone(value.Str))
			} else {
				o.values = append(o.values, pluck(group, "value")...)
			}
			return true
		})
	default:
		return nil
	}
	return o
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
func (c *catalog) snapshot(unlistedModels bool) *messages.Catalog {
	export := func(id string, o *option) *messages.Option {
		if o == nil {
			return nil
		}
		return &messages.Option{Id: id, Current: o.current, Values: slices.Clone(o.values), UnlistedAllowed: unlistedModels && id == modelField}
	}
	model, mode := c.find(modelField), c.find(modeField)
	result := &messages.Catalog{Model: export(modelField, model), Mode: export(modeField, mode)}
	for _, o := range c.options {
		if o != model && o != mode && o.id != modelField && o.id != modeField {
			result.Options = append(result.Options, export(o.id, o))
		}
	}
	return result
}

func (c *conn) reportCatalog(id string, s *session) {
	if s.catalog.known {
		c.batch.add(id, driver.Update{Catalog: s.catalog.snapshot(c.agent.UnlistedModels)})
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

// onModeText takes the words in which an agent announces a mode. Its model can write them too, and a
// mode that is believed is stored, and put in force by the next restore. So in a turn they count only
// while a tool runs: that is when a mode changes, and the model is silent.
func (c *conn) onModeText(id, mode string) bool {
	s := c.sessions.get(id)
	return s != nil && (!s.prompted || s.tools.running) && c.sessions.offers(id, modeField, mode) && c.onChange(id, modeField, mode)
}
