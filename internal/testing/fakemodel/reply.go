package fakemodel

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"time"
)

// Every reply reports this usage, which is too small for any agent to compact its history.
const (
	inputTokens  = 1000
	outputTokens = 10
)

// Reply is what the model does in one turn. The zero value says [Request.Echo].
type Reply struct {
	text    string
	recite  bool
	tool    string
	args    map[string]any
	release <-chan struct{}
	// action is set for a step of a coding task. It gives an agent's calls for it, or none.
	action func(*toolkit) []Reply
	// searched is set once the model has looked for a tool that the turn does not offer.
	searched bool
	later    func(*Request) Reply
	fault    Fault
}

// Say replies with text.
func Say(text string) Reply { return Reply{text: text} }

// Recite replies with the markers that the request holds, as a model would if asked to list them.
func Recite() Reply { return Reply{recite: true} }

// Call calls a tool. An MCP tool goes by the name that its server gave it, whatever the agent
// calls it. If the turn offers no such tool, the reply is a text that says so.
func Call(tool string, args map[string]any) Reply {
	if args == nil {
		args = map[string]any{}
	}
	return Reply{tool: tool, args: args}
}

// Hold sends the text and then keeps the reply open, until release is closed or the agent hangs up.
func Hold(text string, release <-chan struct{}) Reply { return Reply{text: text, release: release} }

// Later chooses the reply when its turn arrives. The function must not call the server.
func Later(choose func(*Request) Reply) Reply { return Reply{later: choose} }

// Refuse answers this turn with an error, and the later requests in its format too, as [Server.Fail] does.
func Refuse(fault Fault) Reply { return Reply{fault: fault} }

// advance takes the next reply from a script. Some agents hide tools, and there a call takes
// two turns: one to search for the tool, and one to call it.
func advance(script []Reply, req *Request) (Reply, []Reply) {
	if script[0].later != nil {
		script = append([]Reply{script[0].later(req)}, script[1:]...)
	}
	if script[0].action != nil {
		script = append(script[0].calls(req), script[1:]...)
	}
	next, rest := script[0], script[1:]
	if _, offered := req.find(next.tool); next.tool == "" || offered {
		return next, rest
	}
	// Codex gives its newest models one tool, which runs JavaScript that calls the others.
	if _, offered := req.find("exec"); offered {
		input, isText := next.args["input"]
		if !isText {
			input = next.args
		}
		code := fmt.Sprintf("text(await tools[ALL_TOOLS.find(t => t.name.endsWith(%s)).name](%s))", encode(next.tool), encode(input))
		return Call("exec", object{"input": code}), rest
	}
	if !next.searched {
		next.searched = true
		for _, search := range []Reply{
			Call("tool_search", object{"query": next.tool}),
			Call("ToolSearch", object{"query": next.tool, "max_results": 5}),
		} {
			if _, offered := req.find(search.tool); offered {
				return search, append([]Reply{next}, rest...)
			}
		}
	}
	// Qwen Code never offers what it has found, and calls it through another tool.
	if _, offered := req.find("tool_call"); offered {
		if name := regexp.MustCompile(`mcp__[\w-]+__` + regexp.QuoteMeta(next.tool)).FindString(req.LatestInput()); name != "" {
			return Call("tool_call", object{"name": name, "arguments": next.args}), rest
		}
	}
	return next, rest
}

// answer is a reply that is ready for the wire.
type answer struct {
	id   string
	text string
	call *tool // In place of text.
	args map[string]any
	// pause comes between the text and the end of the reply. It calls trickle now and then.
	pause func(trickle func())
}

func (r Reply) resolve(ctx context.Context, req *Request) answer {
	// Agents merge messages that share an id, also across their restarts.
	a := answer{id: rand.Text(), text: r.text, args: r.args, pause: func(func()) {}}
	if r.release != nil {
		a.pause = func(trickle func()) {
			for tick := time.Tick(100 * time.Millisecond); ; {
				select {
				case <-tick:
					trickle()
				case <-r.release:
					return
				case <-ctx.Done():
					return
				}
			}
		}
	}
	switch found, ok := req.find(r.tool); {
	case r.tool != "" && ok:
		a.call = &found
	case r.tool != "":
		a.text = fmt.Sprintf("There is no tool %s among %v.", r.tool, req.offered)
	case r.recite:
		a.text = fmt.Sprint(req.Markers())
	case r.text == "":
		a.text = req.Echo()
	}
	return a
}

type object = map[string]any

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only a test's own tool arguments can get here.
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(value))
}

// send writes one server-sent event. An error means that the agent has hung up, which it may.
func send(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

// sendTyped writes an event that has its type both as its name and in its data.
func sendTyped(w http.ResponseWriter, kind string, data object) {
	data["type"] = kind
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\n", kind)
	send(w, encode(data))
}
