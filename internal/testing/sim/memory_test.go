package sim

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/storetest"
)

func TestTheSimulatedStoreIsAStore(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return newMemory() })
}

var errMalformed = errors.New("the batch is malformed")

// memory is the disk: it outlives each host.
type memory struct {
	mu   sync.Mutex
	logs map[string]*log
	// drafts has the batches so far of each, as one.
	drafts map[string]store.Batch
	pins   map[string]string
	// written is told of each batch that is new, as it was read back.
	written func(session string, events []*messages.Event)
}

type log struct {
	epoch  uint64
	events [][]byte
	keys   map[string]uint64
	// info is encoded, and lacks what is in entry.
	info       []byte
	entry      *messages.SessionInfo
	unfinished bool
	checkpoint []byte
}

func newMemory() *memory {
	return &memory{logs: map[string]*log{}, drafts: map[string]store.Batch{}, pins: map[string]string{}, written: func(string, []*messages.Event) {}}
}

func (m *memory) Append(ctx context.Context, batches []store.Batch) []error {
	m.mu.Lock()
	defer m.mu.Unlock()
	errs := make([]error, len(batches))
	for i, b := range batches {
		switch errs[i] = ctx.Err(); {
		case errs[i] != nil:
		case b.Draft != "":
			errs[i] = m.appendDraft(b)
		default:
			errs[i] = m.append(b)
		}
	}
	return errs
}

func (m *memory) appendDraft(b store.Batch) error {
	events := m.drafts[b.Draft].Events
	for _, e := range b.Events {
		if events = append(events, proto.CloneOf(e)); e.GetSeq() != uint64(len(events)) {
			return store.ErrSequence
		}
	}
	if b.Events = events; b.Info == nil {
		m.drafts[b.Draft] = b
		return nil
	} else if m.logs[b.Session] != nil {
		return store.ErrSequence
	}
	err := m.append(b)
	if err == nil {
		delete(m.drafts, b.Draft)
	}
	return err
}

func (m *memory) Discard(_ context.Context, draft string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.drafts, draft)
	return nil
}

func (m *memory) drafting(id string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.drafts)), func(b store.Batch) bool { return b.Session == id })
}

func (m *memory) append(b store.Batch) error {
	info, err := proto.Marshal(b.Info)
	if err != nil || len(b.Events) == 0 {
		return errMalformed
	}
	l, first, last := m.logs[b.Session], b.Events[0].GetSeq(), b.Events[len(b.Events)-1].GetSeq()
	switch {
	case l == nil && first != 1:
		return store.ErrNotFound
	case l == nil && b.Info == nil:
		return errMalformed
	case l == nil && m.named(b.Info.GetName()) != nil:
		return store.ErrNameTaken
	case l == nil:
		l = &log{epoch: b.Epoch, keys: map[string]uint64{}, entry: &messages.SessionInfo{Name: b.Info.GetName(), Labels: maps.Clone(b.Info.GetLabels())}}
	case l.epoch != b.Epoch:
		return store.ErrFenced
	case last == uint64(len(l.events)) && proto.Equal(b.Events[len(b.Events)-1], decode(l.events[last-1], &messages.Event{})):
		return nil
	case first != uint64(len(l.events))+1:
		return store.ErrSequence
	}
	encoded, decoded := make([][]byte, len(b.Events)), make([]*messages.Event, len(b.Events))
	for i, e := range b.Events {
		if e.GetSeq() != first+uint64(i) {
			return store.ErrSequence
		}
		if encoded[i], err = proto.Marshal(e); err != nil {
			return err
		}
		decoded[i] = decode(encoded[i], &messages.Event{})
	}
	for _, e := range decoded {
		if key := e.GetUserMessage().GetKey(); key != "" && l.keys[key] == 0 {
			l.keys[key] = e.GetSeq()
		}
	}
	m.logs[b.Session], l.events, l.unfinished = l, append(l.events, encoded...), b.Unfinished
	if b.Info != nil {
		l.info = info
	}
	l.entry.LastSeq, l.entry.UpdateTime = last, decoded[len(decoded)-1].GetTime()
	if b.Checkpoint != nil {
		l.checkpoint = slices.Clone(b.Checkpoint)
	}
	m.written(b.Session, decoded)
	return nil
}

func decode[M proto.Message](encoded []byte, into M) M {
	if err := proto.Unmarshal(encoded, into); err != nil {
		panic(err)
	}
	return into
}

func (l *log) describe() *messages.SessionInfo {
	info := decode(l.info, &messages.SessionInfo{})
	info.Labels, info.UpdateTime = nil, nil
	proto.Merge(info, l.entry)
	return info
}

func (m *memory) named(name string) *log {
	for _, l := range m.logs {
		if l.entry.GetName() == name {
			return l
		}
	}
	return nil
}

func withLog[T any](m *memory, id string, use func(*log) (T, error)) (none T, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.logs[id]; l != nil {
		return use(l)
	}
	return none, store.ErrNotFound
}

func (m *memory) Claim(_ context.Context, id string) (store.Claim, error) {
	return withLog(m, id, func(l *log) (store.Claim, error) {
		l.epoch++
		return store.Claim{Epoch: l.epoch, LastSeq: uint64(len(l.events)), Checkpoint: slices.Clone(l.checkpoint)}, nil
	})
}

func (m *memory) Read(_ context.Context, id string, r store.Range) ([]*messages.Event, error) {
	return withLog(m, id, func(l *log) (page []*messages.Event, _ error) {
		end := min(cmp.Or(r.Through, uint64(len(l.events))), uint64(len(l.events)))
		order, room := slices.All(l.events[min(r.After, end):end]), cmp.Or(r.Bytes, 1<<20)
		if r.Backward {
			order = slices.Backward(l.events[min(r.After, end):end])
		}
		for _, encoded := range order {
			page = append(page, decode(encoded, &messages.Event{}))
			if room -= len(encoded); room <= 0 {
				break
			}
		}
		if r.Backward {
			slices.Reverse(page)
		}
		return page, nil
	})
}

func (m *memory) Keyed(_ context.Context, id, key string) (uint64, error) {
	return withLog(m, id, func(l *log) (uint64, error) { return l.keys[key], nil })
}

func (m *memory) Delete(_ context.Context, id string, epoch uint64) error {
	_, err := withLog(m, id, func(l *log) (any, error) {
		if l.epoch != epoch {
			return nil, store.ErrFenced
		}
		delete(m.logs, id)
		return nil, nil
	})
	return err
}

func (m *memory) Find(_ context.Context, idOrName string) (*messages.SessionInfo, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := cmp.Or(m.logs[idOrName], m.named(idOrName)); l != nil {
		return l.describe(), nil
	}
	return nil, store.ErrNotFound
}

func (m *memory) List(_ context.Context, q store.Query) (found []*messages.SessionInfo, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.logs {
		match := l.entry.GetName() > q.After && (l.unfinished || !q.Unfinished)
		for key, want := range q.Labels {
			value, ok := l.entry.GetLabels()[key]
			match = match && ok && value == want
		}
		if match {
			found = append(found, l.describe())
		}
	}
	slices.SortFunc(found, func(a, b *messages.SessionInfo) int { return strings.Compare(a.GetName(), b.GetName()) })
	return found[:min(cmp.Or(q.Limit, len(found)), len(found))], nil
}
