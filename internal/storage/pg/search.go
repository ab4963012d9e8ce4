package pg

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/search"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// The searches take the words, the labels, the place to go on after, and the limit.
const (
	hasAll = ` (w.time, w.session, w.seq) < ($3::bigint, $4::bigint, $5::bigint)
		AND NOT EXISTS (SELECT FROM unnest($1::bigint[]) wanted
			WHERE (SELECT true FROM words o WHERE (o.word, o.time, o.session, o.seq) = (wanted, w.time, w.session, w.seq)) IS NULL)
		AND NOT EXISTS (SELECT FROM unnest($2::bytea[]) wanted
			WHERE (SELECT true FROM labels WHERE label = wanted AND name = (SELECT name FROM sessions WHERE num = w.session)) IS NULL)
		ORDER BY w.time DESC, w.session DESC, w.seq DESC LIMIT $6`
	selectHits = `SELECT h.time, h.session, h.seq, (SELECT last FROM texts WHERE session = h.session AND seq = h.seq), ` + entryColumns + `
		FROM (SELECT w.time, w.session, w.seq FROM %s AND` + hasAll + `) h
		CROSS JOIN LATERAL (SELECT * FROM sessions WHERE num = h.session OFFSET 0) s` + joinOwner + `ORDER BY h.time DESC, h.session DESC, h.seq DESC`

	// The rarest word is the one whose next hundred texts reach furthest back.
	reachOfWord = `(SELECT time FROM words WHERE word = wanted AND time <= $3::bigint ORDER BY time DESC OFFSET 100 LIMIT 1)`
	rareLabel   = `(SELECT wanted FROM unnest($2::bytea[]) wanted
		WHERE (SELECT true FROM labels WHERE label = wanted ORDER BY name OFFSET 100 LIMIT 1) IS NULL LIMIT 1)`
	// Where all the words are common and a label is not, there is less to read in that label's sessions.
	preferLabel = `SELECT ` + rareLabel + ` IS NOT NULL AND NOT EXISTS (SELECT FROM unnest($1::bigint[]) wanted WHERE ` + reachOfWord + ` IS NULL)`
)

var (
	searchByWord = fmt.Sprintf(selectHits,
		`words w WHERE w.word = (SELECT wanted FROM unnest($1::bigint[]) wanted ORDER BY `+reachOfWord+` NULLS FIRST LIMIT 1)`)
	searchByLabel = fmt.Sprintf(selectHits, `labels l, LATERAL (
		SELECT time, session, seq FROM texts WHERE session = (SELECT num FROM sessions WHERE name = l.name) OFFSET 0) w
		WHERE l.label = coalesce(`+rareLabel+`, ($2::bytea[])[1])`)
)

// place is where a text stands among the matches.
type place struct{ time, session, seq int64 }

const placeFormat = "%d.%d.%d"

func (p place) token() string { return fmt.Sprintf(placeFormat, p.time, p.session, p.seq) }

// hit is a text that the index offers.
type hit struct {
	place
	last uint64
	info *messages.SessionInfo
}

// Search implements [store.Searcher]. For its first page it gives the index a moment to catch up.
func (v view) Search(ctx context.Context, request *messages.SearchRequest) (*messages.SearchResponse, error) {
	query, response := search.Parse(request), &messages.SearchResponse{}
	after := place{time: math.MaxInt64}
	if token := request.GetPageToken(); token != "" {
		if _, err := fmt.Sscanf(token, placeFormat, &after.time, &after.session, &after.seq); err != nil || after.token() != token {
			return nil, search.BadToken()
		}
	} else if err := v.upkeep.catchUp(ctx, catchUpLimit); err != nil {
		return nil, err
	}
	for more := len(query.Terms) > 0; more; {
		hits, err := v.hits(ctx, hashes(query.Terms), labelDigests(request.GetLabels()), after, query.Size+1)
		if err != nil {
			return nil, err
		}
		for _, h := range hits {
			passage, err := search.Read(ctx, v.log(h.info.GetId()), uint64(h.seq), h.last)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
			if match := query.Match(h.info, passage); match != nil {
				if len(response.Matches) == query.Size {
					response.NextPageToken = after.token()
					return response, nil
				}
				response.Matches = append(response.Matches, match)
			}
			after = h.place
		}
		more = len(hits) > query.Size
	}
	return response, nil
}

func (v view) hits(ctx context.Context, words []int64, labels [][]byte, after place, limit int) ([]hit, error) {
	query := searchByWord
	if len(labels) > 0 {
		prefer, err := collect(ctx, v.pool, pgx.RowTo[bool], preferLabel, words, labels, after.time)
		if err != nil {
			return nil, err
		}
		if prefer[0] {
			query = searchByLabel
		}
	}
	return collect(ctx, v.pool, func(row pgx.CollectableRow) (h hit, _ error) {
		l, err := scanAfter(row, &h.time, &h.session, &h.seq, &h.last)
		h.info = l.info
		return h, err
	}, query, words, labels, after.time, after.session, after.seq, limit)
}
