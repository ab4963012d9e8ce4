package editor

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/tidwall/gjson"
)

// lineBytes leaves room for the largest prompt in base64.
const lineBytes = 64 << 20

// object is a JSON object to send.
type object = map[string]any

// readLines passes on each line that is not blank. Of one past the limit, it passes on the start.
func readLines(from io.Reader, take func(line []byte, whole bool)) error {
	in := bufio.NewReaderSize(from, 64<<10)
	var line []byte
	for whole := true; ; {
		piece, err := in.ReadSlice('\n')
		if whole = whole && len(line)+len(piece) <= lineBytes; whole {
			line = append(line, piece...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			take(line, whole)
		}
		line, whole = nil, true
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// peer is the editor's side of the connection.
type peer struct {
	out io.Writer
	// broken is called when a write fails.
	broken  func()
	writing sync.Mutex

	mu     sync.Mutex
	lastID int64
	// asked has the handler of each open request's response.
	asked map[int64]func(result gjson.Result)
}

// send writes frames with nothing between them. It blocks while the editor does not read,
// which holds back a session's stream, and never the session.
func (p *peer) send(frames ...object) {
	if len(frames) == 0 {
		return
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, frame := range frames {
		frame["jsonrpc"] = "2.0"
		_ = encoder.Encode(frame) // Frames hold only strings, finite numbers and JSON that was checked.
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.out.Write(lines.Bytes()); err != nil {
		p.broken()
	}
}

func (p *peer) respond(id json.RawMessage, result object, err error) {
	if err != nil {
		p.send(object{"id": id, "error": describe(err)})
	} else {
		p.send(object{"id": id, "result": result})
	}
}

// ask sends a request. The result does not exist if the editor answers with an error.
// Withdraw takes the request back, if it is still open.
func (p *peer) ask(method string, params object, answered func(result gjson.Result)) (withdraw func()) {
	p.mu.Lock()
	if p.asked == nil {
		p.asked = map[int64]func(gjson.Result){}
	}
	p.lastID++
	id := p.lastID
	p.asked[id] = answered
	p.mu.Unlock()

	p.send(object{"id": id, "method": method, "params": params})
	return func() {
		if p.take(id) != nil {
			p.send(object{"method": "$/cancel_request", "params": object{"requestId": id}})
		}
	}
}

// take returns nil for a request that is not open.
func (p *peer) take(id int64) func(gjson.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	answered := p.asked[id]
	delete(p.asked, id)
	return answered
}
