// Package demo holds a scripted agent that needs no model, and the tour that "runtime demo" gives.
package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Name is the scripted agent's name.
const Name = "demo"

type object = map[string]any

// frame is any JSON-RPC message.
type frame struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params params          `json:"params"`
	Result answer          `json:"result"`
}

// params has the fields of every method that the agent serves.
type params struct {
	SessionID string   `json:"sessionId"`
	ConfigID  string   `json:"configId"`
	Value     any      `json:"value"`
	Servers   []server `json:"mcpServers"`
	Prompt    []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"prompt"`
}

// answer is the client's reply to a permission request or a question.
type answer struct {
	Outcome struct {
		OptionID string `json:"optionId"`
	} `json:"outcome"`
	Content struct {
		Database string `json:"database"`
	} `json:"content"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

// Serve speaks ACP until its input ends. The agent keeps its conversations in dir.
func Serve(dir string, in io.Reader, out io.Writer) error {
	a := &agent{dir: dir, out: json.NewEncoder(out), sessions: map[string]*session{}}
	var turns sync.WaitGroup
	defer turns.Wait()
	defer a.cancelAll()
	for decoder := json.NewDecoder(in); ; {
		var message frame
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the client does not speak ACP: %w", err)
		}
		switch {
		case message.Method == "":
			a.answered(message)
		case message.Method == "session/cancel":
			a.cancel(message.Params.SessionID)
		case message.ID == nil:
		case message.Method == "session/prompt":
			// The turn begins here, so that a cancel right behind it finds it.
			if turn, err := a.begin(message.Params); err != nil {
				a.respond(message.ID, nil, err)
			} else {
				turns.Go(func() {
					result, err := turn.play()
					a.respond(message.ID, result, err)
					turn.goOn()
				})
			}
		default:
			result, err := a.call(message.Method, message.Params)
			a.respond(message.ID, result, err)
		}
	}
}

func (a *agent) respond(id json.RawMessage, result object, err error) {
	if err == nil {
		a.send(object{"id": id, "result": result})
		return
	}
	failure, ok := errors.AsType[*rpcError](err)
	if !ok {
		failure = &rpcError{-32603, err.Error()}
	}
	a.send(object{"id": id, "error": failure})
}

func (a *agent) send(message object) {
	message["jsonrpc"] = "2.0"
	a.writing.Lock()
	defer a.writing.Unlock()
	_ = a.out.Encode(message) // If the client has gone, the input ends too.
}

func (a *agent) update(session string, update object) {
	a.send(object{"method": "session/update", "params": object{"sessionId": session, "update": update}})
}

func (a *agent) say(session string, said line) {
	a.update(session, object{"sessionUpdate": said.Role + "_message_chunk", "content": object{"type": "text", "text": said.Text}})
}
