package chat

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/messages"
)

func TestTheStatusLineSaysWhatIsAtItsDefault(t *testing.T) {
	session := &messages.SessionInfo{Name: "s", Agent: "claude", Config: &messages.Settings{Model: "default", Mode: "default"}}
	assert.Equal(t, "  s · claude · default model · default mode", statusLine(draw.Pen{Width: 80, Plain: true}, session))
}
