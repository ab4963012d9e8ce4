package fakemodel

import (
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// verdict answers both questions that Gemini CLI puts to a model on the side:
// which model should take a prompt, and who speaks next.
var verdict = encode(object{
	"complexity_score": 1, "complexity_reasoning": "Simple.", "model_choice": "flash",
	"next_speaker": "user", "reasoning": "Done.",
})

func parseGemini(urlPath string, body []byte) *Request {
	model, method, _ := strings.Cut(path.Base(urlPath), ":")
	doc := gjson.ParseBytes(body)
	req := &Request{
		API:    Gemini,
		Model:  model,
		Effort: doc.Get("generationConfig.thinkingConfig.thinkingLevel").Str,
		Body:   string(body),
		System: doc.Get("systemInstruction").Raw,
		Tools:  doc.Get("tools").Raw,
		stream: method == "streamGenerateContent",
	}
	for _, group := range doc.Get("tools").Array() {
		req.offer(group.Get("functionDeclarations.#.name"))
	}
	for _, m := range doc.Get("contents").Array() {
		req.Messages = append(req.Messages, Message{FromModel: m.Get("role").Str == "model", JSON: m.Raw})
	}
	return req
}

func answerGemini(w http.ResponseWriter, req *Request, a answer) {
	part := object{"text": a.text}
	switch {
	case a.call != nil:
		part = object{"functionCall": object{"name": a.call.name, "args": a.args}}
	case gjson.Get(req.Body, "generationConfig.responseMimeType").Str == "application/json":
		part = object{"text": verdict}
	}
	response := func(last bool, parts ...object) object {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
		if last {
			candidate["finishReason"] = "STOP"
		}
		usage := object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens, "totalTokenCount": inputTokens + outputTokens}
		return object{"candidates": []object{candidate}, "usageMetadata": usage, "modelVersion": req.Model}
	}

	if !req.stream {
		a.pause(func() {})
		writeJSON(w, http.StatusOK, response(true, part))
		return
	}
	send(w, encode(response(false, part)))
	a.pause(func() {})
	send(w, encode(response(true, object{"text": ""})))
}
