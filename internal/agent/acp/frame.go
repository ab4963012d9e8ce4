package acp

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// frame is one JSON-RPC message. Its strings point into a whole batch: clone any that is kept.
type frame struct {
	method                      string
	id, params, result, failure gjson.Result
	// nativeID and update are the members of params that a session/update has.
	nativeID string
	named    bool
	update   update
}

// scan takes a frame apart. As the method may come last, any params are read as an update's.
// Of two members with one key, the last counts.
func (f *frame) scan(s *scanner) {
	for more := s.object(); more; more = s.more('}') {
		switch s.key() {
		case "method":
			f.method, _ = s.str()
		case "id":
			f.id = gjson.Parse(s.value())
		case "params":
			f.scanParams(s)
		case "result":
			f.result = gjson.Parse(s.value())
		case "error":
			f.failure = gjson.Parse(s.value())
		default:
			s.value()
		}
	}
}

func (f *frame) scanParams(s *scanner) {
	start := s.mark()
	f.named, f.update.all.Raw, f.update.all.Type = false, "", gjson.Null
	for more := s.object(); more; more = s.more('}') {
		switch s.key() {
		case "sessionId":
			f.nativeID, f.named = s.str()
		case "update":
			f.update.scan(s)
		default:
			s.value()
		}
	}
	f.params = gjson.Parse(s.since(start))
}

// escapePattern matches a terminal's control sequences, its string commands, and its short escapes.
const escapePattern = `\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]`

var (
	// A carriage return wipes out what came before it, such as a spinner.
	leadingNoise  = lazyPattern(`^(?:[^{]*\r)?(?:` + escapePattern + `|[\x00-\x20\x{FEFF}])*`)
	trailingNoise = lazyPattern(`^(?:` + escapePattern + `|[\x00-\x20])*$`)
)

// lazyPattern compiles at the first use, so that a command that starts no agent does not.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// findFrame returns the JSON object on a line, or "". Words in front of one make it a log line that
// quotes a frame, except at the start, where they are a banner that lacks its newline.
func findFrame(line string, atStart bool) string {
	if !strings.HasPrefix(line, "{") {
		line = line[len(leadingNoise().FindString(line[:min(len(line), idleBuffer)])):]
		if start := strings.Index(line, `{"`); atStart && start > 0 {
			line = line[start:]
		}
		if !strings.HasPrefix(line, "{") {
			return ""
		}
	}
	if end := strings.LastIndexByte(line, '}') + 1; end < len(line) && (line[end:] == "\r" || trailingNoise().MatchString(line[end:])) {
		return line[:end]
	}
	return line
}

// envelope is all of the last text chunk's line but its text. Within a message, agents send the
// same bytes round every chunk, whatever their order of keys, so most lines need no parsing.
type envelope struct {
	before, after       string
	nativeID, messageID string
	kind                textKind
}

// open returns the text of a line that has this envelope.
func (e *envelope) open(line string) (string, bool) {
	if e.before == "" {
		return "", false
	}
	rest, starts := strings.CutPrefix(line, e.before)
	if !starts || !strings.HasPrefix(rest, `"`) {
		return "", false
	}
	s := scanner{text: rest}
	text, ok := s.str()
	return text, ok && strings.TrimSuffix(rest[s.at:], "\r") == e.after
}
