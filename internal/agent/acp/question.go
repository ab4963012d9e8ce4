package acp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

func (c *conn) onElicitation(f *frame) {
	nativeID, s := c.sessions.owner(cmp.Or(str(f.params, "sessionId"), c.sessions.current))
	switch mode := cmp.Or(f.params.Get("mode").Str, "form"); {
	case s == nil:
		c.reply(f.id, "result", object{"action": "cancel"})
	case mode != "form":
		c.warn(nativeID, "asked a question that is not a form, and was refused: %s", c.quote(f.params.Get("message").Str))
		c.reply(f.id, "error", object{"code": invalidParams, "message": "Only the form mode is supported"})
	case c.host.Question == nil:
		c.reply(f.id, "result", object{"action": "decline"})
	default:
		c.release(nativeID, s)
		a := c.openAsking(f.id)
		question := driver.Question{
			ID: a.name, Asked: readQuestion(f.params),
			Answer: func(answer *messages.QuestionAnswered) { c.answer(a, action(answer)) },
		}
		c.tell(func() { c.host.Question(nativeID, question) })
	}
}

// onQuestionsAsPermission takes a permission request that is really a form. The answers go back with the option that allows it.
func (c *conn) onQuestionsAsPermission(nativeID string, f *frame, questions []gjson.Result) {
	asked := &messages.QuestionAsked{Text: str(f.params, "toolCall.title")}
	for i, item := range questions {
		field := &messages.QuestionField{Name: "question_" + strconv.Itoa(i), Title: str(item, "header"), Description: str(item, "question"), Type: "string"}
		if item.Get("multiSelect").Bool() {
			field.Type = "array"
		}
		for _, option := range item.Get("options").Array() {
			field.Choices = append(field.Choices, &messages.Choice{Value: str(option, "label"), Description: str(option, "description")})
		}
		if len(questions) == 1 {
			asked.Text, field.Description = field.GetDescription(), ""
		}
		asked.Fields = append(asked.Fields, field)
	}
	a, submit := c.openAsking(f.id), str(f.params, `options.#(kind=="allow_once").optionId`)
	question := driver.Question{ID: a.name, Asked: asked, Answer: func(answer *messages.QuestionAnswered) {
		if action(answer)["action"] == "cancel" {
			c.answer(a, outcome(""))
			return
		}
		// With no answers the turn goes on, where a refusal would end it.
		answers := object{}
		for name, value := range answer.GetValues().GetFields() {
			var words []string
			for _, item := range value.GetListValue().GetValues() {
				words = append(words, item.GetStringValue())
			}
			answers[strings.TrimPrefix(name, "question_")] = cmp.Or(value.GetStringValue(), strings.Join(words, ", "))
		}
		result := outcome(submit)
		result["answers"] = answers
		c.answer(a, result)
	}}
	c.tell(func() { c.host.Question(nativeID, question) })
}

func action(answer *messages.QuestionAnswered) object {
	switch answer.GetOutcome() {
	case messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED:
		return object{"action": "accept", "content": answer.GetValues().AsMap()}
	case messages.QuestionOutcome_QUESTION_OUTCOME_DECLINED:
		return object{"action": "decline"}
	default:
		return object{"action": "cancel"}
	}
}

func readQuestion(params gjson.Result) *messages.QuestionAsked {
	asked, schema := &messages.QuestionAsked{Text: str(params, "message")}, params.Get("requestedSchema")
	if !schema.IsObject() {
		return asked
	}
	asked.Schema = strings.Clone(schema.Raw)
	required := schema.Get("required").Array()
	schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
		field := &messages.QuestionField{
			Name: strings.Clone(name.Str), Title: str(property, "title"), Description: str(property, "description"),
			Type:     cmp.Or(str(property, "type"), "string"),
			Required: slices.ContainsFunc(required, func(item gjson.Result) bool { return item.Str == name.Str }),
		}
		if field.GetType() == "array" {
			property = property.Get("items")
		}
		field.Choices = readEnum(property)
		asked.Fields = append(asked.Fields, field)
		return true
	})
	return asked
}

// readEnum reads the values that a schema lists, with or without titles.
func readEnum(schema gjson.Result) (choices []*messages.Choice) {
	for _, value := range schema.Get("enum").Array() {
		choices = append(choices, &messages.Choice{Value: strings.Clone(value.String())})
	}
	for _, item := range firstOf(schema, "oneOf", "anyOf").Array() {
		if value := item.Get("const"); value.Exists() {
			choices = append(choices, &messages.Choice{Value: strings.Clone(value.String()), Name: str(item, "title"), Description: str(item, "description")})
		}
	}
	return choices
}
