package acp

import (
	"strings"

	"github.com/tidwall/gjson"
)

// fields returns two members of an object, in one pass.
func fields(of gjson.Result, firstKey, secondKey string) (first, second gjson.Result) {
	of.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case firstKey:
			first = value
		case secondKey:
			second = value
		}
		return !first.Exists() || !second.Exists()
	})
	return first, second
}

func firstOf(of gjson.Result, paths ...string) (value gjson.Result) {
	for _, path := range paths {
		if value = of.Get(path); value.Type != gjson.Null {
			break
		}
	}
	return value
}

// str returns a copy of a string member, or "".
func str(of gjson.Result, path string) string { return strings.Clone(of.Get(path).Str) }

// count reads a number of tokens. The cap keeps sums of them from overflowing.
func count(value gjson.Result) uint64 { return uint64(min(max(value.Num, 0), 1<<53)) }
