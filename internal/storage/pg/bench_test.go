//go:build e2e && unix

package pg

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// BenchmarkAppend commits events of 100 bytes, as a cluster's node does.
func BenchmarkAppend(b *testing.B) {
	text := &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: strings.Repeat("x", 100)}}
	for _, size := range []struct{ sessions, events int }{{1, 5}, {1000, 1}, {1000, 50}} {
		b.Run(fmt.Sprintf("sessions=%d/events=%d", size.sessions, size.events), func(b *testing.B) {
			node := joined(b, "a").On("a")
			batches := make([]store.Batch, size.sessions)
			for i := range batches {
				batches[i] = batch(fmt.Sprint(i), 1)
			}
			require.NoError(b, errors.Join(node.Append(b.Context(), batches)...))
			for seq := uint64(1); b.Loop(); {
				events := make([]*messages.Event, size.events)
				for i := range events {
					seq++
					events[i] = &messages.Event{Seq: seq, Payload: text}
				}
				for i := range batches {
					batches[i].Events, batches[i].Info = events, nil
				}
				require.NoError(b, errors.Join(node.Append(b.Context(), batches)...))
			}
			b.ReportMetric(float64(b.N*size.sessions*size.events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
