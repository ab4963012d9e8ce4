package fakemodel

import (
	"net/http"

	"github.com/tidwall/gjson"
)

func parseAnthropic(body []byte) *Request {
	doc := gjson.ParseBytes(body)
	req := &Request{
		API:    Anthropic,
		Model:  doc.Get("model").Str,
		Effort: doc.Get("output_config.effort").Str,
		Body:   string(body),
		System: doc.Get("system").Raw,
		Tools:  doc.Get("tools").Raw,
		stream: doc.Get("stream").Bool(),
	}
	req.offer(doc.Get("tools.#.name"))
	for _, m := range doc.Get("messages").Array() {
		req.Messages = append(req.Messages, Message{FromModel: m.Get("role").Str == "assistant", JSON: m.Raw})
	}
	return req
}

func answerAnthropic(w http.ResponseWriter, req *Request, a answer) {
	whole := object{"type": "text", "text": a.text}
	start := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": a.text}
	reason := "end_turn"
	if a.call != nil {
		whole = object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.call.name, "input": a.args}
		start = object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.call.name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": encode(a.args)}
		reason = "tool_use"
	}
	usage := object{"input_tokens": inputTokens, "output_tokens": outputTokens}
	message := object{"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": req.Model, "content": []object{}, "usage": usage}

	if !req.stream {
		a.pause(func() {})
		message["content"], message["stop_reason"] = []object{whole}, reason
		writeJSON(w, http.StatusOK, message)
		return
	}
	sendTyped(w, "message_start", object{"message": message})
	sendTyped(w, "content_block_start", object{"index": 0, "content_block": start})
	sendTyped(w, "content_block_delta", object{"index": 0, "delta": delta})
	a.pause(func() {})
	sendTyped(w, "content_block_stop", object{"index": 0})
	sendTyped(w, "message_delta", object{"delta": object{"stop_reason": reason}, "usage": usage})
	sendTyped(w, "message_stop", object{})
}
