package sqlite

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

func BenchmarkRead(b *testing.B) {
	for _, length := range []uint64{1000, 1_000_000} {
		s := mustOpen(b, b.TempDir())
		for first := uint64(1); first < length; first += 1000 {
			var group []store.Batch
			for seq := first; seq < first+1000; seq += 50 {
				group = append(group, batch("a", seq, seq+49))
			}
			mustAppend(b, s, group...)
		}
		for name, r := range map[string]store.Range{
			"middle100": {After: length / 2, Through: length/2 + 100},
			"last4KiB":  {Backward: true, Bytes: 4096},
		} {
			b.Run(fmt.Sprintf("log=%d/%s", length, name), func(b *testing.B) {
				for b.Loop() {
					_, err := s.Read(b.Context(), "a", r)
					require.NoError(b, err)
				}
			})
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, sessions := range []int{100, 100_000} {
		dir := b.TempDir()
		s := mustOpen(b, dir)
		group := make([]store.Batch, sessions)
		for i := range group {
			group[i] = batch(fmt.Sprintf("%06d", i), 1, 1)
			group[i].Info.Labels = map[string]string{"all": "0", "few": fmt.Sprint(i % (sessions / 50))}
			group[i].Unfinished = i%(sessions/50) == 0
		}
		mustAppend(b, s, group...)
		run := func(name string, do func() error) {
			b.Run(fmt.Sprintf("sessions=%d/%s", sessions, name), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, do())
				}
			})
		}
		list := func(q store.Query) func() error {
			return func() error {
				_, err := s.List(b.Context(), q)
				return err
			}
		}
		run("list", list(store.Query{After: group[sessions/2-1].Session, Limit: 50}))
		run("labelled", list(store.Query{Labels: map[string]string{"all": "0", "few": "0"}, Limit: 50}))
		run("unfinished", list(store.Query{Unfinished: true}))
		run("claim", func() error {
			_, err := s.Claim(b.Context(), group[sessions/2].Session)
			return err
		})
		require.NoError(b, s.Close())
		run("open", func() error {
			s, err := Open(b.Context(), dir)
			if err != nil {
				return err
			}
			return s.Close()
		})
	}
}
