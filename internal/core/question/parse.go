package question

import (
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Parse reads the command line's FIELD=VALUE arguments as text, for Fit to check. A field that is
// repeated makes a list. An argument that does not begin with a field's name and "=" is a value for
// the question's main field, if it has one.
func Parse(asked *messages.QuestionAsked, args []string) (*structpb.Struct, error) {
	texts := map[string][]*structpb.Value{}
	for _, arg := range args {
		field, text := split(asked, arg)
		if field == nil {
			return nil, fault.New(fault.Invalid, "%q names no field, so write it as FIELD=VALUE; %s", arg, listFields(asked))
		}
		if !utf8.ValidString(text) {
			return nil, fault.New(fault.Invalid, "the value for %q is not UTF-8 text", field.GetName())
		}
		texts[field.GetName()] = append(texts[field.GetName()], structpb.NewStringValue(text))
	}
	values := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for name, list := range texts {
		values.Fields[name] = list[0]
		if len(list) > 1 {
			values.Fields[name] = structpb.NewListValue(&structpb.ListValue{Values: list})
		}
	}
	return values, nil
}

// split prefers the longest name, since a name may hold "=" too.
func split(asked *messages.QuestionAsked, arg string) (field *messages.QuestionField, text string) {
	field, text = mainField(asked), arg
	for _, named := range asked.GetFields() {
		if rest, ok := strings.CutPrefix(arg, named.GetName()+"="); ok && len(rest) < len(text) {
			field, text = named, rest
		}
	}
	return field, text
}

// mainField is the only field, or the only one that is not optional free text. Agents put such a
// field beside a choice, for an answer that they did not foresee.
func mainField(asked *messages.QuestionAsked) *messages.QuestionField {
	fields := asked.GetFields()
	if len(fields) > 1 {
		fields = slices.DeleteFunc(slices.Clone(fields), func(f *messages.QuestionField) bool { return freeText(f) && !f.GetRequired() })
	}
	if len(fields) != 1 {
		return nil
	}
	return fields[0]
}
