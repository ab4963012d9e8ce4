package chat

import (
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/messages"
)

// Permit reads a typed answer to a permission request. It returns nil if the line is none.
func Permit(line string) *messages.PermitRequest {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes", "allow":
		return &messages.PermitRequest{Allow: true}
	case "always":
		return &messages.PermitRequest{Allow: true, Always: true}
	case "n", "no", "deny":
		return &messages.PermitRequest{}
	}
	return nil
}

// Form fills in an agent's question, with a line for each field.
type Form struct {
	Asked *messages.QuestionAsked
	// values has an entry for each field so far, which is null if it was skipped.
	values []*structpb.Value
}

// Field returns the one that the next line is for, or nil if the question has none.
func (f *Form) Field() *messages.QuestionField {
	if len(f.Asked.GetFields()) == 0 {
		return nil
	}
	return f.Asked.GetFields()[len(f.values)]
}

// Hints says how to fill in the field.
func (f *Form) Hints() (hints []string) {
	if f.Field().GetType() == "array" {
		hints = append(hints, "spaces between values")
	}
	if !f.Field().GetRequired() {
		hints = append(hints, "Enter skips it")
	}
	return append(hints, "/decline gives no answer")
}

// Take reads a typed line. It returns nil if it needs another.
func (f *Form) Take(line string) *messages.AnswerRequest {
	field, line := f.Field(), strings.TrimSpace(line)
	switch word := strings.ToLower(line); {
	case word == "/decline", field == nil && (word == "n" || word == "no"):
		return &messages.AnswerRequest{Decline: true}
	case field == nil && (word == "y" || word == "yes"):
		return &messages.AnswerRequest{}
	case field == nil, line == "" && field.GetRequired():
		return nil
	}
	return f.fill(typedValue(field, line))
}

func (f *Form) fill(value *structpb.Value) *messages.AnswerRequest {
	if f.values = append(f.values, value); len(f.values) < len(f.Asked.GetFields()) {
		return nil
	}
	form := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for i, field := range f.Asked.GetFields() {
		form.Fields[field.GetName()] = f.values[i]
	}
	f.values = nil // A refused answer is asked for again from the first field.
	return &messages.AnswerRequest{Values: form}
}

// typedValue leaves it to the runtime to read the text as the field's type.
func typedValue(field *messages.QuestionField, line string) *structpb.Value {
	if line == "" {
		return structpb.NewNullValue()
	}
	words, err := Split(line)
	if field.GetType() != "array" || err != nil {
		return structpb.NewStringValue(line)
	}
	return listOf(words)
}

func listOf(words []string) *structpb.Value {
	list := new(structpb.ListValue)
	for _, word := range words {
		list.Values = append(list.Values, structpb.NewStringValue(word))
	}
	return structpb.NewListValue(list)
}
