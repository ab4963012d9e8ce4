//go:build linux

package bench

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/dustin/go-humanize/english"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// measureFairness scales the number of sessions that flood.
func measureFairness(t *testing.T, to *table, scale int) {
	h := open(t, t.TempDir())
	quiet, loud := h.session(inProcess), h.sessions(asProcess, scale)
	take := func(into *samples) {
		for range size(3, 250) {
			into.time(func() { require.NoError(t, turn(t.Context(), quiet, "text", 1)) })
		}
	}
	// These come first, as a flood leaves the search index work to do, which would flatter the ratio.
	var idle samples
	for range size(1, 4) {
		take(&idle)
	}
	for _, flood := range []struct{ kind, name string }{{"text", "text"}, {"tools", "tool calls"}} {
		var flooded samples
		for range size(1, 4/min(scale, 2)) {
			var (
				floods errgroup.Group
				over   atomic.Bool
			)
			for _, s := range loud {
				floods.Go(func() (err error) {
					for first := true; err == nil && (first || !over.Load()); first = false {
						err = turn(t.Context(), s, flood.kind, size(1000, 200_000/scale))
					}
					return err
				})
			}
			take(&flooded)
			over.Store(true)
			require.NoError(t, floods.Wait())
		}
		to.atMost(10, ratio(flooded.percentile(99), idle.percentile(99)),
			fmt.Sprintf("a quiet session's turn beside %s of %s", english.Plural(scale, "flood", ""), flood.name),
			"p99 "+millis(flooded.percentile(99)), "idle p99 "+millis(idle.percentile(99)))
	}
}
