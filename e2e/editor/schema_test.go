//go:build e2e && linux

package editor

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// schema is the protocol's, as its makers publish it. Its root takes any extension, and so
// nearly any frame. Each frame is therefore held to the definition of its own method.
type schema struct {
	// current is the release that acpx uses. Only older has session/set_model and "models", which Gemini CLI and some editors still need.
	current, older *definitions
	// seen has the method of each frame that passed, and the kind of each update.
	seen map[string]bool
}

type definitions struct {
	// all takes an object in which each member is valid by the definition of its name.
	all *jsonschema.Resolved
	// names maps a method and "params" or "result" to a definition.
	names map[[2]string]string
}

var (
	currentRelease = sync.OnceValues(func() (*definitions, error) { return readDefinitions("@agentclientprotocol/sdk") })
	olderRelease   = sync.OnceValues(func() (*definitions, error) { return readDefinitions("acp-sdk-with-set-model") })
)

func newSchema(t *testing.T) *schema {
	t.Helper()
	current, err := currentRelease()
	require.NoError(t, err, "run: make e2e")
	older, err := olderRelease()
	require.NoError(t, err, "run: make e2e")
	return &schema{current: current, older: older, seen: map[string]bool{}}
}

func readDefinitions(pkg string) (*definitions, error) {
	file, err := os.ReadFile("node_modules/" + pkg + "/schema/schema.json")
	if err != nil {
		return nil, err
	}
	source := gjson.GetBytes(file, "$defs")
	root := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	if err := json.Unmarshal([]byte(source.Raw), &root.Defs); err != nil {
		return nil, err
	}
	d := &definitions{names: map[[2]string]string{}}
	for name, definition := range source.Map() {
		root.Properties[name] = &jsonschema.Schema{Ref: "#/$defs/" + name}
		part := "params"
		if strings.HasSuffix(name, "Response") {
			part = "result"
		}
		if method := definition.Get("x-method").Str; method != "" {
			d.names[[2]string{method, part}] = name
		}
	}
	d.all, err = root.Resolve(nil)
	return d, err
}

func (d *definitions) validate(name string, value gjson.Result) error {
	return d.all.Validate(map[string]any{name: value.Value()})
}

// validate checks a frame. For a response, answers is the method of the request.
func (s *schema) validate(frame gjson.Result, answers string) error {
	method, part, id := frame.Get("method").Str, "params", frame.Get("id")
	if method == "" {
		method, part = answers, "result"
	}
	defs := s.current
	if method == "session/set_model" {
		defs = s.older
	}
	name, label := defs.names[[2]string{method, part}], method
	if frame.Get("error").Exists() {
		name, part, label = "Error", "error", "error"
	}
	switch {
	case frame.Get("jsonrpc").Str != "2.0" || name == "" || len(frame.Get("[params,result,error]").Array()) != 1:
		return fmt.Errorf("this is no frame of the protocol (%s of %q)", part, method)
	case id.Exists() == strings.HasSuffix(name, "Notification"):
		return fmt.Errorf("a %s has an id if, and only if, it is no notification", name)
	}
	if err := s.current.validate("RequestId", id); err != nil {
		return err
	}
	if models := frame.Get("result.models"); models.Exists() {
		if err := s.older.validate("SessionModelState", models); err != nil {
			return err
		}
	}
	if err := defs.validate(name, frame.Get(part)); err != nil {
		return err
	}
	s.seen[label], s.seen[frame.Get("params.update.sessionUpdate").Str] = true, true
	return nil
}

func (s *schema) requireSeen(t *testing.T, kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		assert.True(t, s.seen[kind], "no %s was checked", kind)
	}
}

func TestSchemaRefusesWrongFrames(t *testing.T) {
	t.Parallel()
	s := newSchema(t)
	const update = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"1","title":"a","kind":"read"}}}`
	for _, c := range []struct{ answers, good, from, to string }{
		{"", update, `"read"`, `"magic"`},
		{"", update, `"title":"a",`, ``},
		{"", update, `"2.0",`, `"2.0","id":1,`},
		{"", update, `"2.0"`, `"1.0"`},
		{"", update, `session/update`, `session/novel`},
		{"", `{"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":"/","mcpServers":[]}}`, `[]`, `null`},
		{"", `{"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":"/","mcpServers":[]}}`, `session/new`, `session/load`},
		{"", `{"jsonrpc":"2.0","id":1,"method":"session/set_model","params":{"sessionId":"s","modelId":"m"}}`, `modelId`, `model`},
		{"session/prompt", `{"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}`, `end_turn`, `done`},
		{"session/load", `{"jsonrpc":"2.0","id":1,"result":{"models":{"currentModelId":"m","availableModels":[]}}}`, `"m"`, `7`},
		{"session/prompt", `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"no"}}`, `-32603`, `"bad"`},
	} {
		require.NoError(t, s.validate(gjson.Parse(c.good), c.answers), c.good)
		bad := strings.Replace(c.good, c.from, c.to, 1)
		require.Error(t, s.validate(gjson.Parse(bad), c.answers), bad)
	}
}
