package acp

import "github.com/tidwall/gjson"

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
	// before and after are the text round the update.
	before, after string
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
			f.before = s.text[:s.mark()]
			f.update.scan(s)
			f.after = s.text[s.at:]
		default:
			s.value()
		}
	}
	f.params = gjson.Parse(s.since(start))
}
