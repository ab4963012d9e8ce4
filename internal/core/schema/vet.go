package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	// mostSteps bounds the subschemas that apply to one value. References can double them at each level.
	mostSteps = 10_000
	// longestPath bounds the memory, as each subschema keeps its whole path.
	longestPath = 4000
)

var (
	typeNames = []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	// inPlace has the keywords whose subschemas apply to the same value as their parent.
	inPlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
	// untagged has the keywords of the fields that have no JSON tag.
	untagged = map[string]string{"Items": "items", "ItemsArray": "items", "DependencySchemas": "dependencies"}
	pointer  = strings.NewReplacer("~", "~0", "/", "~1")
)

// part is a subschema.
type part struct {
	*jsonschema.Schema
	path string
	// next has the parts that apply to the same value.
	next []*part
	// steps counts those and theirs. It is negative while they are being counted.
	steps int
}

// outline has a schema's parts, and finds them by the fragment of a reference.
type outline struct {
	parts      []*part
	byFragment map[string][]*part
	// nestedID is the path of a part that gives its references another base.
	nestedID string
}

// vet refuses what the validator takes: keywords that nothing can fit, and a
// circle of references, which would overflow the stack and so end the host.
func vet(root *jsonschema.Schema) error {
	o := &outline{byFragment: map[string][]*part{}}
	if _, err := o.add(root, ""); err != nil {
		return err
	}
	for _, p := range o.parts {
		for _, ref := range []string{p.Ref, p.DynamicRef} {
			if ref == "" {
				continue
			}
			targets, err := o.find(ref, root.ID)
			if err != nil {
				return fmt.Errorf("at #%s: the $ref %q %w", p.path, ref, err)
			}
			p.next = append(p.next, targets...)
		}
	}
	for _, p := range o.parts {
		if err := p.count(); err != nil {
			return err
		}
	}
	return nil
}

func (o *outline) add(s *jsonschema.Schema, path string) (*part, error) {
	if len(path) > longestPath {
		return nil, fmt.Errorf("at #%s: the names that lead here are too long", path)
	}
	if err := keywords(s); err != nil {
		return nil, fmt.Errorf("at #%s: %w", path, err)
	}
	p := &part{Schema: s, path: path}
	o.parts, o.byFragment[path] = append(o.parts, p), append(o.byFragment[path], p)
	idAnchor, isAnchor := strings.CutPrefix(s.ID, "#")
	if !isAnchor && s.ID != "" && path != "" {
		o.nestedID = path
	}
	for _, anchor := range []string{s.Anchor, s.DynamicAnchor, idAnchor} {
		if anchor != "" && !strings.HasPrefix(anchor, "/") {
			o.byFragment[anchor] = append(o.byFragment[anchor], p)
		}
	}
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keyword, children := cmp.Or(untagged[field.Name], tag), subschemas(value.Interface())
		for _, suffix := range slices.Sorted(maps.Keys(children)) {
			child, err := o.add(children[suffix], path+"/"+keyword+suffix)
			if err != nil {
				return nil, err
			}
			if slices.Contains(inPlace, keyword) {
				p.next = append(p.next, child)
			}
		}
	}
	return p, nil
}

// subschemas returns those in a keyword's value, by what they add to its path.
func subschemas(value any) map[string]*jsonschema.Schema {
	found := map[string]*jsonschema.Schema{}
	switch v := value.(type) {
	case *jsonschema.Schema:
		if v != nil {
			found[""] = v
		}
	case []*jsonschema.Schema:
		for i, s := range v {
			found[fmt.Sprint("/", i)] = s
		}
	case map[string]*jsonschema.Schema:
		for name, s := range v {
			found["/"+pointer.Replace(name)] = s
		}
	}
	return found
}

func keywords(s *jsonschema.Schema) error {
	if s == nil {
		return errors.New("null is not a schema")
	}
	for _, name := range append([]string{cmp.Or(s.Type, "null")}, s.Types...) {
		if !slices.Contains(typeNames, name) {
			return fmt.Errorf("there is no type %q; the types are: %s", name, strings.Join(typeNames, ", "))
		}
	}
	for _, count := range []*int{s.MinLength, s.MaxLength, s.MinItems, s.MaxItems, s.MinContains, s.MaxContains, s.MinProperties, s.MaxProperties} {
		if count != nil && *count < 0 {
			return fmt.Errorf("a length or a count cannot be %d", *count)
		}
	}
	if s.MultipleOf != nil && *s.MultipleOf <= 0 {
		return errors.New("multipleOf must be above zero")
	}
	return nil
}

func (o *outline) find(ref, rootID string) ([]*part, error) {
	document, _, _ := strings.Cut(ref, "#")
	parsed, err := url.Parse(ref)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is not a URL: %w", err)
	case document != "" && document != strings.TrimSuffix(rootID, "#"):
		return nil, errors.New("is to another document, which is never loaded; copy that into $defs")
	case o.nestedID != "":
		return nil, fmt.Errorf("cannot be used beside the $id at #%s; take that away", o.nestedID)
	case o.byFragment[parsed.Fragment] == nil:
		return nil, errors.New("leads nowhere")
	}
	return o.byFragment[parsed.Fragment], nil
}

func (p *part) count() error {
	switch {
	case p.steps < 0:
		return fmt.Errorf("at #%s: its references go round in a circle", p.path)
	case p.steps > 0:
		return nil
	}
	p.steps = -1
	steps := 1
	for _, next := range p.next {
		if err := next.count(); err != nil {
			return err
		}
		if steps += next.steps; steps > mostSteps {
			return fmt.Errorf("at #%s: more than %d subschemas apply to one value", p.path, mostSteps)
		}
	}
	p.steps = steps
	return nil
}
