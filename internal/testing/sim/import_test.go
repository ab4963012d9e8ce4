package sim

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// padding is an unknown field that makes a page count as large enough for a commit of its own.
// It is taken off before the disk, as logs that were really so large would be slow.
var padding = protowire.AppendBytes(protowire.AppendTag(nil, protowire.MaxValidNumber, protowire.BytesType), make([]byte, 1<<20))

// arrival is what a ledger keeps of its import.
type arrival struct {
	// exported is the source's log as it was exported.
	exported []*messages.Event
	// leave ends the importer's wait.
	leave context.CancelFunc
}

// importCopy exports a session as it is now, whatever it is doing, and has the engine import that.
func (s *simulation) importCopy(source *ledger) *call {
	h := s.host
	if len(s.ledgers) >= mostSessions || !source.exists || !source.state.GetEstablished() || h.closing || h.dead {
		return nil
	}
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	l := s.newLedger()
	l.arrival = arrival{exported: slices.Clone(source.events), leave: leave}
	l.rewound = slices.Clone(source.rewound)
	l.folder = folder{kept: source.folder.kept, worktree: source.folder.worktree, before: map[uint64]string{}}
	in, err := l.checkExport(ctx)
	if err != nil {
		s.violate("the export of %s is refused: %v", source.id, err)
		return nil
	}
	s.trace("user", "imports %s as %s", source.id, l.id)
	in.Pages = s.inPieces(in.Pages)

	err = h.engine.Import(ctx, in)

	s.trace("user", "hears of the import of %s: %v", l.id, err)
	l.promised = err == nil
	switch stored := len(l.events) > 0; {
	case err == nil && !stored:
		s.violate("the import of %s was acknowledged, and is not stored", l.id)
	case errors.Is(err, fault.Conflict) && stored:
		s.violate("the import of %s was refused, and has taken effect", l.id)
	case s.disk.drafting(l.id):
		s.violate("the import of %s has ended, and its draft is left", l.id)
	}
	return &call{answered: true, failure: fault.From(err, fault.Internal)}
}

// checkExport takes the exported events through a file.
func (l *ledger) checkExport(ctx context.Context) (*archive.Import, error) {
	var file bytes.Buffer
	if err := archive.Write(&file, inOrder(l.exported)); err != nil {
		return nil, err
	}
	// It is small enough to stay in memory, and so needs no closing.
	log, err := archive.Load(&file, "")
	if err != nil {
		return nil, err
	}
	s := l.sim
	return archive.Adoption{
		ID: l.id, Name: pick(s, l.id, l.id, "taken"), Now: s.now, Limits: s.limits, Validate: func(proto.Message) error { return nil },
	}.Import(ctx, log)
}

// inPieces cuts pages anywhere, and pads most of the pieces.
func (s *simulation) inPieces(pages archive.Pages) archive.Pages {
	return func(yield func([]*messages.Event, error) bool) {
		for page, err := range pages {
			if err != nil || s.strikes(spoolFails) {
				yield(nil, errors.Join(err, errDisk))
				return
			}
			for piece := range slices.Chunk(page, 1+len(page)/pick(s, 1, 2, 4)) {
				// An agent's updates are measured by their texts alone.
				if at := slices.IndexFunc(piece, func(e *messages.Event) bool { return e.GetAttempt() == 0 }); at >= 0 && !s.oneIn(4) {
					piece[at].ProtoReflect().SetUnknown(padding)
				}
				if !yield(piece, nil) {
					return
				}
			}
		}
	}
}

func unpad(batches []store.Batch) {
	for _, b := range batches {
		for _, e := range b.Events {
			if len(e.ProtoReflect().GetUnknown()) > 0 {
				e.ProtoReflect().SetUnknown(nil)
			}
		}
	}
}

// passing is asked as the engine sends a call, which here can only be the one that wakes an import. The
// engine would wait for the answer on a channel, where nothing else could run, so the importer leaves.
func (s *simulation) passing(id string) bool {
	s.ledger(id).leave()
	return s.strikes(sessionIsPassing)
}

// Discard implements [store.Drafter]. As in the embedded store, it is only noted, and so cannot fail.
func (f faultyStore) Discard(ctx context.Context, draft string) error {
	if f.sim.host.dead {
		return errStore
	}
	f.sim.count("path", "a draft is discarded")
	return f.memory.Discard(ctx, draft)
}

// checkImported wants the first that is seen of an import to be all of it, with nothing left to run.
func (l *ledger) checkImported() {
	s := l.sim
	if len(l.events) <= len(l.exported) || l.events[len(l.events)-1].GetSessionImported() == nil {
		s.violate("a part of the import of %s is stored as a session", l.id)
		return
	}
	for i, e := range l.exported {
		// An import gives these anew.
		edited := e.GetSessionCreated() != nil || e.GetAgentSwitched() != nil || e.GetRewound() != nil
		if !edited && !proto.Equal(e, l.events[i]) {
			s.violate("event %d of the import %s is %v, and was %v", i+1, l.id, l.events[i], e)
		}
	}
	if l.state.Unfinished() || slices.ContainsFunc(l.runs, func(r *run) bool { return r.ended == nil }) {
		s.violate("the import %s has its source's work to finish", l.id)
	}
}
