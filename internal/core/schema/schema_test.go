package schema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const verdict = `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}, "notes": {"items": {"type": "string"}}}}`

func TestJSONThatFitsIsReturnedAsItWasWritten(t *testing.T) {
	const value = "{\"notes\": [\"```go\"],\n \"n\": 123456789012345678901234567890}"
	for _, form := range []string{"%s", "\n %s \n", "```json\n%s\n```", "```\r\n%s\r\n```\n", "````JSON\n%s\n````", "~~~json\n%s\n~~~", "```%s```", "```json %s```", "``` json\n%s\n```"} {
		got, err := Fit(verdict, fmt.Sprintf(form, value))
		require.NoError(t, err, form)
		require.Equal(t, value, got, form) //nolint:testifylint // The very bytes must be the same.
	}
	got, err := Fit(`{"type": "boolean"}`, "```\ntrue\n```")
	require.NoError(t, err)
	require.Equal(t, "true", got)
}

func TestAMisfitSaysWhereAndWhy(t *testing.T) {
	for final, why := range map[string]string{
		``:                        "not one JSON value",
		`Here it is: {"n": 1}`:    "not one JSON value",
		`{"n": 1} {"n": 2}`:       "after top-level value",
		"{\n\"n\": 1,\n}":         "line 3",
		`{}`:                      `missing properties: \["n"\]`,
		`{"n": 1.5}`:              `/properties/n.*want "integer"`,
		`{"n": 1, "notes": [7]}`:  `/properties/notes/items.*want "string"`,
		strings.Repeat("[", 20e3): "max depth",
		`{"n": "` + strings.Repeat("é", 50e3) + `"}`: `/properties/n.*want "integer"`,
	} {
		_, err := Fit(verdict, final)
		require.Error(t, err)
		require.Regexp(t, why, err.Error())
		require.Less(t, len(err.Error()), 2*reasonBytes)
		require.True(t, utf8.ValidString(err.Error()))
	}
}

func TestABrokenSchemaIsRefused(t *testing.T) {
	var defs strings.Builder
	for i := range 40 {
		fmt.Fprintf(&defs, `, "%d": {"allOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]}`, i, i+1)
	}
	doubling := `{"$ref": "#/$defs/0", "$defs": {"40": {}` + defs.String()
	for schema, why := range map[string]string{
		``: "unexpected end", `null`: "null", `[]`: "array", "{\n\"type\"}": "line 2", `{"type": 7}`: "type",
		`{"properties": {"a": {"type": "text"}}}`:                          `at #/properties/a: there is no type "text"`,
		`{"properties": {"a": null}}`:                                      "at #/properties/a: null",
		`{"required": "a"}`:                                                "required",
		`{"minLength": -1}`:                                                "-1",
		`{"multipleOf": 0}`:                                                "multipleOf",
		`{"pattern": "("}`:                                                 "pattern",
		`{"$schema": "urn:other"}`:                                         "draft-07",
		`{"$ref": "#/$defs/none"}`:                                         "leads nowhere",
		`{"$ref": "#"}`:                                                    "circle",
		`{"$dynamicAnchor": "a", "$dynamicRef": "#a"}`:                     "circle",
		`{"items": {"$anchor": "a", "not": {"$ref": "#a"}}}`:               "circle",
		`{"$defs": {"a/b": {"anyOf": [{"$ref": "#/$defs/a~1b"}]}}}`:        "circle",
		`{"$id": "urn:a", "dependencies": {"x": {"$ref": "urn:a"}}}`:       "circle",
		`{"items": {"$id": "urn:a", "$ref": "#"}}`:                         "$id at #/items",
		doubling + "}}":                                                    "subschemas",
		strings.Repeat(`{"not":`, 5000) + "{}" + strings.Repeat("}", 5000): "nested too deeply",
	} {
		err := Check(schema)
		require.ErrorIs(t, err, fault.Invalid, schema)
		require.ErrorContains(t, err, why)
	}
}

func TestASchemaMayReferToItself(t *testing.T) {
	for _, tree := range []string{
		`{"type": "array", "items": {"$ref": "#"}}`,
		`{"$schema": "http://json-schema.org/draft-07/schema", "$ref": "#/definitions/a", "definitions": {"a": {"type": "array", "items": {"$ref": "#/definitions/a"}}}}`,
	} {
		_, err := Fit(tree, "[[], [[]]]")
		require.NoError(t, err)
		_, err = Fit(tree, "[[], [[1]]]")
		require.ErrorContains(t, err, `want "array"`)
	}
}

func TestAReferenceToAnotherDocumentIsNeverLoaded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))

	for _, ref := range []string{server.URL, "file://" + file, file} {
		require.ErrorContains(t, Check(fmt.Sprintf(`{"items": {"$ref": %q}}`, ref)), "never loaded")
	}
}
