package acp

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/limits"
)

// A read of one byte never takes a short cut.
func TestALineLikeTheLastIsReadAsItWouldBeAlone(t *testing.T) {
	for _, line := range []string{
		notify(`{"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"type":"text","text":"a\ud83d\ude00é"}}`),
		notify(`{"sessionUpdate":"tool_call","toolCallId":"1","rawInput":{"a":1}}`),
	} {
		tight := limits.Limits{LineBytes: len(line) + 2, Nesting: 4}
		for at := range len(line) + 1 {
			for _, more := range []string{`"`, `\`, "\xff", "\r", "}", "long", "[]", `\n`} {
				wire := line + "\n" + line + "\n" + line[:at] + more + line[min(at+1, len(line)):] + "\n" + line + "\n"
				whole, wholeErr := hear(t, strings.NewReader(wire), tight)
				alone, aloneErr := hear(t, iotest.OneByteReader(strings.NewReader(wire)), tight)
				require.Equal(t, aloneErr, wholeErr, wire)
				require.Equal(t, alone.story(), whole.story(), wire)
			}
		}
	}
}
