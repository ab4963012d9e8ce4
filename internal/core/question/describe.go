package question

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Describe returns the question, then a line for each field and each choice, with no final newline.
// The words are the agent's, so the caller must neutralise them before they reach a terminal.
func Describe(asked *messages.QuestionAsked) string {
	var lines []string
	if text := strings.TrimSpace(asked.GetText()); text != "" {
		lines = append(lines, text)
	}
	for _, field := range asked.GetFields() {
		kind := typeWords(field)
		if !field.GetRequired() {
			kind += ", optional"
		}
		lines = append(lines, fmt.Sprintf("  %s (%s)%s", oneLine(field.GetName()), kind,
			explain(field.GetName(), field.GetTitle(), field.GetDescription())))
		for _, choice := range field.GetChoices() {
			lines = append(lines, "    "+oneLine(choice.GetValue())+explain(choice.GetValue(), choice.GetName(), choice.GetDescription()))
		}
	}
	return strings.Join(lines, "\n")
}

// explain returns what the agent says of a field or choice, less what only repeats its key.
func explain(key, name, description string) string {
	words := slices.DeleteFunc([]string{name, description}, func(s string) bool { return s == "" || s == key })
	if len(words) == 0 {
		return ""
	}
	return ": " + oneLine(strings.Join(slices.Compact(words), " - "))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func typeWords(field *messages.QuestionField) string {
	switch kind, choices := field.GetType(), len(field.GetChoices()) > 0; {
	case kind == "array" && choices:
		return "any of these"
	case choices:
		return "one of these"
	case kind == "array":
		return "a list"
	case kind == "number":
		return "a number"
	case kind == "integer":
		return "a whole number"
	case kind == "boolean":
		return "yes or no"
	}
	return "text"
}

// takes says what fits a field, for an error.
func takes(field *messages.QuestionField) string {
	var choices []string
	for _, choice := range field.GetChoices() {
		words := strconv.Quote(choice.GetValue())
		if name := choice.GetName(); name != "" && name != choice.GetValue() {
			words += " (" + oneLine(name) + ")"
		}
		choices = append(choices, words)
	}
	if len(choices) == 0 {
		return typeWords(field)
	}
	return typeWords(field) + ": " + strings.Join(choices, ", ")
}

func listFields(asked *messages.QuestionAsked) string {
	var fields []string
	for _, field := range asked.GetFields() {
		fields = append(fields, fmt.Sprintf("%q takes %s", field.GetName(), takes(field)))
	}
	if len(fields) == 0 {
		return "the question has no fields, so answer with no values, or decline"
	}
	return strings.Join(fields, "; ")
}
