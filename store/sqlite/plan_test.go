package sqlite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

// The store gathers no statistics, so SQLite plans for a large database as it does for this one.
func TestNoStatementScansOrSorts(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	for query, index := range map[string]string{
		selectHead:       "(id=?)",
		findByID:         "(id=?)",
		findByName:       "(name=?)",
		listAll:          "(name>?)",
		listUnfinished:   "sessions_unfinished (name>?)",
		listLabelled:     "(key=? AND value=? AND name>?)",
		probeLabel:       "(key=? AND value=? AND name>?)",
		selectForward:    "(session=? AND first_seq>?)",
		selectBackward:   "(session=? AND first_seq<?)",
		selectKey:        "(session=? AND key=?)",
		selectCheckpoint: "(rowid=?)",
		updateSession:    "(rowid=?)",
		advanceSession:   "(rowid=?)",
		updateUnfinished: "(rowid=?)",
		updateEpoch:      "(rowid=?)",
		sizeRows:         "(session=?)",
		sizePieces:       "(session=?)",
		selectPieces:     "(session=? AND first_seq=?)",
		selectUndropped:  "(session=?)",
		deleteKeys:       "(session=?)",
		deleteCheckpoint: "(rowid=?)",
		deleteEntry:      "(rowid=?)",
		deleteLabels:     "(name=?)",
		deleteSession:    "(rowid=?)",

		listInState:         "sessions_on_shelf (shelf=? AND name>?)",
		listLabelledInState: "(key=? AND value=? AND shelf=? AND name>?)",
		probeLabelInState:   "(key=? AND value=? AND shelf=? AND name>?)",
		shelveLabels:        "(name=?)",
		renameLabels:        "(name=?)",
		insertChange:        "(name=?)",
		selectNewest:        "(rowid=?)",
		selectChanges:       "(rowid>?)",
		selectAges:          "(rowid>?)",
		deleteChanges:       "(rowid<?)",
		findByNum:           "(rowid=?)",
		selectCommand:       "(session=? AND key=?)",
		deleteCommands:      "(session=?)",
		selectPin:           "(key=?)",

		selectUnread:   "sessions_unread (num>?)",
		selectPassage:  "(session=? AND seq=?)",
		selectLastID:   "(rowid>? AND rowid<?)",
		selectLabelled: "(key=? AND value=?)",
		selectMatches:  "VIRTUAL TABLE INDEX",
		selectErased:   "(session=?)",
		deletePassage:  "(rowid=?)",
	} {
		var plan, step string
		require.NoError(t, s.update(t.Context(), func(c *conn) error {
			args := make([]any, strings.Count(query, "?"))
			return c.each("EXPLAIN QUERY PLAN "+query, args, []any{new(int), new(int), new(int), &step}, func() (bool, error) {
				plan += step + "\n"
				return true, nil
			})
		}))
		require.Contains(t, plan, index, query)
		// SQLite calls every use of a full-text index a scan.
		require.NotRegexp(t, "SCAN|TEMP B-TREE|AUTOMATIC", strings.Replace(plan, "SCAN i VIRTUAL TABLE", "", 1), query)
	}
}

func TestListWalksTheRarestLabel(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	var batches []store.Batch
	for i := range 400 {
		b := batch(fmt.Sprintf("%03d", i), 1, 1)
		b.Info.Labels = map[string]string{"all": "0", "half": fmt.Sprint(i % 2), "few": fmt.Sprint(i % 50)}
		batches = append(batches, b)
	}
	mustAppend(t, s, batches...)

	require.NoError(t, s.view(t.Context(), func(c *conn) error {
		labels := map[string]string{}
		for _, want := range []string{"all", "half", "few"} {
			labels[want] = "0"
			got, err := c.rarestLabel(store.Query{Labels: labels})
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
		return nil
	}))
}
