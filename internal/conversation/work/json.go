package work

import (
	"slices"

	"github.com/tidwall/gjson"
)

// object is the members of a JSON object, from one pass over it.
type object []member

type member struct {
	key   string
	value gjson.Result
}

func members(value gjson.Result) (o object) {
	switch {
	case !value.IsObject():
	case len(value.Raw) >= longJSON:
		for key, raw := range rawMembers(value.Raw) {
			o = append(o, member{key, parse(raw)})
		}
	default:
		o = make(object, 0, min(2+len(value.Raw)/32, 8))
		value.ForEach(func(key, value gjson.Result) bool {
			o = append(o, member{key.Str, value})
			return true
		})
	}
	return o
}

// get returns the value of the first of the keys that has one. Of a key that is
// repeated it takes the last, as the agent's own parser does.
func (o object) get(keys ...string) gjson.Result {
	for _, key := range keys {
		for i := range slices.Backward(o) {
			if m := &o[i]; m.key == key && m.value.Type != gjson.Null {
				return m.value
			}
		}
	}
	return gjson.Result{}
}

// text returns the first text under one of the keys.
func (o object) text(keys ...string) string {
	for _, key := range keys {
		if text := o.get(key).Str; text != "" {
			return valid(text)
		}
	}
	return ""
}

// first returns the first text at one of the paths.
func first(value gjson.Result, paths ...string) string {
	for _, path := range paths {
		if text := lookUp(value, path).Str; text != "" {
			return valid(text)
		}
	}
	return ""
}
