package acp

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// frame is one JSON-RPC message. Its strings point into a whole batch: clone any that is kept.
type frame struct {
	line                        string
	method                      string
	id, params, result, failure gjson.Result
}

func parseFrame(line string) frame {
	f := frame{line: line}
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "method":
			f.method = value.Str
		case "id":
			f.id = value
		case "params":
			f.params = value
		case "result":
			f.result = value
		case "error":
			f.failure = value
		}
		return true
	})
	return f
}

// escapePattern matches a terminal's control sequences, its string commands, and its short escapes.
const escapePattern = `\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]`

var (
	// A carriage return wipes out what came before it, such as a spinner.
	leadingNoise  = regexp.MustCompile(`^(?:[^{]*\r)?(?:` + escapePattern + `|[\x00-\x20\x{FEFF}])*`)
	trailingNoise = regexp.MustCompile(`^(?:` + escapePattern + `|[\x00-\x20])*$`)
)

// findFrame returns the JSON object on a line, or "". Words in front of one make it a log line that
// quotes a frame, except at the start, where they are a banner that lacks its newline.
func findFrame(line string, atStart bool) string {
	if !strings.HasPrefix(line, "{") {
		line = line[len(leadingNoise.FindString(line[:min(len(line), idleBuffer)])):]
		if start := strings.Index(line, `{"`); atStart && start > 0 {
			line = line[start:]
		}
		if !strings.HasPrefix(line, "{") {
			return ""
		}
	}
	if end := strings.LastIndexByte(line, '}') + 1; end < len(line) && (line[end:] == "\r" || trailingNoise.MatchString(line[end:])) {
		return line[:end]
	}
	return line
}

// nestedDeeper must come before any parser, as those recurse.
func nestedDeeper(body string, limit int) bool {
	if len(body) <= limit || strings.Count(body, "{")+strings.Count(body, "[") <= limit {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(body) && depth <= limit; i++ {
		switch char := body[i]; {
		case char == '"':
			quoted = !quoted
		case quoted && char == '\\':
			i++
		case quoted:
		case char == '{' || char == '[':
			depth++
		case char == '}' || char == ']':
			depth = max(0, depth-1)
		}
	}
	return depth > limit
}

// repairUnicode turns invalid bytes, and escapes of lone surrogates, into U+FFFD. Doing it to the
// whole line covers the JSON that is kept as it came, as well as every string that is decoded.
func repairUnicode(line string) string {
	if !utf8.ValidString(line) {
		line = strings.ToValidUTF8(line, "\uFFFD")
	}
	var repaired []byte
	for at := 0; at < len(line); {
		next := strings.IndexByte(line[at:], '\\')
		if next < 0 {
			break
		}
		at += next
		switch first := surrogate(line[at:]); {
		case first == 0:
			at += len(`\n`)
		case utf16.DecodeRune(first, surrogate(line[at+6:])) != utf8.RuneError:
			at += len(`\ud83d\ude00`)
		default:
			if repaired == nil {
				repaired = []byte(line)
			}
			at += copy(repaired[at:], `\ufffd`)
		}
	}
	if repaired != nil {
		return string(repaired)
	}
	return line
}

// surrogate returns the surrogate whose escape starts the text, or zero.
func surrogate(text string) rune {
	if len(text) < 6 || text[:2] != `\u` || text[2]|0x20 != 'd' {
		return 0
	}
	if code, err := strconv.ParseUint(text[2:6], 16, 16); err == nil && utf16.IsSurrogate(rune(code)) {
		return rune(code)
	}
	return 0
}

// envelope is all of the last text chunk's line but its text. Within a message, agents send the
// same bytes round every chunk, whatever their order of keys, so most lines need no parsing.
type envelope struct {
	before, after string
	nativeID      string
	kind          textKind
}

// open returns the text of a line that has this envelope.
func (e *envelope) open(line string) (string, bool) {
	if e.before == "" {
		return "", false
	}
	literal, starts := strings.CutPrefix(line, e.before)
	literal, ends := strings.CutSuffix(strings.TrimSuffix(literal, "\r"), e.after)
	if !starts || !ends || !strings.HasPrefix(literal, `"`) || !gjson.Valid(literal) {
		return "", false
	}
	return gjson.Parse(literal).Str, true
}
