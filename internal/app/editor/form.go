package editor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// form builds a question's schema anew from its fields, as the agent's own may be more than the protocol
// allows. The session still holds the answer to the agent's.
func form(asked *messages.QuestionAsked) object {
	original := gjson.Get(asked.GetSchema(), "properties").Map()
	required := []string{}
	// A map would lose the order of the fields.
	var members [][]byte
	for _, field := range asked.GetFields() {
		member, _ := json.Marshal(object{field.GetName(): property(field, original[field.GetName()])})
		members = append(members, member[1:len(member)-1])
		if field.GetRequired() {
			required = append(required, field.GetName())
		}
	}
	properties := json.RawMessage("{" + string(bytes.Join(members, []byte(","))) + "}")
	return object{"type": "object", "properties": properties, "required": required}
}

// property asks for text where the protocol has no such field. The session reads text as the field's type.
func property(field *messages.QuestionField, original gjson.Result) object {
	p := object{"title": cmp.Or(field.GetTitle(), field.GetName())}
	if field.GetDescription() != "" {
		p["description"] = field.GetDescription()
	}
	var choices []object
	for _, choice := range field.GetChoices() {
		item := object{"const": choice.GetValue(), "title": cmp.Or(choice.GetName(), choice.GetValue())}
		if choice.GetDescription() != "" {
			item["description"] = choice.GetDescription()
		}
		choices = append(choices, item)
	}
	kind := oneOf(field.GetType(), "string", "number", "integer", "boolean")
	switch {
	case len(choices) > 0 && field.GetType() == "array":
		kind, p["items"] = "array", object{"anyOf": choices}
	case len(choices) > 0:
		kind, p["oneOf"] = "string", choices
	}
	p["type"] = kind
	for _, key := range []string{"default", "minimum", "maximum"} {
		if value := original.Get(key); isOfType(value, kind) {
			p[key] = value.Value()
		}
	}
	return p
}

func isOfType(value gjson.Result, kind string) bool {
	switch kind {
	case "string":
		return value.Type == gjson.String
	case "boolean":
		return value.IsBool()
	case "number", "integer":
		return value.Type == gjson.Number && math.Abs(value.Num) < 1<<53 && (kind == "number" || value.Num == math.Trunc(value.Num))
	}
	return false
}
