package editor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// describeSettings gives the mode and the model in their older forms too, for editors that know no others.
func describeSettings(settings *messages.Catalog, can abilities) object {
	result := object{"configOptions": configOptions(settings, can)}
	if mode := settings.GetMode(); mode != nil {
		result["modes"] = object{"currentModeId": mode.GetCurrent(), "availableModes": flat(choices(mode), "id")}
	}
	if model := settings.GetModel(); model != nil {
		result["models"] = object{"currentModelId": model.GetCurrent(), "availableModels": flat(choices(model), "modelId")}
	}
	return result
}

func configOptions(settings *messages.Catalog, can abilities) []object {
	list := []object{}
	for _, option := range append([]*messages.Option{settings.GetMode(), settings.GetModel()}, settings.GetOptions()...) {
		if option == nil {
			continue
		}
		id := option.GetId()
		item := named("id", id, option.GetName(), option.GetDescription())
		if option.GetBoolean() && can.booleans {
			item["type"], item["currentValue"] = "boolean", option.GetCurrent() == "true"
		} else {
			item["type"], item["currentValue"], item["options"] = "select", option.GetCurrent(), grouped(choices(option))
		}
		switch {
		case id == modelField || id == modeField:
			item["category"] = id
		case option.GetCategory() != "":
			item["category"] = option.GetCategory()
		case strings.HasSuffix(id, "effort"):
			item["category"] = "thought_level"
		}
		list = append(list, item)
	}
	return list
}

// choices returns each of an option's values, with what the agent says of it.
func choices(option *messages.Option) []*messages.Choice {
	described := map[string]*messages.Choice{}
	for _, choice := range option.GetChoices() {
		described[choice.GetValue()] = choice
	}
	list := make([]*messages.Choice, len(option.GetValues()))
	for i, value := range option.GetValues() {
		list[i] = cmp.Or(described[value], &messages.Choice{Value: value})
	}
	return list
}

func flat(choices []*messages.Choice, idKey string) []object {
	list := make([]object, len(choices))
	for i, choice := range choices {
		list[i] = named(idKey, choice.GetValue(), choice.GetName(), choice.GetDescription())
	}
	return list
}

// grouped puts every choice in a group if any has one, as the protocol allows no mix.
func grouped(choices []*messages.Choice) []object {
	if !slices.ContainsFunc(choices, func(choice *messages.Choice) bool { return choice.GetGroup() != "" }) {
		return flat(choices, "value")
	}
	var names []string
	members := map[string][]*messages.Choice{}
	for _, choice := range choices {
		name := cmp.Or(choice.GetGroup(), "Other")
		if members[name] == nil {
			names = append(names, name)
		}
		members[name] = append(members[name], choice)
	}
	groups := make([]object, len(names))
	for i, name := range names {
		groups[i] = object{"group": name, "name": name, "options": flat(members[name], "value")}
	}
	return groups
}

// named returns an entry of a list that the user chooses from. The protocol needs a name for each.
func named(idKey, id, name, description string) object {
	item := object{idKey: id, "name": cmp.Or(name, id)}
	if description != "" {
		item["description"] = description
	}
	return item
}
