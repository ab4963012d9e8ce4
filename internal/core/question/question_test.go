package question

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

type (
	field  = messages.QuestionField
	answer = map[string]any
)

var (
	db = &field{Name: "db", Title: "Database", Type: "string", Required: true, Choices: []*messages.Choice{
		{Value: "pg", Name: "PostgreSQL", Description: "Needs a\nserver"}, {Value: "sqlite", Name: "sqlite"},
	}}
	note  = &field{Name: "note", Type: "string"}
	count = &field{Name: "count", Type: "integer"}
	form  = ask(db, note, count, &field{Name: "ratio", Type: "number"}, &field{Name: "tls", Type: "boolean"},
		&field{Name: "os", Type: "array", Choices: []*messages.Choice{{Value: "a", Name: "b"}, {Value: "b", Name: "BSD"}}})
)

func ask(fields ...*field) *messages.QuestionAsked {
	return &messages.QuestionAsked{Text: "Which database?", Fields: fields}
}

func fitMap(t *testing.T, asked *messages.QuestionAsked, given answer) (answer, *messages.Failure) {
	t.Helper()
	values, err := structpb.NewStruct(given)
	require.NoError(t, err)
	fitted, failure := Fit(asked, values)
	require.Equal(t, given, values.AsMap(), "the caller's values changed")
	return fitted.AsMap(), failure
}

func TestTextIsReadAsTheFieldsType(t *testing.T) {
	for _, c := range []struct{ given, want answer }{
		{answer{"db": "PostgreSQL", "count": "3", "ratio": "0.5", "tls": "Yes", "os": "BSD"},
			answer{"db": "pg", "count": 3.0, "ratio": 0.5, "tls": true, "os": []any{"b"}}},
		{answer{"db": "pg", "count": 3.0, "tls": false, "os": []any{"b", "a"}, "note": 7.0},
			answer{"db": "pg", "count": 3.0, "tls": false, "os": []any{"b", "a"}, "note": "7"}},
		{answer{"db": "pg", "count": "", "tls": nil, "note": ""}, answer{"db": "pg", "note": ""}},
	} {
		got, failure := fitMap(t, form, c.given)
		require.Nil(t, failure)
		require.Equal(t, c.want, got)
	}
}

func TestAnAnswerThatDoesNotFitIsRefusedWithWhatWould(t *testing.T) {
	for want, given := range map[string]answer{
		`"oracle" is not one of the choices; "db" takes one of these: "pg" (PostgreSQL), "sqlite"`: {"db": "oracle"},
		`"db" is required; it takes one of these: "pg"`:                                            {},
		`there is no field "bd"; "db" takes`:                                                       {"bd": "pg"},
		`a single value is wanted; "db"`:                                                           {"db": []any{"pg", "sqlite"}},
		`"1.5" is not a whole number`:                                                              {"db": "pg", "count": "1.5"},
		`too large`:                                                                                {"db": "pg", "count": "9007199254740993"},
		`"NaN" is not a number`:                                                                    {"db": "pg", "ratio": "NaN"},
		`"tls" takes yes or no`:                                                                    {"db": "pg", "tls": "maybe"},
		`"os" takes any of these`:                                                                  {"db": "pg", "os": []any{"a", "c"}},
		`over 64 KiB`:                                                                              {"db": "pg", "note": strings.Repeat("x", maxAnswerBytes)},
	} {
		_, failure := fitMap(t, form, given)
		require.Equal(t, fault.Invalid, failure.GetCode(), want)
		require.Contains(t, failure.GetMessage(), want)
	}
}

func TestTheSchemaIsChecked(t *testing.T) {
	for _, schema := range []string{
		`{"properties":{"count":{"type":"integer","maximum":5}}}`,
		`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"count":{"maximum":5}}}`,
		`{"$defs":{"small":{"maximum":5}},"properties":{"count":{"$ref":"#/$defs/small"}}}`,
		`{"properties":{"count":{"$ref":"https://schemas.invalid/count","maximum":5}}}`,
	} {
		asked := ask(count)
		asked.Schema = schema
		_, failure := fitMap(t, asked, answer{"count": "5"})
		require.Nil(t, failure, schema)
		_, failure = fitMap(t, asked, answer{"count": "6"})
		require.Contains(t, failure.GetMessage(), "maximum", schema)
	}
}

func TestAQuestionWithAnUnusableSchemaCanBeAnswered(t *testing.T) {
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, `"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]},`, i, i+1)
	}
	for _, schema := range []string{
		`{`, `null`, `{"type":7}`, `{"properties":{"count":{"pattern":"(?=x)"}}}`, `{"$ref":"#"}`, `{"$REF":"#"}`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`, `{"$ref":"#/$defs/0","$defs":{` + doubling.String() + `"60":{}}}`,
		strings.Repeat(`{"not":`, 5001) + `{}` + strings.Repeat(`}`, 5001),
	} {
		asked := ask(count)
		asked.Schema = schema
		got, failure := fitMap(t, asked, answer{"count": "6"})
		require.Nil(t, failure, schema)
		require.Equal(t, answer{"count": 6.0}, got)
	}
}

func TestArgumentsNameTheirFieldsUnlessOneIsMeant(t *testing.T) {
	for _, c := range []struct {
		asked *messages.QuestionAsked
		args  []string
		want  answer
	}{
		{form, []string{"db=pg", "os=a", "os=b", "note=x=y"}, answer{"db": "pg", "os": []any{"a", "b"}, "note": "x=y"}},
		{ask(note), []string{"x=y"}, answer{"note": "x=y"}},
		{ask(note, db), []string{"pg", "note=soon"}, answer{"db": "pg", "note": "soon"}},
		{ask(&field{Name: "a=b"}, &field{Name: "a"}), []string{"a=b=c"}, answer{"a=b": "c"}},
		{ask(), nil, answer{}},
	} {
		values, err := Parse(c.asked, c.args)
		require.NoError(t, err)
		require.Equal(t, c.want, values.AsMap())
	}
	_, err := Parse(ask(db, count), []string{"pg"})
	require.ErrorIs(t, err, fault.Invalid)
	require.ErrorContains(t, err, `"count" takes a whole number`)
	_, err = Parse(ask(note), []string{"\xff"})
	require.ErrorContains(t, err, "not UTF-8")
}

func TestADescriptionShowsEveryFieldAndChoice(t *testing.T) {
	require.Equal(t, `Which database?
  db (one of these): Database
    pg: PostgreSQL - Needs a server
    sqlite
  note (text, optional)`, Describe(ask(db, note)))
}
