package event

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Notice returns a notice of the runtime's own. It has the shape of an agent's, so clients show both alike.
func Notice(severity, format string, args ...any) *messages.OtherUpdate {
	text := strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")
	// A map of strings always encodes.
	encoded, _ := json.Marshal(map[string]string{"sessionUpdate": "notice", "severity": severity, "title": text})
	return &messages.OtherUpdate{Kind: "notice", Json: string(encoded), Notice: &messages.Notice{Severity: severity, Text: text}}
}
