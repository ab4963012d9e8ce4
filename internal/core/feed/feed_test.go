package feed

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// slowLog is one session's log. A read takes a moment, and gives at most ten events.
type slowLog struct {
	store.Store
	mu      sync.Mutex
	events  []*messages.Event
	reads   int
	failure error
}

func (l *slowLog) commit(count, textBytes int) []*messages.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: strings.Repeat("x", textBytes)}}
	for range count {
		l.events = append(l.events, &messages.Event{Seq: uint64(len(l.events) + 1), Payload: text})
	}
	return l.events[len(l.events)-count:]
}

func (l *slowLog) Read(ctx context.Context, _ string, r store.Range) ([]*messages.Event, error) {
	l.mu.Lock()
	l.reads++
	events := following(l.events, r.After)
	if r.Through != 0 {
		events = following(l.events[:r.Through], r.After)
	}
	l.mu.Unlock()
	time.Sleep(time.Millisecond)
	return append([]*messages.Event(nil), events[:min(len(events), 10)]...), errors.Join(l.failure, ctx.Err())
}

func publish(h *Hub, events []*messages.Event) { h.Publish("s", events, event.Size(events)) }

func sharedHub() *Hub { return &Hub{Shared: true, Began: func(string) {}} }

// follow reads from one event through another, and checks their order. It takes a moment over each batch.
func follow(t *testing.T, h *Hub, log *slowLog, after, through uint64, moment time.Duration) {
	s := h.Subscribe("s", false)
	defer s.Close()
	for after < through {
		events, err := s.Read(t.Context(), log, after, 0)
		if len(events) == 0 && err == nil {
			err = s.Wait(t.Context(), after)
		}
		for _, e := range events {
			after++
			assert.Equal(t, after, e.GetSeq())
		}
		if time.Sleep(moment); !assert.NoError(t, err) {
			return
		}
	}
}

func TestManySubscribersReadTheStoreAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, log := sharedHub(), &slowLog{}
		log.commit(30, 1)
		var subscribers sync.WaitGroup
		for range 500 {
			subscribers.Go(func() { follow(t, hub, log, 0, 41, time.Microsecond) })
		}
		time.Sleep(time.Second)
		synctest.Wait()
		require.Equal(t, 4, log.reads, "three pages, and one read that finds the end")

		hub.Reached("s", last(log.commit(10, 1)))
		time.Sleep(time.Second)
		publish(hub, log.commit(1, 1))
		subscribers.Wait()

		require.Equal(t, 5, log.reads)
	})
}

func TestSubscribersGetEveryEventOnceHoweverNoticesAreLostOrLate(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random, hub, log := rand.New(rand.NewPCG(seed, 0)), sharedHub(), &slowLog{}
			moment := func() time.Duration { return time.Duration(random.IntN(3000)) * time.Microsecond }
			var all sync.WaitGroup
			for range 40 {
				after, pace, late, events := random.Uint64N(120), moment(), moment(), log.commit(3, random.IntN(2000))
				all.Go(func() { follow(t, hub, log, after, 120, pace) })
				notice := []func(){func() {}, func() { publish(hub, events) }, func() { hub.Reached("s", last(events)) }, func() { hub.Refresh("s") }}[random.IntN(4)]
				all.Go(func() { time.Sleep(late); notice() })
				time.Sleep(moment())
			}
			hub.Reached("s", 120)
			all.Wait()
		})
	}
}

func TestAStalledSubscribersQueueIsBoundedInBytes(t *testing.T) {
	hub, log := &Hub{}, &slowLog{}
	s := hub.Subscribe("s", false)
	for range 100 {
		publish(hub, log.commit(1, 100<<10))
		require.Less(t, event.Size(s.queue), backlog+101<<10)
	}
}

func TestAFailedReadFailsAllWhoWaitedAndACancelledOneNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, log := &Hub{}, &slowLog{failure: errors.New("the disk is gone")}
		log.commit(1, 1)
		var readers sync.WaitGroup
		read := func(ctx context.Context, want error) {
			readers.Go(func() {
				_, err := hub.Open("s").Read(ctx, log, 0, 1)
				assert.ErrorIs(t, err, want)
			})
			synctest.Wait()
		}
		for range 10 {
			read(t.Context(), log.failure)
		}
		readers.Wait()
		require.Equal(t, 1, log.reads)

		log.failure = nil
		ctx, cancel := context.WithCancel(t.Context())
		read(ctx, context.Canceled)
		read(t.Context(), nil)
		cancel()
		readers.Wait()
	})
}

func TestASharedHubWatchesASessionForAWhileAfterItsLastSubscriber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, log := sharedHub(), &slowLog{}
		hub.Subscribe("s", false).Close()
		for range 100 {
			publish(hub, log.commit(3, 100))
			require.LessOrEqual(t, event.Size(hub.topics["s"].tail), tailBytes)
		}

		follow(t, hub, log, 295, 300, 0)

		require.Zero(t, log.reads)
		require.Equal(t, []string{"s"}, hub.Watched())
		time.Sleep(2 * linger)
		require.Empty(t, hub.Watched())
		require.Empty(t, hub.topics)
	})
}
