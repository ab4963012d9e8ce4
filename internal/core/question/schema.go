package question

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A form's schema is flat and small. One beyond these bounds is not used.
const (
	maxSchemaBytes  = 64 << 10
	maxSchemaValues = 4096
	maxSchemaDepth  = 16
)

// compile returns nil for a schema that cannot be used. The fields alone then decide, so that the
// question can still be answered.
func compile(text string) *jsonschema.Resolved {
	var root map[string]any
	if len(text) > maxSchemaBytes || json.Unmarshal([]byte(text), &root) != nil {
		return nil
	}
	in := inliner{root: root}
	flat := in.copy(root, 0)
	if in.tooLarge() {
		return nil
	}
	data, err := json.Marshal(flat)
	var schema jsonschema.Schema
	if err != nil || json.Unmarshal(data, &schema) != nil {
		return nil
	}
	// The validator refuses every answer if it does not know the draft.
	schema.Schema = ""
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil
	}
	return resolved
}

// An inliner copies a schema without its references, because the validator would follow a cycle of
// them until the stack overflows. A reference to a part of the schema becomes that part, and any
// other is left out.
type inliner struct {
	root         map[string]any
	values, size int
	tooDeep      bool
}

func (in *inliner) tooLarge() bool {
	return in.tooDeep || in.values > maxSchemaValues || in.size > maxSchemaBytes
}

func (in *inliner) copy(value any, depth int) any {
	in.values++
	in.tooDeep = in.tooDeep || depth > maxSchemaDepth
	if in.tooLarge() {
		return nil
	}
	switch value := value.(type) {
	case string:
		in.size += len(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = in.copy(item, depth+1)
		}
		return items
	case map[string]any:
		object, own := map[string]any{}, map[string]any{}
		for key, member := range value {
			in.size += len(key)
			// encoding/json matches keys in any case.
			if ref, ok := member.(string); ok && (strings.EqualFold(key, "$ref") || strings.EqualFold(key, "$dynamicRef")) {
				target, _ := in.copy(in.find(ref), depth+1).(map[string]any)
				maps.Copy(object, target)
			} else {
				own[key] = in.copy(member, depth+1)
			}
		}
		maps.Copy(object, own)
		return object
	}
	return value
}

func (in *inliner) find(ref string) map[string]any {
	in.size += len(ref)
	path, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil
	}
	part := in.root
	for key := range strings.SplitSeq(path, "/") {
		part, _ = part[key].(map[string]any)
	}
	return part
}
