// Package question checks answers to an agent's questions, and puts both into words. It does no I/O.
package question

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// An actor calls Fit, so the work is bounded.
const (
	maxAnswerBytes = 64 << 10
	maxItems       = 256
)

// Fit returns the answer as the agent should get it, with text read as each field's type and a
// choice's name replaced by its value. A null counts as no answer to its field, and so does empty
// text where text is not wanted, which is what a form sends. The values are left unchanged.
func Fit(asked *messages.QuestionAsked, values *structpb.Struct) (*structpb.Struct, *messages.Failure) {
	fitted, err := fit(asked, values)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the answer does not fit, and the question stays open: %v", err)
	}
	return fitted, nil
}

func fit(asked *messages.QuestionAsked, values *structpb.Struct) (*structpb.Struct, error) {
	if proto.Size(values) > maxAnswerBytes {
		return nil, fmt.Errorf("it is over %d KiB; put the text in a file, and answer with its path", maxAnswerBytes>>10)
	}
	unknown := maps.Clone(values.GetFields())
	for _, field := range asked.GetFields() {
		delete(unknown, field.GetName())
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("there is no field %q; %s", slices.Min(slices.Collect(maps.Keys(unknown))), listFields(asked))
	}
	fitted := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for _, field := range asked.GetFields() {
		value := values.GetFields()[field.GetName()]
		if blank(field, value) {
			if field.GetRequired() {
				return nil, fmt.Errorf("%q is required; it takes %s", field.GetName(), takes(field))
			}
			continue
		}
		read, err := readField(field, value)
		if err != nil {
			return nil, fmt.Errorf("%w; %q takes %s", err, field.GetName(), takes(field))
		}
		fitted.Fields[field.GetName()] = read
	}
	if schema := compile(asked.GetSchema()); schema != nil {
		if err := schema.Validate(fitted.AsMap()); err != nil {
			return nil, fmt.Errorf("%w; %s", err, listFields(asked))
		}
	}
	return fitted, nil
}

func blank(field *messages.QuestionField, value *structpb.Value) bool {
	switch kind := value.GetKind().(type) {
	case nil, *structpb.Value_NullValue:
		return true
	case *structpb.Value_StringValue:
		return kind.StringValue == "" && !freeText(field) &&
			!slices.ContainsFunc(field.GetChoices(), func(c *messages.Choice) bool { return c.GetValue() == "" })
	}
	return false
}

func freeText(field *messages.QuestionField) bool {
	return len(field.GetChoices()) == 0 && (field.GetType() == "string" || field.GetType() == "")
}

func readField(field *messages.QuestionField, value *structpb.Value) (*structpb.Value, error) {
	if field.GetType() != "array" {
		return readOne(field, value)
	}
	items := []*structpb.Value{value}
	if list := value.GetListValue(); list != nil {
		items = list.GetValues()
	}
	if len(items) > maxItems {
		return nil, fmt.Errorf("there are over %d values", maxItems)
	}
	list := &structpb.ListValue{}
	for _, item := range items {
		read, err := readOne(field, item)
		if err != nil {
			return nil, err
		}
		list.Values = append(list.Values, read)
	}
	return structpb.NewListValue(list), nil
}

// readOne goes by way of text, so that 3 and "3" are treated alike.
func readOne(field *messages.QuestionField, value *structpb.Value) (*structpb.Value, error) {
	var text string
	switch kind := value.GetKind().(type) {
	case *structpb.Value_StringValue:
		text = kind.StringValue
	case *structpb.Value_NumberValue:
		text = strconv.FormatFloat(kind.NumberValue, 'f', -1, 64)
	case *structpb.Value_BoolValue:
		text = strconv.FormatBool(kind.BoolValue)
	default:
		return nil, errors.New("a single value is wanted")
	}
	if choices := field.GetChoices(); len(choices) > 0 {
		choice := choose(choices, text)
		if choice == nil {
			return nil, fmt.Errorf("%q is not one of the choices", text)
		}
		text = choice.GetValue()
	}
	return readText(field.GetType(), text)
}

// choose prefers a value to a name, since one choice's name may be another's value.
func choose(choices []*messages.Choice, text string) *messages.Choice {
	if i := slices.IndexFunc(choices, func(c *messages.Choice) bool { return c.GetValue() == text }); i >= 0 {
		return choices[i]
	}
	var named *messages.Choice
	for _, choice := range choices {
		if text != "" && choice.GetName() == text {
			if named != nil {
				return nil // Only the value says which of the two is meant.
			}
			named = choice
		}
	}
	return named
}

func readText(kind, text string) (*structpb.Value, error) {
	switch kind {
	case "number", "integer":
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		switch {
		case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
			return nil, fmt.Errorf("%q is not a number", text)
		case kind == "integer" && number != math.Trunc(number):
			return nil, fmt.Errorf("%q is not a whole number", text)
		case kind == "integer" && math.Abs(number) >= 1<<53:
			return nil, fmt.Errorf("%q is too large to be passed on exactly", text)
		}
		return structpb.NewNumberValue(number), nil
	case "boolean":
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "yes":
			return structpb.NewBoolValue(true), nil
		case "false", "no":
			return structpb.NewBoolValue(false), nil
		}
		return nil, fmt.Errorf("%q is neither yes nor no", text)
	}
	return structpb.NewStringValue(text), nil
}
