package pg

import (
	"context"
	_ "embed" // for the statement
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/store"
)

//go:embed append.sql
var appendBody string

var appendBatches = newRowWriter(withWriter+",\n"+appendBody, 20)

// pending is a batch with no outcome yet.
type pending struct {
	*rows.Write
	outcome *error
}

// Append implements [store.Store]. It takes one round trip, and more only for a huge row or to say why a batch did not fit.
func (v view) Append(ctx context.Context, batches []store.Batch) []error {
	errs := make([]error, len(batches))
	group := make([]pending, 0, len(batches))
	for i, batch := range batches {
		var w *rows.Write
		if w, errs[i] = prepare(batch); w != nil && w.Draft != "" {
			errs[i] = v.writeDraft(ctx, w)
		} else if w != nil {
			group = append(group, pending{w, &errs[i]})
		}
	}
	slices.SortStableFunc(group, func(a, b pending) int { return strings.Compare(a.Session, b.Session) })
	for i := len(group) - 1; i > 0; i-- {
		if group[i].Session == group[i-1].Session {
			*group[i].outcome = fmt.Errorf("session %q has two batches in one append", group[i].Session)
			group = slices.Delete(group, i, i+1)
		}
	}
	for len(group) > 0 {
		left, err := v.write(ctx, group)
		if violates(err, uniqueName) {
			left, err = v.writeEach(ctx, group)
		}
		if err == nil && len(left) > 0 {
			left, err = v.judge(ctx, left)
		}
		if group = left; err != nil {
			for _, p := range group {
				*p.outcome = err
			}
			break
		}
	}
	return errs
}

// prepare rejects all that would make the server fail the whole group.
func prepare(batch store.Batch) (*rows.Write, error) {
	w, err := rows.Prepare(batch)
	switch {
	case err != nil:
		return nil, err
	case w.First > 1 && !storable(w.Session):
		return nil, rows.NotFound(w.Session)
	case w.First == 1 && w.Draft == "":
		if _, err := w.Check(nil); err != nil {
			return nil, err
		}
	}
	if !storable(w.Session) || !storable(nameOf(w)) {
		return nil, fmt.Errorf("a session's id and name must be UTF-8 without NUL, of at most %d bytes", maxText)
	}
	return w, nil
}

// write returns the batches that it did not write, or may not have.
func (v view) write(ctx context.Context, group []pending) ([]pending, error) {
	var c columns
	for _, p := range group {
		c.add(p.Write)
	}
	written, err := writeRows(ctx, v.pool.commits, pgx.RowTo[[]int64], appendBatches, c.args(v.writer)...)
	if err != nil {
		return group, err
	}
	for _, i := range written[0] {
		v.upkeep.note(group[i].Write)
		group[i].Write = nil
	}
	return slices.DeleteFunc(group, func(p pending) bool { return p.Write == nil }), nil
}

// writeEach is write for a group in which a rename has lost a race for its name, which fails a whole statement.
func (v view) writeEach(ctx context.Context, group []pending) (left []pending, _ error) {
	for i, p := range group {
		unwritten, err := v.write(ctx, []pending{p})
		if left = append(left, unwritten...); err != nil && !violates(err, uniqueName) {
			return append(left, group[i+1:]...), err
		}
	}
	return left, nil
}

// judge gives each batch that was not written its outcome. It returns those that are worth another try.
func (v view) judge(ctx context.Context, group []pending) ([]pending, error) {
	ids, names := make([]string, len(group)), make([]string, len(group))
	for i, p := range group {
		ids[i], names[i] = p.Session, asText(nameOf(p.Write))
	}
	standings, err := v.standings(ctx, ids, names)
	if err != nil {
		return group, err
	}
	var again []pending
	for i, p := range group {
		s := standings[i]
		verdict, rejection := p.Check(s.head)
		switch {
		case !s.mayWrite && (s.head != nil || verdict == rows.Create):
			*p.outcome = v.fenced(p.Session)
		case rejection != nil:
			*p.outcome = rejection
		case verdict == rows.Repeat:
			*p.outcome = v.repeats(ctx, p.Write)
		case s.nameTaken:
			*p.outcome = p.NameTaken()
		default:
			again = append(again, p)
		}
	}
	return again, nil
}

func (v view) repeats(ctx context.Context, w *rows.Write) error {
	last, err := v.Read(ctx, w.Session, store.Range{After: w.Last.GetSeq() - 1, Through: w.Last.GetSeq()})
	if err != nil {
		return err
	}
	if len(last) == 0 {
		// It was deleted and made again meanwhile.
		return rows.NotFound(w.Session)
	}
	return w.Repeats(last[0])
}
