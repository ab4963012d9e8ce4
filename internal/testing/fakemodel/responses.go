package fakemodel

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func parseResponses(body []byte) *Request {
	doc := gjson.ParseBytes(body)
	req := &Request{
		API:    Responses,
		Model:  doc.Get("model").Str,
		Effort: doc.Get("reasoning.effort").Str,
		Body:   string(body),
		System: doc.Get("instructions").Raw,
		Tools:  doc.Get("tools").Raw,
	}
	req.offerTyped("", doc.Get("tools"))
	for _, item := range doc.Get("input").Array() {
		kind, role := item.Get("type").Str, item.Get("role").Str
		req.offerTyped("", item.Get("tools")) // Those that a search has found, too.
		// The newest Codex sends its tools and its system prompt as the first items.
		switch {
		case kind == "additional_tools":
			req.Tools += item.Raw
		case role == "developer" && req.System == "":
			req.System = item.Raw
		default:
			req.Messages = append(req.Messages, Message{FromModel: role == "assistant" || strings.HasSuffix(kind, "_call"), JSON: item.Raw})
		}
	}
	if doc.Get("text.format.schema").Exists() {
		req.offered = nil // Codex offers tools even when it asks for a title.
	}
	return req
}

func (r *Request) offerTyped(namespace string, tools gjson.Result) {
	for _, t := range tools.Array() {
		kind, name := t.Get("type").Str, t.Get("name").Str
		if kind == "namespace" {
			r.offerTyped(name, t.Get("tools"))
		} else {
			r.offered = append(r.offered, tool{namespace: namespace, name: cmp.Or(name, kind), kind: kind})
		}
	}
}

func responsesCall(a answer) object {
	item := object{"call_id": "call_" + a.id, "name": a.call.name}
	switch a.call.kind {
	case "tool_search":
		return object{"type": "tool_search_call", "call_id": item["call_id"], "execution": "client", "arguments": a.args}
	case "custom": // It takes one text in place of arguments.
		item["type"], item["input"] = "custom_tool_call", a.args["input"]
	default:
		item["type"], item["id"], item["arguments"] = "function_call", "fc_"+a.id, encode(a.args)
	}
	if a.call.namespace != "" {
		item["namespace"] = a.call.namespace
	}
	return item
}

func answerResponses(w http.ResponseWriter, _ *Request, a answer) {
	id := "resp_" + a.id
	sendTyped(w, "response.created", object{"response": object{"id": id}})

	var item object
	if a.call != nil {
		item = responsesCall(a)
	} else {
		item = object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "content": []object{}}
		sendTyped(w, "response.output_item.added", object{"output_index": 0, "item": item})
		sendTyped(w, "response.output_text.delta", object{"output_index": 0, "content_index": 0, "item_id": item["id"], "delta": a.text})
		item["content"] = []object{{"type": "output_text", "text": a.text}}
	}
	// Codex hangs up on a turn that it has cancelled only when the next piece of it arrives.
	a.pause(func() {
		sendTyped(w, "response.output_text.delta", object{"output_index": 0, "content_index": 0, "item_id": item["id"], "delta": ""})
	})
	sendTyped(w, "response.output_item.done", object{"output_index": 0, "item": item})

	usage := object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	sendTyped(w, "response.completed", object{"response": object{"id": id, "status": "completed", "usage": usage}})
}
