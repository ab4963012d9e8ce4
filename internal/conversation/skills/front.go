package skills

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// mostNodes bounds the size that front matter would have with its aliases written out.
const mostNodes = 100_000

var errTooMany = errors.New("its front matter has too many values, counting what its aliases stand for")

// colour matches the codes that come along with text copied from a terminal.
var colour = lazy.Regexp(`\x1b\[[0-9;]*m`)

// readFront returns the wanted fields of front matter. What is YAML is read as
// YAML. What is not, such as "description: a: b", is read field by field as it was meant.
func readFront(front string, nesting int) (map[string]string, error) {
	front = colour().ReplaceAllString(front, "")
	fields := map[string]string{}
	if whole, err := readYAML(front, nesting, fields); whole || err != nil {
		return fields, err
	}
	typed := splitFields(front)
	if len(typed) > mostFields {
		return nil, errTooMany
	}
	for _, field := range typed {
		whole, err := readYAML(field.key+": "+strings.Join(field.lines, "\n"), nesting, fields)
		if err != nil {
			return nil, err
		}
		if !whole && wanted(field.key) && fields[field.key] == "" {
			fields[field.key] = field.literal()
		}
	}
	return fields, nil
}

// userOnlyKey marks a skill that the model is not offered.
const userOnlyKey = "disable-model-invocation"

func wanted(key string) bool { return key == "name" || key == "description" || key == userOnlyKey }

func normalKey(key string) string { return strings.ToLower(oneLine(key)) }

// readYAML adds the wanted fields, and reports whether the text is a mapping in which those are plain text.
func readYAML(text string, nesting int, fields map[string]string) (bool, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		// The parser has a limit of its own, and no type for that error. Below it, brackets may be left open.
		open := strings.Count(text, "[") + strings.Count(text, "{") - strings.Count(text, "]") - strings.Count(text, "}")
		if open >= nesting || strings.Contains(err.Error(), "exceeded max depth") {
			return false, tooDeep(nesting)
		}
		return false, nil
	}
	if len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return false, nil
	}
	budget := mostNodes
	if err := measure(doc.Content[0], 1, nesting, &budget); err != nil {
		return false, err
	}
	whole, pairs := true, doc.Content[0].Content
	for i := 0; i+1 < len(pairs); i += 2 {
		key, value := normalKey(pairs[i].Value), pairs[i+1]
		if value.Alias != nil {
			value = value.Alias
		}
		switch {
		case strings.Contains(key, ":"):
			// In "description:Use when: x" YAML sees a long key.
			whole = false
		case !wanted(key) || fields[key] != "" || value.Tag == "!!null":
		case value.Kind == yaml.ScalarNode && strings.HasPrefix(value.Tag, "!!"):
			fields[key] = value.Value
		default:
			whole = false
		}
	}
	return whole, nil
}

func tooDeep(nesting int) error {
	return fmt.Errorf("its front matter is nested deeper than the limit of %d", nesting)
}

func measure(node *yaml.Node, depth, nesting int, budget *int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if *budget--; *budget < 0 {
		return errTooMany
	}
	if node.Kind != yaml.ScalarNode && depth > nesting {
		return tooDeep(nesting)
	}
	for _, child := range node.Content {
		if err := measure(child, depth+1, nesting, budget); err != nil {
			return err
		}
	}
	return nil
}

// field is a key and the lines of its value, the first being what follows the colon.
type field struct {
	key    string
	indent int
	lines  []string
}

// mostFields bounds the work, as each is parsed by itself.
const mostFields = 1000

var (
	keyLine     = lazy.Regexp(`^[\s\pZ]*["']?([\pL_][\pL\pN_.-]*)["']?[\s\pZ]*[:：][\s\pZ]*`)
	blockHeader = lazy.Regexp(`^[|>][-+\d]*\s*$`)
)

func splitFields(front string) []*field {
	var fields []*field
	var open *field
	for line := range strings.SplitSeq(front, "\n") {
		if match := keyLine().FindStringSubmatch(line); match != nil && (open == nil || !open.holds(line, normalKey(match[1]))) {
			open = &field{key: normalKey(match[1]), indent: indent(line), lines: []string{line[len(match[0]):]}}
			fields = append(fields, open)
		} else if open != nil && !strings.HasPrefix(line, "#") {
			open.lines = append(open.lines, line)
		}
	}
	return fields
}

// holds reports whether a line that looks like a field is part of this one's value.
func (f *field) holds(line, key string) bool {
	nests := f.lines[0] == "" || blockHeader().MatchString(f.lines[0])
	return indent(line) > f.indent && (nests || !wanted(key))
}

// literal returns the value as it was typed, folded onto one line.
func (f *field) literal() string {
	lines := f.lines
	if blockHeader().MatchString(lines[0]) {
		lines = lines[1:]
	}
	text := oneLine(strings.Join(lines, " "))
	for _, quote := range []string{`"`, `'`} {
		if len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return text[1 : len(text)-1]
		}
	}
	return text
}
