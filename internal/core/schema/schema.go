// Package schema holds text to a JSON Schema. It does no I/O, so a reference to another document is an error.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

const (
	schemaBytes = 256 << 10
	// deepest bounds the nesting, as decoding reads the rest of a schema again at each level.
	deepest = 64
	// reasonBytes bounds a reason, which may quote the whole value.
	reasonBytes = 2000
)

// drafts maps the values of "$schema", without the scheme and the empty fragment, to those that the validator knows.
var drafts = map[string]string{
	"":                                     "",
	"json-schema.org/draft-07/schema":      "http://json-schema.org/draft-07/schema#",
	"json-schema.org/draft/2020-12/schema": "https://json-schema.org/draft/2020-12/schema",
}

var (
	scheme = lazy.Regexp(`^https?://`)
	fenced = lazy.Regexp("(?s)^(?:`{3,}|~{3,})(?:[A-Za-z][A-Za-z0-9]*\\s| +(?i:json)\\s)?(.*?)(?:`{3,}|~{3,})$")
)

// Check says why a schema cannot be used, or returns nil.
func Check(schema string) error {
	_, err := compile(schema)
	return err
}

// Fit returns the JSON of a final message, as it was written but without a code fence, or says why it does not fit.
func Fit(schema, final string) (string, error) {
	resolved, err := compile(schema)
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(final)
	if inside := fenced().FindStringSubmatch(text); inside != nil {
		text = strings.TrimSpace(inside[1])
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", fmt.Errorf("it is not one JSON value: %s", located(text, err))
	}
	if err := resolved.Validate(value); err != nil {
		return "", errors.New(brief(strings.TrimPrefix(err.Error(), "validating root: ")))
	}
	return text, nil
}

// For returns the schema of the JSON that decodes into a T.
func For[T any]() (string, error) {
	inferred, err := jsonschema.For[T](nil)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(inferred)
	return string(text), err
}

func compile(text string) (*jsonschema.Resolved, error) {
	resolved, err := resolve(text)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the JSON Schema cannot be used: %s", brief(err.Error()))
	}
	return resolved, nil
}

func resolve(text string) (*jsonschema.Resolved, error) {
	if len(text) > schemaBytes {
		return nil, fmt.Errorf("it has more than %d bytes", schemaBytes)
	}
	if tooDeep(text) {
		return nil, fmt.Errorf("it is nested too deeply, by more than %d levels; move parts of it into $defs", deepest)
	}
	var root *jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, errors.New(located(text, err))
	}
	if root == nil {
		return nil, errors.New("it is null, and must be an object")
	}
	draft, known := drafts[scheme().ReplaceAllString(strings.TrimSuffix(root.Schema, "#"), "")]
	if !known {
		return nil, fmt.Errorf("its $schema is %q; use draft 2020-12 or draft-07", root.Schema)
	}
	root.Schema = draft
	if err := vet(root); err != nil {
		return nil, err
	}
	// With no loader in the options, nothing is ever loaded.
	return root.Resolve(nil)
}

func tooDeep(text string) bool {
	decoder, depth := json.NewDecoder(strings.NewReader(text)), 0
	decoder.UseNumber()
	for depth <= deepest {
		switch token, err := decoder.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
	return true
}

// located adds the line to a syntax error.
func located(text string, err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
	}
	return brief(err.Error())
}

// brief keeps both ends of a reason: the start says where, and the end says why.
func brief(reason string) string {
	if len(reason) > reasonBytes {
		reason = reason[:reasonBytes/2] + " … " + reason[len(reason)-reasonBytes/2:]
	}
	return strings.ToValidUTF8(reason, "")
}
