package fakemodel

import (
	"net/http"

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
	req.offer("", doc.Get(`tools.#(type=="function")#.name`))
	for _, namespace := range doc.Get(`tools.#(type=="namespace")#`).Array() {
		req.offer(namespace.Get("name").Str, namespace.Get("tools.#.name"))
	}
	for _, item := range doc.Get("input").Array() {
		fromModel := item.Get("role").Str == "assistant" || item.Get("type").Str == "function_call"
		req.Messages = append(req.Messages, Message{FromModel: fromModel, JSON: item.Raw})
	}
	return req
}

func answerResponses(w http.ResponseWriter, _ *Request, a answer) {
	id := "resp_" + a.id
	sendTyped(w, "response.created", object{"response": object{"id": id}})

	var item object
	if a.call != nil {
		item = object{"type": "function_call", "id": "fc_" + a.id, "call_id": "call_" + a.id, "name": a.call.name, "arguments": encode(a.args)}
		if a.call.namespace != "" {
			item["namespace"] = a.call.namespace
		}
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
