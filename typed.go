package agentruntime

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/messages"
)

// typedPieces lets subscribers that are at the same events share their typed fields.
var typedPieces feed.Share[[]*messages.Event]

// typedEvents adds the typed fields that the log leaves out.
func typedEvents(batches iter.Seq2[[]*messages.Event, error]) iter.Seq2[[]*messages.Event, error] {
	return func(yield func([]*messages.Event, error) bool) {
		batches(func(events []*messages.Event, err error) (more bool) {
			if len(events) == 0 {
				return yield(events, err)
			}
			build := func() ([]*messages.Event, error) { return work.Events(events), nil }
			_ = typedPieces.Use(events, build, func(typed []*messages.Event) error {
				more = yield(slices.Clone(typed), err)
				return nil
			})
			return more
		})
	}
}

// typedChanges does the same for the open permission requests of the sessions in a feed.
func typedChanges(changes iter.Seq2[*messages.WatchSessionsResponse, error]) iter.Seq2[*messages.WatchSessionsResponse, error] {
	return func(yield func(*messages.WatchSessionsResponse, error) bool) {
		changes(func(response *messages.WatchSessionsResponse, err error) bool {
			for _, change := range response.GetChanges() {
				change.Session = work.Session(change.GetSession())
			}
			return yield(response, err)
		})
	}
}

// typedResponse does the same for the open permission requests of the sessions in a response.
func typedResponse(response proto.Message, err error) (proto.Message, error) {
	switch r := response.(type) {
	case *messages.GetSessionResponse:
		r.Session = work.Session(r.GetSession())
	case *messages.SetResponse:
		r.Session = work.Session(r.GetSession())
	case *messages.RenameResponse:
		r.Session = work.Session(r.GetSession())
	case *messages.ListSessionsResponse:
		for i, session := range r.GetSessions() {
			r.Sessions[i] = work.Session(session)
		}
	}
	return response, err
}
