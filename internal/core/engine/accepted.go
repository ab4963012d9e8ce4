package engine

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

type acceptedKey struct{}

type accepted struct {
	session string
	run     uint64
}

// WithAccepted says that the session with this id has accepted the run, which spares a watch of it the look-up in the index.
func WithAccepted(ctx context.Context, session string, run uint64) context.Context {
	return context.WithValue(ctx, acceptedKey{}, accepted{session, run})
}

// watched returns as much of a session's entry as a watch needs. If the session has been deleted since it accepted
// a run, its log says so. A shared feed may answer from memory before it has heard of that, so there the index is asked.
func (e *Reader) watched(ctx context.Context, request *messages.WatchRequest) (*messages.SessionInfo, error) {
	id, run := request.GetSession(), request.GetRun()
	if ctx.Value(acceptedKey{}) == (accepted{id, run}) && !e.Feed.Shared && e.Life.Err() == nil {
		return &messages.SessionInfo{Id: id, Name: id, LastSeq: run}, nil
	}
	return e.Find(ctx, id)
}
