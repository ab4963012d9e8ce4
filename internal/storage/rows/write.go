package rows

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Write is a batch in the form in which it is stored. Making one needs no lock or transaction.
type Write struct {
	store.Batch
	// First is the number of the batch's first event, and Last is its last event.
	First uint64
	Last  *messages.Event
	Rows  []Row
	// Creates says that the batch creates its session, as its first or as the last of a draft.
	Creates bool
	// Keys are in log order. If a key comes twice in a log, the first message keeps it.
	Keys []Key
	// Commands are the keys of the CommandDone events, likewise.
	Commands []Key
	// Spoken says that the batch has text to search.
	Spoken bool
	// Renamed and Relabelled say that the batch gives a session that exists the name, or the labels, of its Info.
	Renamed, Relabelled bool
	// State and Mark are the Standing of the Info, if there is one.
	State messages.SessionState
	Mark  int64
	// SealedIdentity is set only if the batch creates the session or is Relabelled. See Entry.
	SealedIdentity []byte
	// SealedInfo and SealedCheckpoint are nil if the stored ones stay.
	SealedInfo       []byte
	SealedCheckpoint []byte
}

// Key is the idempotency key of the user message or the command at Seq.
type Key struct {
	Key string
	Seq uint64
}

// Head is where a session's log stands.
type Head struct {
	Epoch   uint64
	LastSeq uint64
}

// Verdict is what a store must do with a batch that is not rejected.
type Verdict int

const (
	// Create the session, unless its name is taken, and write the batch.
	Create Verdict = iota + 1
	// Extend the log with the batch.
	Extend
	// Repeat means that the batch ends where the log does. Write nothing, and ask Repeats.
	Repeat
)

// Prepare checks all that can be checked of a batch alone, and encodes it.
func Prepare(batch store.Batch) (*Write, error) {
	if len(batch.Events) == 0 || batch.Events[0].GetSeq() == 0 {
		return nil, fmt.Errorf("%w: a batch of session %q needs events, numbered from 1", store.ErrSequence, batch.Session)
	}
	w := &Write{Batch: batch, First: batch.Events[0].GetSeq(), Last: batch.Events[len(batch.Events)-1]}
	for i, event := range batch.Events {
		seq := w.First + uint64(i)
		if event.GetSeq() != seq {
			return nil, fmt.Errorf("%w: a batch of session %q has event %d in place of %d",
				store.ErrSequence, batch.Session, event.GetSeq(), seq)
		}
		w.note(event)
	}
	if w.Creates = w.First == 1; w.Draft != "" {
		// A draft's earlier batches may have had text.
		w.Creates, w.Spoken, w.Renamed, w.Relabelled = batch.Info != nil, batch.Info != nil, false, false
	}
	var err error
	if w.Rows, err = Pack(batch.Session, batch.Events); err != nil {
		return nil, err
	}
	if batch.Info != nil {
		w.State, w.Mark = Standing(batch.Info)
		if w.SealedInfo, err = sealInfo(batch.Session, batch.Info); err != nil {
			return nil, err
		}
	}
	if w.Creates || w.Relabelled {
		identity := &messages.SessionInfo{Cwd: batch.Info.GetCwd(), Labels: batch.Info.GetLabels()}
		if w.SealedIdentity, err = sealInfo(batch.Session, identity); err != nil {
			return nil, err
		}
	}
	if batch.Checkpoint != nil {
		// The slice is clipped, so that the checksum is not written into the caller's spare capacity.
		w.SealedCheckpoint = Seal(batch.Session, slices.Clip(batch.Checkpoint))
	}
	return w, nil
}

func (w *Write) note(event *messages.Event) {
	w.Spoken = w.Spoken || Spoken(event)
	switch p := event.GetPayload().(type) {
	case *messages.Event_UserMessage:
		if key := p.UserMessage.GetKey(); key != "" {
			w.Keys = append(w.Keys, Key{Key: key, Seq: event.GetSeq()})
		}
	case *messages.Event_CommandDone:
		if key := p.CommandDone.GetKey(); key != "" {
			w.Commands = append(w.Commands, Key{Key: key, Seq: event.GetSeq()})
		}
	case *messages.Event_SessionRenamed:
		w.Renamed = w.First > 1 && w.Info.GetName() != ""
	case *messages.Event_LabelsChanged:
		w.Relabelled = w.First > 1 && w.Info != nil
	}
}

// Check decides on the batch. The head is nil if there is no such session.
func (w *Write) Check(head *Head) (Verdict, error) {
	if head == nil {
		if w.First != 1 {
			return 0, NotFound(w.Session)
		}
		if w.Session == "" || w.Info.GetName() == "" {
			return 0, fmt.Errorf("the first batch of session %q needs an id, and an Info with a name", w.Session)
		}
		return Create, nil
	}
	if err := head.Owned(w.Session, w.Epoch); err != nil {
		return 0, err
	}
	switch head.LastSeq {
	case w.First - 1:
		return Extend, nil
	case w.Last.GetSeq():
		return Repeat, nil
	}
	return 0, fmt.Errorf("%w: session %q ends at event %d, and the batch starts at %d",
		store.ErrSequence, w.Session, head.LastSeq, w.First)
}

// Repeats returns nil if the log's last event is the batch's. The number alone is no proof, and
// to trust it would acknowledge events that were never stored.
func (w *Write) Repeats(last *messages.Event) error {
	if !proto.Equal(last, w.Last) {
		return fmt.Errorf("%w: session %q already has another event %d", store.ErrSequence, w.Session, last.GetSeq())
	}
	return nil
}

// OutOfDraft is the rejection of a batch that does not go on from its draft, or whose session exists by now.
func (w *Write) OutOfDraft() error {
	return fmt.Errorf("%w: session %q exists already, or its draft does not end at event %d", store.ErrSequence, w.Session, w.First-1)
}

// NameTaken is the rejection of a batch whose name is another session's.
func (w *Write) NameTaken() error { return fmt.Errorf("%w: %q", store.ErrNameTaken, w.Info.GetName()) }

// Owned returns nil if the epoch is the current one.
func (h Head) Owned(session string, epoch uint64) error {
	if epoch != h.Epoch {
		return fmt.Errorf("%w: session %q is at epoch %d, not %d", store.ErrFenced, session, h.Epoch, epoch)
	}
	return nil
}

// NotFound is the error for an id or name that matches no session.
func NotFound(session string) error {
	return fmt.Errorf("%w: %q", store.ErrNotFound, session)
}
