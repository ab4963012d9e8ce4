//go:build e2e && unix

package pg

import (
	"errors"
	"fmt"
	"slices"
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

// BenchmarkStored gets the same results from stores of two sizes: ten sessions that ask, and have said a rare word.
func BenchmarkStored(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		db, ctx := joined(b), b.Context()
		var batches []store.Batch
		for i := range size {
			one := batch(fmt.Sprint(i), 1)
			one.Info.Labels = map[string]string{"tenant": fmt.Sprint(i % (size / 10))}
			one.Events[0].GetUserMessage().Text = fmt.Sprintf("please fix the test of module m%d", i)
			if i%(size/10) == 0 {
				one.Info.Requests = []*messages.PermissionRequested{{Id: 1}}
				one.Events[0].GetUserMessage().Text += " rhubarb"
			}
			batches = append(batches, one)
		}
		for group := range slices.Chunk(batches, 1000) {
			require.NoError(b, errors.Join(db.Append(ctx, group)...))
		}
		settle(b, db)
		run := func(name string, want int, call func() int) {
			b.Run(fmt.Sprintf("%s/sessions=%d", name, size), func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, want, call())
				}
			})
		}
		search := func(query string, labels map[string]string) func() int {
			return func() int {
				page, _ := db.Search(ctx, &messages.SearchRequest{Query: query, Labels: labels})
				return len(page.GetMatches())
			}
		}
		run("state", 10, func() int {
			list, _ := db.ListState(ctx, store.Query{}, messages.SessionState_SESSION_STATE_ASKING)
			return len(list)
		})
		run("search-rare", 10, search("fix rhubarb", nil))
		run("search-common", 20, search("fix test", nil))
		run("search-label", 10, search("fix test", map[string]string{"tenant": "1"}))
		cursor := cursorOf(b, db)
		create(b, db, strings.Fields("a b c d e f g h i j")...)
		run("feed", 10, func() int {
			changes, _ := db.Changes(ctx, cursor, 100)
			return len(changes)
		})
		require.NoError(b, db.Close())
	}
}
