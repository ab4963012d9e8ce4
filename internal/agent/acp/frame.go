package acp

import (
	"strings"

	"github.com/tidwall/gjson"
)

// frame is one JSON-RPC message. Its strings point into a whole batch: clone any that is kept.
type frame struct {
	method                      string
	id, params, result, failure gjson.Result
	// versioned says that it has a "jsonrpc" member, and alone that its line has nothing else.
	versioned, alone bool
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
		case "jsonrpc":
			f.versioned = true
			s.value()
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

// envelope is all of the last text chunk's line but its text. Within a message, agents send the
// same bytes round every chunk, whatever their order of keys, so most lines need no parsing.
type envelope struct {
	before, after       string
	nativeID, messageID string
	kind                textKind
	// plain says that more such text needs only to be passed on. Any other line may change that.
	plain bool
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
