package client

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// place is how far a stream has come.
type place interface {
	// begin returns the request to send in place of the caller's.
	begin(request any) proto.Message
	// advance notes a response, and reports whether it is more than a heartbeat.
	advance(response any) bool
	// resume returns the request that goes on from here, or nil if none can.
	// The id is the session's, if a server has told it: the name may since have passed to another.
	resume(id string) proto.Message
}

type watchPlace struct{ request *messages.WatchRequest }

func (p *watchPlace) begin(request any) proto.Message {
	p.request = proto.CloneOf(request.(*messages.WatchRequest))
	p.request.Heartbeat = true
	return p.request
}

func (p *watchPlace) advance(response any) bool {
	events := response.(*messages.WatchResponse).GetEvents()
	if len(events) > 0 {
		p.request.After = events[len(events)-1].GetSeq()
	}
	return len(events) > 0
}

func (p *watchPlace) resume(id string) proto.Message {
	p.request.Session = cmp.Or(id, p.request.GetSession())
	return p.request
}

type waitPlace struct {
	request  *messages.WaitRequest
	answered bool
}

func (p *waitPlace) begin(request any) proto.Message {
	p.request = proto.CloneOf(request.(*messages.WaitRequest))
	return p.request
}

func (p *waitPlace) advance(response any) bool {
	p.answered = response.(*messages.WaitResponse).GetSession() != ""
	return p.answered
}

func (p *waitPlace) resume(id string) proto.Message {
	if p.answered {
		return nil
	}
	p.request.Session = cmp.Or(id, p.request.GetSession())
	return p.request
}

type feedPlace struct {
	request *messages.WatchSessionsRequest
	begun   bool
}

func (p *feedPlace) begin(request any) proto.Message {
	p.request = proto.CloneOf(request.(*messages.WatchSessionsRequest))
	return p.request
}

// advance passes on the first cursor even with no changes, since it says that the caller has every session.
func (p *feedPlace) advance(response any) bool {
	r := response.(*messages.WatchSessionsResponse)
	news := len(r.GetChanges()) > 0 || (p.request.GetCursor() == "" && r.GetCursor() != "")
	p.request.Cursor, p.begun = cmp.Or(r.GetCursor(), p.request.GetCursor()), p.begun || news
	return news
}

// resume gives up amid the first sessions. A new beginning would not say which of those given have since been deleted.
func (p *feedPlace) resume(string) proto.Message {
	if p.begun && p.request.GetCursor() == "" {
		return nil
	}
	return p.request
}
