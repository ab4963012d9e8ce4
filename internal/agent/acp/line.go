package acp

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// onLine handles every frame on a line. Other programs may share the agent's stdout, so words can lie round them.
func (c *conn) onLine(line string) error {
	line = repairUnicode(line)
	e := &c.batch.envelope
	if text, ok := e.open(line); ok {
		if e.plain {
			c.batch.addText(e.nativeID, e.kind, e.messageID, text)
		} else {
			e.plain = c.onText(e.nativeID, e.kind, e.messageID, text)
		}
		return nil
	}
	e.plain = false
	var f frame
	if c.batch.wrapping.open(line, c.agent.Limits.Nesting, &f) {
		c.onUpdate(&f)
		return nil
	}
	damaged := false
	for rest := line; ; {
		start := strings.IndexByte(rest, '{')
		if start < 0 {
			return nil
		}
		f = frame{}
		s := scanner{text: rest[start:], room: c.agent.Limits.Nesting}
		f.scan(&s)
		switch {
		case s.room < 0:
			return fault.New(fault.Limit, "%s sent JSON with nesting deeper than %d, and was ended; ask it for flatter output, or raise the limit on nesting",
				c.agent.Name, c.agent.Limits.Nesting)
		case s.broken:
			if f.versioned || f.method != "" || f.params.Exists() || f.named {
				damaged = true
				// The line itself may hold a secret.
				c.warn(c.sessions.current, "sent a message that is not valid JSON, so some of its output is missing")
			}
			rest = s.text[max(s.brokenAt, 1):]
			continue
		}
		rest = s.text[s.at:]
		f.alone = len(s.text) == len(line) && (rest == "" || rest == "\r")
		// In a damaged frame, an object that more follows may be a tool's input, which a model writes.
		if !damaged || strings.TrimSpace(rest) == "" {
			c.onFrame(&f)
		}
	}
}

func (c *conn) onFrame(f *frame) {
	hasID := f.id.Type == gjson.String || f.id.Type == gjson.Number
	switch {
	case f.method == "session/update" && !hasID:
		if f.alone && f.update.all.Exists() {
			c.batch.wrapping = wrapping{before: f.before, after: f.after, nativeID: f.nativeID, named: f.named}
		}
		c.onUpdate(f)
	case f.method == "" && hasID && (f.result.Exists() || f.failure.Exists()):
		c.onResponse(f)
	case f.method == "" && f.failure.IsObject() && (f.id.Exists() || f.versioned):
		c.onUnaddressedError(f.failure)
	case f.method == "":
	case hasID:
		c.onRequest(f)
	case f.method == "$/cancel_request":
		c.onCancelRequest(f.params)
	case f.method == c.known.modeNotice:
		c.onChange(str(f.params, "sessionId"), modeField, str(f.params, "currentModeId"))
	case f.method == c.known.modelNotice:
		// A name that the catalog lacks may be another spelling of the model in force.
		if id, model := str(f.params, "sessionId"), str(f.params, "currentModelId"); c.sessions.offers(id, modelField, model) {
			c.onChange(id, modelField, model)
		}
	}
}

func (c *conn) onRequest(f *frame) {
	switch ours := c.pending[f.id.Int()]; {
	case f.method == "session/request_permission":
		c.onPermissionRequest(f)
	case f.method == "elicitation/create":
		c.onElicitation(f)
	case f.method == "session/update":
		c.onUpdate(f)
		c.reply(f.id, "result", object{})
	case ours != nil && ours.method == f.method:
		// The agent logs what it reads.
	default:
		c.reply(f.id, "error", object{"code": methodNotFound, "message": "Method not found"})
	}
}
