package server_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

// stalled is a client that stops reading after so many bytes, and is ready at the first flush.
type stalled struct {
	header       http.Header
	ctx          context.Context
	at           int
	ready, stuck func()
}

func (s *stalled) Header() http.Header { return s.header }
func (s *stalled) WriteHeader(int)     {}
func (s *stalled) Flush()              { s.ready() }

func (s *stalled) Write(p []byte) (int, error) {
	if s.at -= len(p); s.at > 0 {
		return len(p), nil
	}
	s.stuck()
	<-s.ctx.Done()
	runtime.KeepAlive(p)
	return 0, s.ctx.Err()
}

// stall starts subscribers to s, in all four forms and from several places. They stall after some bytes, which the result waits for.
func stall(t *testing.T, k *testkit.Kit, count, at int) (wait func()) {
	var ready, stuck, ended sync.WaitGroup
	t.Cleanup(ended.Wait)
	handler := server.New(k.Runtime, server.Options{})
	for i := range count {
		codec, marshal := "proto", proto.Marshal
		if i%2 == 0 {
			codec, marshal = "json", protojson.Marshal
		}
		body, err := marshal(&messages.WatchRequest{Session: "s", Follow: true, After: uint64(i % 3), AsStored: i%4 < 2})
		require.NoError(t, err)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, messagesconnect.RuntimeServiceWatchProcedure,
			bytes.NewReader(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)))
		request.Header.Set("Content-Type", "application/connect+"+codec)
		ready.Add(1)
		stuck.Add(1)
		client := &stalled{header: http.Header{}, ctx: t.Context(), at: at, ready: sync.OnceFunc(ready.Done), stuck: sync.OnceFunc(stuck.Done)}
		ended.Go(func() {
			defer client.stuck()
			handler.ServeHTTP(client, request)
			if t.Context().Err() == nil {
				t.Error("a stream has ended")
			}
		})
	}
	ready.Wait()
	return stuck.Wait
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func callWithOutput(size int) testkit.Step {
	return testkit.Send(&messages.ToolCall{Id: "c", Json: fmt.Sprintf(`{"toolCallId":"c","kind":"execute","rawInput":{"command":"make"},"rawOutput":%q}`, strings.Repeat("x", size))})
}

func TestStalledSubscribersShareOneLargeUpdate(t *testing.T) {
	const size = 5 << 20
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "s"})
	k.Agent.Next(testkit.Prompt, callWithOutput(size))
	before := heapBytes()
	allStuck := stall(t, k, 200, size)

	s.Prompt("go").RequireCompleted()
	allStuck()

	// Those that were subscribed in time share the published event, and the others the stored one. Each is sent in four forms.
	require.Less(t, heapBytes()-before, 16*size)
}

func TestSubscribersThatCatchUpShareTheLog(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "s"})
	steps := make([]testkit.Step, 3000)
	for i := range steps {
		steps[i] = testkit.Send(&messages.ToolCall{Id: "c", Json: fmt.Sprintf(`{"kind":"read","title":"%01000d"}`, i)})
	}
	k.Agent.Next(testkit.Prompt, steps...)
	s.Prompt("write 3 MB").RequireCompleted()
	before := heapBytes()

	stall(t, k, 100, 16<<10)()

	require.Less(t, heapBytes()-before, 10<<20)
}

func TestLargeResponsesArriveWholeInEveryProtocol(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "s"})
	k.Agent.Next(testkit.Prompt, testkit.Say("before"), callWithOutput(300<<10), testkit.Say("after"))
	s.Prompt(strings.Repeat("a long prompt ", 2000)).RequireCompleted()
	require.NoError(t, s.Park(k.Context()))
	web := httptest.NewUnstartedServer(server.New(k.Runtime, server.Options{}))
	web.EnableHTTP2 = true
	web.StartTLS()
	t.Cleanup(web.Close)

	for name, options := range map[string][]connect.ClientOption{
		"connect": nil, "connect json": {connect.WithProtoJSON()},
		"grpc": {connect.WithGRPC()}, "grpc json": {connect.WithGRPC(), connect.WithProtoJSON()},
		"grpc-web": {connect.WithGRPCWeb()}, "grpc-web json": {connect.WithGRPCWeb(), connect.WithProtoJSON()},
	} {
		for _, request := range []*messages.WatchRequest{{Session: "s"}, {Session: "s", AsStored: true}} {
			var want, got []*messages.Event
			for events, err := range k.Runtime.Watch(k.Context(), request) {
				require.NoError(t, err)
				want = append(want, events...)
			}

			stream, err := messagesconnect.NewRuntimeServiceClient(web.Client(), web.URL, options...).Watch(k.Context(), request)
			require.NoError(t, err)
			for stream.Receive() {
				got = append(got, stream.Msg().GetEvents()...)
			}

			require.NoError(t, stream.Err(), name)
			require.Equal(t, len(want), len(got), name) //nolint:testifylint // Len would print them all.
			require.True(t, slices.EqualFunc(want, got, func(a, b *messages.Event) bool { return proto.Equal(a, b) }), name)
			require.NoError(t, stream.Close())
		}
	}
}
