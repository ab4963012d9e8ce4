package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

const noticeKind = "notice"

// readNotice takes a notice of the agent's. A severity that we do not know is "info".
func readNotice(body gjson.Result) *messages.Event {
	severity := str(body, "severity")
	if !slices.Contains([]string{"warning", "error"}, severity) {
		severity = "info"
	}
	title, description := str(body, "title"), str(body, "description")
	text := cmp.Or(title, description)
	if title != "" && description != "" {
		text = strings.TrimRight(title, ".:") + ": " + description
	}
	other := &messages.OtherUpdate{Kind: noticeKind, Json: strings.Clone(body.Raw), Notice: &messages.Notice{Severity: severity, Text: text}}
	return &messages.Event{Payload: &messages.Event_OtherUpdate{OtherUpdate: other}}
}

// warning is a notice of our own, in the form of an agent's.
func warning(text string) *messages.Event {
	body, _ := json.Marshal(object{"sessionUpdate": noticeKind, "severity": "warning", "title": text}) // It has only strings.
	return readNotice(gjson.ParseBytes(body))
}

// warn tells the user of something that the agent did. A turn does not get the same warning twice running.
func (c *conn) warn(nativeID, format string, args ...any) {
	text := c.agent.Name + " " + fmt.Sprintf(format, args...)
	if s := c.sessions.open[nativeID]; s != nil && s.turn.warned != text {
		s.turn.warned = text
		c.batch.addEvent(nativeID, warning(text))
	}
}

// lack keeps a warning for each native session's first turn, when a client is there to show it.
func (c *conn) lack(format string, args ...any) {
	c.lacks = append(c.lacks, c.agent.Name+" "+fmt.Sprintf(format, args...))
}
