package work

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/escapes"
)

// longJSON is the size from which an object is taken apart here. gjson makes two copies of a string with escapes.
const longJSON = 256 << 10

// rawMembers yields the keys of an object, each with its value as it is written.
func rawMembers(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := object[1:]; ; {
			var key, value string
			if key, rest = cutValue(rest); !strings.HasPrefix(key, `"`) {
				return
			}
			if value, rest = cutValue(rest); !yield(parse(key).Str, value) {
				return
			}
		}
	}
}

// cutValue splits off the next key or value.
func cutValue(text string) (value, rest string) {
	const between = " \t\r\n,:"
	text = strings.TrimLeft(text, between)
	depth, quoted := 0, false
	for at := 0; at < len(text); at++ {
		switch char := text[at]; {
		case char == '"':
			quoted = !quoted
		case quoted && char == '\\':
			at++
		case quoted:
		case depth == 0 && strings.IndexByte(between+"}]", char) >= 0:
			return text[:at], text[at:]
		case char == '{' || char == '[':
			depth++
		case char == '}' || char == ']':
			depth--
		}
	}
	return text, ""
}

// parse is [gjson.Parse] for exactly one value.
func parse(raw string) gjson.Result {
	if len(raw) < 2 || raw[0] != '"' || !strings.Contains(raw, `\`) {
		return gjson.Parse(raw)
	}
	return gjson.Result{Type: gjson.String, Raw: raw, Str: escapes.Decode(raw[1 : len(raw)-1])}
}

// lookUp is [gjson.Result.Get] for a path of plain keys.
func lookUp(value gjson.Result, path string) gjson.Result {
	if len(value.Raw) < longJSON || !value.IsObject() {
		return value.Get(path)
	}
	wanted, deeper, nested := strings.Cut(path, ".")
	for key, raw := range rawMembers(value.Raw) {
		if key != wanted {
			continue
		}
		if !nested {
			return parse(raw)
		}
		if found := lookUp(parse(raw), deeper); found.Exists() {
			return found
		}
	}
	return gjson.Result{}
}
