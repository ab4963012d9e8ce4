package sqlite

import (
	"cmp"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// These bound the memory of recent to some 2 MB.
const (
	recentSessions = 256
	recentBytes    = 4 << 10
)

// recent keeps the head, the entry and the last rows of some sessions that were just written.
// A turn reads them back six times, and each commit empties the page cache of every reader.
//
// It is right because this store is the database's only writer, and changes it only while it holds
// the writer's connection. It learns of a commit before Append's caller does.
type recent struct {
	mu       sync.Mutex
	sessions map[string]*ending
	// named has the same sessions by name, but for those whose name is an id.
	named map[string]*ending
}

// ending is how a session stood after one commit. It never changes.
type ending struct {
	head  head
	entry rows.Entry
	// tail is adjacent rows that end with the log, or none.
	tail []rows.Row
	// shadowed says that its name is a session's id, which Find prefers.
	shadowed bool
}

func (r *recent) get(id string) *ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[id]
}

func (r *recent) find(idOrName string) *ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.sessions[idOrName], r.named[idOrName])
}

// head looks in the database only for a session that is not kept.
func (r *recent) head(c *conn, id string) (*head, error) {
	if known := r.get(id); known != nil {
		return &known.head, nil
	}
	return c.lookup(id)
}

// set forgets the session if it is given nil.
func (r *recent) set(id string, e *ending) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(r.sessions[id])
	if e == nil {
		return
	}
	if r.sessions == nil {
		r.sessions, r.named = map[string]*ending{}, map[string]*ending{}
	}
	if len(r.sessions) == recentSessions {
		for _, other := range r.sessions {
			r.forget(other)
			break
		}
	}
	if r.sessions[id] = e; !e.shadowed {
		r.named[e.head.name] = e
	}
}

func (r *recent) forget(e *ending) {
	if e == nil {
		return
	}
	// Within one commit, another session may have taken the name.
	if delete(r.sessions, e.head.id); r.named[e.head.name] == e {
		delete(r.named, e.head.name)
	}
}

// created forgets the session, if any, whose name is a new one's id.
func (r *recent) created(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(r.named[id])
}

func (r *recent) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions, r.named = nil, nil
}

// indexed makes the session's next text mark it as unread again. It runs on the writer's connection.
func (r *recent) indexed(id string) {
	if known := r.get(id); known != nil {
		next := *known
		next.head.unread = false
		r.set(id, &next)
	}
}

// committed notes a group of batches. It runs after their commit, on the writer's connection.
func (r *recent) committed(c *conn, writes []*rows.Write, errs []error) {
	for i, w := range writes {
		if w == nil || errs[i] != nil {
			continue
		}
		if w.Creates {
			r.created(w.Session)
		}
		if w.Draft != "" {
			continue
		}
		before := r.get(w.Session)
		switch {
		case before != nil && before.entry.LastSeq+1 == w.First && !w.Renamed && !w.Relabelled:
			r.set(w.Session, before.then(w))
		case w.SealedInfo != nil && len(writes) <= recentSessions/16:
			// A batch has an Info at the start or the end of a turn. In a commit of many sessions, the look-up would cost more than it saves.
			r.set(w.Session, loadEnding(c, w))
		default:
			r.set(w.Session, nil)
		}
	}
}

func loadEnding(c *conn, w *rows.Write) *ending {
	var loaded *ending
	// After a failure the session is simply not kept.
	h, _ := c.lookup(w.Session)
	_ = c.entries(findByID, []any{w.Session}, func(entry rows.Entry) bool {
		if h != nil && entry.LastSeq == w.Last.GetSeq() {
			loaded = (&ending{head: *h, entry: entry}).bounded()
		}
		return false
	})
	if loaded != nil {
		other, err := c.lookup(h.name)
		loaded.shadowed = other != nil || err != nil
	}
	return loaded
}

func (e *ending) then(w *rows.Write) *ending {
	next := &ending{head: e.head, entry: e.entry, tail: slices.Concat(e.tail, w.Rows), shadowed: e.shadowed}
	next.head.LastSeq, next.head.unfinished = w.Last.GetSeq(), w.Unfinished
	next.entry.LastSeq, next.entry.UpdateTime = w.Last.GetSeq(), copyTime(w.Last.GetTime())
	next.head.unread = e.head.unread || w.Spoken
	if w.SealedInfo != nil {
		next.entry.SealedInfo, next.head.state, next.head.mark = w.SealedInfo, w.State, w.Mark
		next.head.longInfo = hasLongInfo(w)
	}
	return next.bounded()
}

func copyTime(at *timestamppb.Timestamp) *timestamppb.Timestamp {
	if at == nil {
		return nil
	}
	return &timestamppb.Timestamp{Seconds: at.GetSeconds(), Nanos: at.GetNanos()}
}

func (e *ending) bounded() *ending {
	if len(e.entry.SealedIdentity)+len(e.entry.SealedInfo) > recentBytes {
		return nil
	}
	size := 0
	for i, row := range slices.Backward(e.tail) {
		if size += len(row.Data); size > recentBytes {
			e.tail = slices.Delete(e.tail, 0, i+1)
			break
		}
	}
	return e
}

func (e *ending) info() *messages.SessionInfo {
	entry := e.entry
	entry.UpdateTime = copyTime(entry.UpdateTime)
	return entry.Decode()
}

// read reports false if the range needs rows that are not kept.
func (e *ending) read(r store.Range) ([]*messages.Event, bool) {
	page := rows.NewPage(e.entry.Session, r, e.entry.LastSeq)
	if page.Done() {
		return nil, true
	}
	beyond := slices.IndexFunc(e.tail, func(row rows.Row) bool { return row.First > page.Next() })
	if beyond < 0 {
		beyond = len(e.tail)
	}
	if r.Backward || beyond == 0 {
		return nil, false
	}
	for _, row := range e.tail[beyond-1:] {
		if page.Done() || page.Add(row) != nil {
			break
		}
	}
	events, err := page.Finish()
	return events, err == nil
}
