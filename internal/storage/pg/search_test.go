//go:build e2e && unix

package pg

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func saying(id string, seq uint64, text string) store.Batch {
	b := batch(id, seq)
	b.Events[0].Payload = &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text}}
	return b
}

func TestWhatADeadNodeLeftUnindexedIsFoundOnAnother(t *testing.T) {
	url := shared.Database(t)
	db := opened(t, url)

	require.NoError(t, uncommitted(t, url, saying("s", 1, "rhubarb")).Commit(t.Context()))

	require.Equal(t, []string{"s"}, found(t, db, "rhubarb", nil))
}

func TestAReplyWithMoreWordsThanOneStatementTakesIsFound(t *testing.T) {
	db := joined(t)
	var text strings.Builder
	for i := range wordsAtOnce + 1 {
		fmt.Fprint(&text, " w", i)
	}

	require.NoError(t, put(t.Context(), db, saying("s", 1, text.String())))

	require.Equal(t, []string{"s"}, found(t, db, fmt.Sprint("w0 w", wordsAtOnce), nil))
}

func TestACommonWordIsFoundUnderARareLabelAndUnderACommonOne(t *testing.T) {
	db := joined(t)
	var batches []store.Batch
	for i := range 150 {
		b := saying(fmt.Sprintf("%03d", i), 1, "common")
		b.Info.Labels = map[string]string{"all": "", "fifth": fmt.Sprint(i % 5)}
		batches = append(batches, b)
	}
	require.NoError(t, errors.Join(db.Append(t.Context(), batches)...))

	all := found(t, db, "common", map[string]string{"all": ""})
	require.Len(t, all, 150)
	var want []string
	for _, id := range all {
		if strings.HasSuffix(id, "0") || strings.HasSuffix(id, "5") {
			want = append(want, id)
		}
	}
	require.Equal(t, want, found(t, db, "common", map[string]string{"all": "", "fifth": "0"}))
}

func TestIndexersThatRaceEachOtherAndDeletionsLoseNothingAndLeaveNothing(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	db, done := opened(t, url), make(chan struct{})
	var indexers errgroup.Group
	for range 2 {
		node := opened(t, url)
		indexers.Go(func() error {
			for {
				select {
				case <-done:
					return nil
				default:
					if err := node.indexAll(ctx, node.upkeep.takeWritten(true)); err != nil {
						return err
					}
				}
			}
		})
	}
	for i := range 20 {
		id := fmt.Sprint(i)
		for seq, piece := range []string{"rhu", "barb cr", "umble"} {
			require.NoError(t, put(ctx, db, saying(id, uint64(seq+1), piece)))
		}
		if i%2 == 0 {
			require.Equal(t, []string{id}, found(t, db, "rhubarb crumble", nil))
		}
		require.NoError(t, db.Delete(ctx, id, 1))
	}
	close(done)
	require.NoError(t, indexers.Wait())

	for _, table := range []string{"words", "texts", "searched", "unsearched", "labels"} {
		require.Zero(t, scalar[int](ctx, t, db, `SELECT count(*) FROM `+table), table)
	}
}
