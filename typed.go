package agentruntime

import (
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// typedEvents adds the typed fields that the log leaves out. Every client's events pass through here.
func typedEvents(batches iter.Seq2[[]*messages.Event, error]) iter.Seq2[[]*messages.Event, error] {
	return func(yield func([]*messages.Event, error) bool) {
		batches(func(events []*messages.Event, err error) bool { return yield(work.Events(events), err) })
	}
}

// typedChanges does the same for the open permission requests of the sessions in a feed.
func typedChanges(feed iter.Seq2[*messages.WatchSessionsResponse, error]) iter.Seq2[*messages.WatchSessionsResponse, error] {
	return func(yield func(*messages.WatchSessionsResponse, error) bool) {
		feed(func(response *messages.WatchSessionsResponse, err error) bool {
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
