package pg

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/search"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	selectUnsearched = `SELECT s.num, s.id, (SELECT through FROM searched WHERE session = s.num), u.last_seq
		FROM (SELECT session, max(last_seq) AS last_seq FROM unsearched WHERE session > $1 GROUP BY session ORDER BY session LIMIT 32) u,
		LATERAL (SELECT num, id FROM sessions WHERE num = u.session OFFSET 0) s ORDER BY u.session`

	// putTexts only ever adds, so it does no harm that two nodes index one log, in any order. It writes nothing
	// for a session that was deleted meanwhile. It does not wait for the disk: if it is lost, so is its note that it was done.
	putTexts = `WITH
		own AS (UPDATE searched SET through = greatest(through, $2) WHERE session = $1 RETURNING session),
		done AS (DELETE FROM unsearched WHERE session = (SELECT session FROM own) AND last_seq <= $3),
		given AS MATERIALIZED (
			SELECT session, seq, last, time, ($9::bigint[])[word_from:word_to] AS words
			FROM own, unnest($4::bigint[], $5::bigint[], $6::bigint[], $7::integer[], $8::integer[]) g (seq, last, time, word_from, word_to)),
		t AS (INSERT INTO texts AS t SELECT * FROM given ON CONFLICT (session, seq) DO UPDATE
			SET last = greatest(t.last, excluded.last), words = ARRAY(SELECT unnest(t.words) UNION SELECT unnest(excluded.words))
			WHERE t.last <> excluded.last),
		w AS (INSERT INTO words SELECT unnest(words), time, session, seq FROM given ON CONFLICT DO NOTHING)
		SELECT set_config('synchronous_commit', 'off', true)`

	// wordsAtOnce keeps each statement short, as a deletion may be waiting for it.
	wordsAtOnce = 20_000
)

// backlog is a log that is indexed through one event, and has text up to another.
type backlog struct {
	Num           int64
	ID            string
	Through, Last uint64
}

// indexAll goes once through the wanted logs that have new text. One that fails holds up no other.
func (v view) indexAll(ctx context.Context, wanted func(session string) bool) (failure error) {
	for after := int64(0); ; {
		page, err := collect(ctx, v.pool, pgx.RowToStructByPos[backlog], selectUnsearched, after)
		if err != nil || len(page) == 0 {
			return cmp.Or(err, failure)
		}
		for _, log := range page {
			if after = log.Num; !wanted(log.ID) {
				continue
			}
			if err := v.index(ctx, log); !errors.Is(err, store.ErrNotFound) {
				failure = cmp.Or(failure, err)
			}
		}
	}
}

// texts is some passages as the arrays that putTexts takes.
type texts struct {
	seqs, lasts, times, words []int64
	wordsOf                   bounds
}

func (t *texts) add(p search.Passage) {
	words := hashes(search.Terms(p.Item.GetText()))
	t.seqs, t.lasts = append(t.seqs, asSeq(p.Item.GetSeq())), append(t.lasts, asSeq(p.Last))
	t.times = append(t.times, p.Item.GetTime().AsTime().UnixMicro())
	t.wordsOf.add(len(t.words), len(words))
	t.words = append(t.words, words...)
}

func (v view) index(ctx context.Context, log backlog) error {
	var t texts
	put := func(through, done uint64) error {
		_, err := v.pool.exec(ctx, putTexts, log.Num, through, done, t.seqs, t.lasts, t.times, t.wordsOf.from, t.wordsOf.to, t.words)
		t = texts{}
		return err
	}
	through, err := search.Scan(ctx, v.log(log.ID), log.Through, func(p search.Passage) error {
		if t.add(p); len(t.words) < wordsAtOnce {
			return nil
		}
		return put(0, 0)
	})
	if err != nil {
		return err
	}
	return put(through, log.Last)
}

func (v view) log(id string) search.Log {
	return func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
		return v.readPage(ctx, id, r, true)
	}
}

func hashes(terms []string) []int64 {
	words := make([]int64, len(terms))
	for i, term := range terms {
		sum := fnv.New64a()
		_, _ = sum.Write([]byte(term))
		words[i] = int64(sum.Sum64())
	}
	return words
}
