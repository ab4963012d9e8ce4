package editor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const (
	// idlePause is the time between two tries to reach a server. While a prompt waits, it is busyPause.
	idlePause = time.Second
	busyPause = 200 * time.Millisecond
	// maxBreaks is how many streams in a row may break with no new event before the waiting prompts fail.
	maxBreaks = 5
)

var errStreamEnded = errors.New("the runtime's server ended the session's events early; try again")

func (s *session) watch(ctx context.Context, api messagesconnect.RuntimeServiceClient, follow bool, take func([]*messages.Event)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := api.Watch(ctx, &messages.WatchRequest{Session: s.key, After: s.translator.after, Follow: follow, AsStored: true})
	if err != nil {
		return err
	}
	for stream.Receive() {
		take(stream.Msg().GetEvents())
	}
	err = stream.Err()
	cancel() // or closing may wait for the rest of the stream
	_ = stream.Close()
	return err
}

// arrival is how the editor came to have a session open, which decides what it is shown of the log so far.
type arrival int

const (
	// created shows it after the response, since the editor does not know the session before. It holds notices about the start.
	created arrival = iota
	// loaded replays it before the response.
	loaded
	// resumed shows none of it.
	resumed
)

// catchUp reads the log to its present end. It does so even with no replay, to learn the agent's commands and the open requests.
// A replay leaves out what the rewinds have taken back.
func (s *session) catchUp(ctx context.Context, how arrival, rewinds []*messages.Rewind) error {
	s.translator.past = true
	err := s.watch(ctx, s.API, false, func(events []*messages.Event) {
		for _, event := range events {
			s.translator.muted = how == resumed || state.TakenBack(rewinds, event)
			s.take(event)
		}
		// Replayed text is held back until it is known to be a reply, and not the agent's error.
		if how == loaded && !s.translator.inDoubt() {
			s.show(s.translator.drain()...)
		}
	})
	if how == loaded {
		s.show(s.translator.drain()...)
	}
	s.translator.past, s.translator.muted = false, false
	return err
}

// follow shows the session's events as they come, through any restart of the server.
func (s *session) follow(ctx context.Context) {
	s.settle(ctx)
	for breaks := 0; ; {
		// Only a prompt that waits is reason to start a server: the user may have shut it down.
		api, waiting := s.Running, s.waiting()
		if waiting {
			api = s.API
		}
		err := cmp.Or(s.watch(ctx, api, true, func(events []*messages.Event) {
			breaks = 0
			s.take(events...)
			s.settle(ctx)
		}), errStreamEnded)
		if ctx.Err() != nil {
			return
		}
		if breaks++; !waiting {
			breaks = 0
		}
		code := rpc.Failure(err).GetCode()
		s.release(err, func(t *turn) bool {
			return code == fault.NotFound || breaks >= maxBreaks || code == fault.Closed && t.run != 0
		})

		var retry <-chan time.Time
		if s.waiting() {
			retry = time.After(busyPause)
		} else if code != fault.NotFound {
			retry = time.After(idlePause)
		}
		select {
		case <-retry:
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) take(events ...*messages.Event) {
	for _, event := range events {
		s.translator.take(event, s.match(event))
		if listed := event.GetAgentCommands(); listed != nil {
			s.showing.Lock()
			s.agentCommands[s.translator.speaker] = listed
			s.showing.Unlock()
		}
	}
}

// settle brings the editor up to date. A prompt is answered last, as nothing of its turn may follow that.
func (s *session) settle(ctx context.Context) {
	translator := s.translator
	s.show(translator.drain()...)
	// What cannot be read now stays stale, and is read again with the next events.
	if translator.staleSettings {
		_, err := s.refreshSettings(ctx)
		translator.staleSettings = err != nil
	}
	if translator.staleCommands {
		translator.staleCommands = s.refreshCommands(ctx) != nil
	}
	s.settleRequests()
	s.finishTurns()
}
