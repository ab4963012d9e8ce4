package server

import (
	"context"
	"encoding/binary"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// ownBytes is the size up to which each subscriber has its own copy of a response.
const ownBytes = 16 << 10

// eventsField is the number of the events in a response.
const eventsField = 1

// form is one way to send events.
type form struct{ typed, json bool }

// frames holds the large responses of Watch that are being sent, encoded, in each form.
type frames map[form]*feed.Share[encoded]

func newFrames() frames {
	return frames{{false, false}: {}, {false, true}: {}, {true, false}: {}, {true, true}: {}}
}

type responseKey struct{}

// exposeResponse lets Watch reach its http.ResponseWriter.
func exposeResponse(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == messagesconnect.RuntimeServiceWatchProcedure {
			r = r.WithContext(context.WithValue(r.Context(), responseKey{}, w))
		}
		next.ServeHTTP(w, r)
	})
}

// eventStream sends the responses of one Watch. Connect would encode each into a buffer of the stream's own,
// and keep that for as long as the client does not read. So large ones go past it, from bytes that all streams share.
type eventStream struct {
	stream *connect.ServerStream[messages.WatchResponse]
	body   http.ResponseWriter
	form   form
	shared *feed.Share[encoded]
	begun  bool
}

func (f frames) open(ctx context.Context, stream *connect.ServerStream[messages.WatchResponse], typed bool) *eventStream {
	wanted := form{typed: typed, json: strings.Contains(strings.ToLower(stream.Conn().RequestHeader().Get("Content-Type")), "+json")}
	return &eventStream{stream: stream, body: ctx.Value(responseKey{}).(http.ResponseWriter), form: wanted, shared: f[wanted]}
}

// begin sends the headers, unless they have gone.
func (s *eventStream) begin() error {
	if s.begun {
		return nil
	}
	s.begun = true
	return s.stream.Send(nil)
}

// send takes events as they are stored. With none, it sends a heartbeat.
func (s *eventStream) send(events []*messages.Event) error {
	size := event.Size(events)
	if size <= ownBytes {
		s.begun = true
		return s.stream.Send(s.form.response(events))
	}
	if err := s.begin(); err != nil {
		return err
	}
	return s.shared.Use(events, func() (encoded, error) { return s.form.frame(events, size) }, func(frame encoded) error {
		if err := frame.writeTo(s.body); err != nil {
			return err
		}
		return http.NewResponseController(s.body).Flush()
	})
}

func (f form) response(events []*messages.Event) *messages.WatchResponse {
	if f.typed {
		events = work.Events(events)
	}
	return &messages.WatchResponse{Events: events}
}

// frame is a message as Connect, gRPC and gRPC-Web all send it: a byte of flags, its length, and itself.
func (f form) frame(events []*messages.Event, size int) (encoded, error) {
	const prefix = 5
	response := f.response(events)
	if !f.json && len(events) == 1 && size >= hugeText {
		if one, ok := textLast(response.GetEvents()[0].ProtoReflect()); ok {
			frame := one.within(make([]byte, prefix), eventsField)
			binary.BigEndian.PutUint32(frame.head[1:], uint32(frame.size()-prefix))
			return frame, nil
		}
	}
	reclaim.Before(size)
	marshal := appendBinary
	if f.json {
		marshal = func(data []byte, r *messages.WatchResponse) ([]byte, error) {
			return protojson.MarshalOptions{}.MarshalAppend(data, r)
		}
	}
	frame, err := marshal(make([]byte, prefix, prefix+size-len(events)*event.Unsent), response)
	if err != nil {
		return encoded{}, connect.NewError(connect.CodeInternal, err)
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-prefix))
	return encoded{head: frame}, nil
}

// appendBinary is proto.Marshal, with the quicker encoder of the most common events.
func appendBinary(data []byte, r *messages.WatchResponse) (_ []byte, err error) {
	for _, e := range r.GetEvents() {
		if data, err = event.Append(protowire.AppendTag(data, eventsField, protowire.BytesType), e); err != nil {
			return nil, err
		}
	}
	return data, nil
}
