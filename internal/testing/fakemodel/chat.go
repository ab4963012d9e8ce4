package fakemodel

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"
)

func parseChat(body []byte) *Request {
	doc := gjson.ParseBytes(body)
	req := &Request{
		API:    Chat,
		Model:  doc.Get("model").Str,
		Effort: cmp.Or(doc.Get("reasoning_effort").Str, doc.Get("reasoning.effort").Str),
		Body:   string(body),
		Tools:  doc.Get("tools").Raw,
		stream: doc.Get("stream").Bool(),
	}
	req.offer(doc.Get("tools.#.function.name"))
	for _, m := range doc.Get("messages").Array() {
		if role := m.Get("role").Str; role == "system" && len(req.Messages) == 0 {
			req.System += m.Raw
		} else {
			req.Messages = append(req.Messages, Message{FromModel: role == "assistant", JSON: m.Raw})
		}
	}
	return req
}

func answerChat(w http.ResponseWriter, req *Request, a answer) {
	message, reason := object{"role": "assistant", "content": a.text}, "stop"
	if a.call != nil {
		function := object{"name": a.call.name, "arguments": encode(a.args)}
		call := object{"index": 0, "id": "call_" + a.id, "type": "function", "function": function}
		message, reason = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	completion := func(kind string, choice object) object {
		choice["index"] = 0
		c := object{"id": "chatcmpl-" + a.id, "object": kind, "created": 1, "model": req.Model, "choices": []object{choice}}
		if choice["finish_reason"] != nil {
			c["usage"] = object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
		}
		return c
	}

	if !req.stream {
		a.pause(func() {})
		writeJSON(w, http.StatusOK, completion("chat.completion", object{"message": message, "finish_reason": reason}))
		return
	}
	send(w, encode(completion("chat.completion.chunk", object{"delta": message})))
	a.pause(func() {})
	send(w, encode(completion("chat.completion.chunk", object{"delta": object{}, "finish_reason": reason})))
	send(w, "[DONE]")
}
