package acp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// option is one setting, as the agent last described it.
type option struct {
	// id is empty for a model or a mode that is set through its older method.
	id                          string
	name, description, category string
	boolean                     bool
	current                     string
	values                      []string
	// choices has the words for the values.
	choices []choice
}

type choice struct{ value, name, description, group string }

// readOption returns nil for a type of option that cannot be set.
func readOption(item gjson.Result) *option {
	o := &option{id: str(item, "id"), name: str(item, "name"), description: str(item, "description"), category: str(item, "category")}
	switch current, form := item.Get("currentValue"), item.Get("type").Str; {
	case form == "boolean":
		o.boolean, o.values, o.current = true, []string{"false", "true"}, strconv.FormatBool(current.Bool())
	case form == "select" || form == "" && item.Get("options").IsArray():
		o.current = strings.Clone(current.Str)
		for _, entry := range item.Get("options").Array() {
			if !o.addChoice(entry, "value", "") {
				group := cmp.Or(str(entry, "name"), str(entry, "group"))
				for _, member := range entry.Get("options").Array() {
					o.addChoice(member, "value", group)
				}
			}
		}
	default:
		return nil
	}
	return o
}

func (o *option) addChoice(entry gjson.Result, valueKey, group string) bool {
	found := entry.Get(valueKey)
	if found.Type != gjson.String {
		return false
	}
	value := strings.Clone(found.Str)
	o.values = append(o.values, value)
	o.choices = append(o.choices, choice{value, str(entry, "name"), str(entry, "description"), group})
	return true
}

// sameSetting reports whether the option is the legacy modes under another name. An agent
// that gives its levels of thought as modes may offer only some of them for a model.
func (o *option) sameSetting(modes *option) bool {
	within := len(o.values) > 1 && !slices.ContainsFunc(o.values, func(value string) bool { return !slices.Contains(modes.values, value) })
	return within && (o.category == "thought_level" || len(o.values) == len(modes.values) && o.current == modes.current)
}

// export shares nothing that can change.
func (o *option) export(id string) *messages.Option {
	if o == nil {
		return nil
	}
	exported := &messages.Option{
		Id: id, Current: o.current, Values: slices.Clone(o.values),
		Name: o.name, Description: o.description, Category: o.category, Boolean: o.boolean,
	}
	for _, c := range o.choices {
		exported.Choices = append(exported.Choices, &messages.Choice{Value: c.value, Name: c.name, Description: c.description, Group: c.group})
	}
	return exported
}
