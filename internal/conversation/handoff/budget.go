package handoff

import (
	"cmp"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	bytesPerToken = 3
	imageTokens   = 1600
	// leastReserve is kept free for the agent's own prompt, its tools and its answer.
	leastReserve = 16_000
	// mostTokens keeps an agent's absurd figure from overflowing the sums.
	mostTokens = 1 << 40
)

// Budget returns how many bytes of handoff may go with a message into a window of which
// used tokens are taken. A zero window is an unknown one. The result may be negative.
func Budget(window, used uint64, message []*messages.Content, l limits.Limits) int {
	l = l.OrDefault()
	size := windowTokens(window, l)
	free := size - int64(min(used, mostTokens)) - tokens(message) - max(leastReserve, size/4)
	return int(max(min(free*bytesPerToken, int64(l.HandoffBytes)), -1<<31))
}

// Fits reports whether the message alone fits an empty window.
func Fits(window uint64, message []*messages.Content, l limits.Limits) bool {
	return tokens(message) <= windowTokens(window, l.OrDefault())
}

func windowTokens(window uint64, l limits.Limits) int64 {
	return cmp.Or(int64(min(window, mostTokens)), int64(l.Window))
}

func tokens(message []*messages.Content) int64 {
	var bytes, images int64
	for _, block := range message {
		file := block.GetFile()
		if block.GetImage() != nil || len(file.GetData()) > 0 && strings.HasPrefix(file.GetMimeType(), "image/") {
			images++
			continue
		}
		bytes += int64(len(block.GetText()) + len(file.GetUri()) + len(file.GetData()))
	}
	return images*imageTokens + (bytes+bytesPerToken-1)/bytesPerToken
}
