package fakemodel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is one request for a completion, in any of the formats.
type Request struct {
	API   API
	Model string
	// Effort is the reasoning effort, or empty if the request names none.
	Effort string
	// Body is the JSON as it was sent. So are System and Tools, which are parts of it.
	Body   string
	System string
	Tools  string
	// Messages is the conversation, without the system prompt.
	Messages []Message

	stream  bool
	offered []tool
	done    chan struct{}
}

// Message is one entry of a request's conversation.
type Message struct {
	// FromModel is true of replies and tool calls, and false of prompts and tool results.
	FromModel bool
	// JSON is the entry as it was sent.
	JSON string
}

type tool struct {
	namespace, name string
	// kind is its type in the Responses API, where not every tool is a function.
	kind string
}

var marker = regexp.MustCompile(`MARKER-[A-Za-z0-9]+`)

// Markers lists the words of the form MARKER-abc in the request, in order, with any repeats.
func (r *Request) Markers() []string {
	return marker.FindAllString(r.Body, -1)
}

// Echo is the reply to a turn that has no script. It quotes no marker, so that each
// one in a later request can only have come from a prompt.
func (r *Request) Echo() string {
	return fmt.Sprintf("%s has read %d markers.", r.Model, len(r.Markers()))
}

// LatestInput is the text that follows the model's last message: a prompt, or the result of a tool.
func (r *Request) LatestInput() string {
	start := len(r.Messages)
	for start > 0 && !r.Messages[start-1].FromModel {
		start--
	}
	var text strings.Builder
	for _, m := range r.Messages[start:] {
		text.WriteString(m.Text())
	}
	return text.String()
}

// Done is closed once the reply is complete, or the agent has hung up.
func (r *Request) Done() <-chan struct{} { return r.done }

// Text is every string in the message, unquoted, one to a line.
func (m Message) Text() string {
	var text strings.Builder
	var walk func(_, value gjson.Result) bool
	walk = func(_, value gjson.Result) bool {
		switch value.Type {
		case gjson.String:
			text.WriteString(value.Str + "\n")
		case gjson.JSON:
			value.ForEach(walk)
		}
		return true
	}
	gjson.Parse(m.JSON).ForEach(walk)
	return text.String()
}

func (r *Request) isTurn() bool { return len(r.offered) > 0 }

// find returns the tool of that name. Each agent has its own way to put an MCP server's
// name in front of a tool's, and all of them end in an underscore or a hyphen.
func (r *Request) find(name string) (tool, bool) {
	i := slices.IndexFunc(r.offered, func(t tool) bool { return t.name == name })
	if i < 0 {
		i = slices.IndexFunc(r.offered, func(t tool) bool { return strings.HasSuffix(t.name, "_"+name) || strings.HasSuffix(t.name, "-"+name) })
	}
	if i < 0 {
		return tool{}, false
	}
	return r.offered[i], true
}

func (r *Request) offer(names gjson.Result) {
	for _, name := range names.Array() {
		r.offered = append(r.offered, tool{name: name.Str})
	}
}
