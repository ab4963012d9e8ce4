package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// feedPage is the most sessions or changes in one response.
const feedPage = 100

// feedBytes ends a response of changes early, as each repeats its session's open requests.
const feedBytes = 1 << 20

type visibleKey struct{}

// WithVisible narrows a feed to the sessions that a caller may see, as labels do. An error ends the feed.
func WithVisible(ctx context.Context, visible func(*messages.SessionInfo) (bool, error)) context.Context {
	return context.WithValue(ctx, visibleKey{}, visible)
}

// WatchSessions gives each matching session, and then every change. Its first response comes at once.
func (e *Reader) WatchSessions(ctx context.Context, request *messages.WatchSessionsRequest) iter.Seq2[*messages.WatchSessionsResponse, error] {
	return func(yield func(*messages.WatchSessionsResponse, error) bool) {
		open, cancel := e.whileOpen(ctx)
		defer cancel()
		err := e.watchSessions(open, request, func(response *messages.WatchSessionsResponse) bool { return yield(response, nil) })
		if errors.Is(err, store.ErrCursor) {
			err = fault.New(fault.Invalid, "the cursor is too old, or is not one of this store's; start the feed again without it")
		}
		if err != nil {
			yield(nil, e.StoreError(ctx, err, ""))
		}
	}
}

func (e *Reader) watchSessions(ctx context.Context, request *messages.WatchSessionsRequest, yield func(*messages.WatchSessionsResponse) bool) error {
	feeder, err := optional.Of[store.Feeder](e.Store)
	if err = first(e.Life.Err(), err, validate(request, e.Limits)); err != nil {
		return err
	}
	// The place is taken before the list is read, so a change that the list misses comes after it.
	newest, err := feeder.Cursor(ctx)
	if err != nil {
		return err
	}
	f := &sessionFeed{feeder: feeder, labels: request.GetLabels(), at: request.GetCursor(), pulse: e.newPulse(ctx)}
	defer f.pulse.stop()
	f.visible, _ = ctx.Value(visibleKey{}).(func(*messages.SessionInfo) (bool, error))
	if f.at == "" {
		f.at, f.listing = newest, true
	}
	// A feed with nothing to catch up on would wait at once.
	for early, skip := true, !f.listing && f.at == newest; ; early, skip = false, false {
		response, listed := &messages.WatchSessionsResponse{}, f.listing
		if listed {
			response.Changes, err = f.present(ctx, e)
		} else if !skip {
			response.Changes, err = f.changes(ctx, e)
		}
		if err != nil {
			return err
		}
		if !f.listing {
			response.Cursor = f.at
		}
		if len(response.Changes) == 0 && !early && listed == f.listing && !f.pulse.due() {
			continue
		}
		if f.pulse.reset(); !yield(response) {
			return nil
		}
	}
}

// sessionFeed is one caller's place in the feed.
type sessionFeed struct {
	feeder  store.Feeder
	labels  map[string]string
	visible func(*messages.SessionInfo) (bool, error)
	pulse   *pulse
	at      string
	// listing says that it still gives the sessions that it begins with, from the name after.
	listing bool
	after   string
}

// present returns the next page of the sessions that the feed begins with.
func (f *sessionFeed) present(ctx context.Context, e *Reader) (changes []*messages.SessionChange, _ error) {
	page, err := e.sessions(ctx, store.Query{Labels: f.labels, After: f.after, Limit: feedPage + 1}, messages.SessionState_SESSION_STATE_UNSPECIFIED)
	if err != nil {
		return nil, err
	}
	f.listing = len(page) > feedPage
	for _, info := range page[:min(len(page), feedPage)] {
		f.after = info.GetName()
		if shown, err := f.shows(info); err != nil {
			return nil, err
		} else if shown {
			changes = append(changes, &messages.SessionChange{Kind: messages.ChangeKind_CHANGE_KIND_PRESENT, Session: info})
		}
	}
	return changes, nil
}

// changes waits for the store's next changes, or for a heartbeat, and returns those that the caller is told of.
func (f *sessionFeed) changes(ctx context.Context, e *Reader) (told []*messages.SessionChange, _ error) {
	stored, err := f.feeder.Changes(f.pulse.within(ctx), f.at, feedPage)
	if err != nil && !f.pulse.due() {
		// A store may report a wait that was cut short in words of its own. A real error comes again.
		return nil, err
	}
	size := 0
	for _, change := range stored {
		f.at = change.Cursor
		next, err := f.tell(change)
		if err = cmp.Or(err, e.fillRequests(ctx, next.GetSession())); err != nil {
			return nil, err
		}
		if next != nil {
			told = append(told, next)
		}
		if size += proto.Size(next); size >= feedBytes {
			break
		}
	}
	return told, nil
}

// tell returns what the caller hears of a change, or nil.
func (f *sessionFeed) tell(change store.Change) (*messages.SessionChange, error) {
	info := change.Session
	shown, err := f.shows(info)
	switch {
	case err != nil:
		return nil, err
	case shown && change.Kind == messages.ChangeKind_CHANGE_KIND_DELETED:
		return &messages.SessionChange{Kind: change.Kind, Session: outline(info, info.GetLabels())}, nil
	case shown:
		fillState(info)
		return &messages.SessionChange{Kind: change.Kind, Session: info}, nil
	case change.Kind != messages.ChangeKind_CHANGE_KIND_CHANGED || maps.Equal(change.OldLabels, info.GetLabels()):
		return nil, nil
	}
	before := proto.CloneOf(info)
	before.Labels = change.OldLabels
	if shown, err = f.shows(before); !shown || err != nil {
		return nil, err
	}
	return &messages.SessionChange{Kind: messages.ChangeKind_CHANGE_KIND_LEFT, Session: outline(info, change.OldLabels)}, nil
}

func (f *sessionFeed) shows(info *messages.SessionInfo) (bool, error) {
	for key, wanted := range f.labels {
		if value, ok := info.GetLabels()[key]; !ok || value != wanted {
			return false, nil
		}
	}
	if f.visible == nil {
		return true, nil
	}
	return f.visible(info)
}

// outline is all that is said of a session that is no longer the caller's to see.
func outline(info *messages.SessionInfo, labels map[string]string) *messages.SessionInfo {
	return &messages.SessionInfo{Id: info.GetId(), Name: info.GetName(), Labels: labels}
}
