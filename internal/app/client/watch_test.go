package client

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// streaming is a node that sends the next two events with a pause before each, and then does as end says.
func streaming(pause time.Duration, end func(*node) error) *node {
	n := new(node)
	n.watch = func(r *messages.WatchRequest, stream *connect.ServerStream[messages.WatchResponse]) error {
		for i := range uint64(2) {
			time.Sleep(pause)
			if err := stream.Send(&messages.WatchResponse{Events: []*messages.Event{{Seq: r.GetAfter() + i + 1}}}); err != nil {
				return err
			}
		}
		return end(n)
	}
	return n
}

func finish(*node) error { return nil }
func die(n *node) error  { n.die(); return nil }

func refuse(code messages.FailureCode) func(*node) error {
	return func(*node) error { return rpc.Error(fault.New(code, "no")) }
}

func watchAll(ctx context.Context, c *Client) (seqs []uint64, err error) {
	stream, err := c.Watch(ctx, &messages.WatchRequest{Session: "name", Follow: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	for stream.Receive() {
		for _, event := range stream.Msg().GetEvents() {
			seqs = append(seqs, event.GetSeq())
		}
	}
	return seqs, stream.Err()
}

func TestABrokenWatchGoesOnFromItsLastEventInTheSameSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := streaming(0, finish)
		seqs, err := watchAll(t.Context(), network(t,
			streaming(0, die), closing(), streaming(0, refuse(fault.Closed)), paused(), streaming(0, refuse(fault.Store)), last))
		require.NoError(t, err)
		assert.Equal(t, []uint64{1, 2, 3, 4, 5, 6, 7, 8}, seqs)
		assert.Equal(t, "id", last.got()[0].(*messages.WatchRequest).GetSession())
	})
}

func TestAWatchEndsWithItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := new(node)
		_, err := watchAll(t.Context(), network(t, streaming(0, refuse(fault.NotFound)), b))
		assert.Equal(t, fault.NotFound, rpc.Failure(err).GetCode())
		assert.Empty(t, b.got())
	})
}

func TestAWatchGivesUpOnServersThatStayAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for patience, nodes := range map[time.Duration][]*node{
			lonePatience: {streaming(0, die)}, clusterPatience: {streaming(0, die), closing()}, 0: {closing(), closing()},
		} {
			began := time.Now()
			_, err := watchAll(t.Context(), network(t, nodes...))
			require.Error(t, err)
			assert.InDelta(t, patience, time.Since(began), float64(longestPause))
		}
	})
}

func TestTimeOutsSpareALongStreamAndASlowCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := streaming(3*time.Minute, finish), new(node)
		a.call = func(ctx context.Context) error { time.Sleep(3 * time.Minute); return ctx.Err() }
		c := network(t, a, b)
		seqs, err := watchAll(t.Context(), c)
		require.NoError(t, err)
		assert.Equal(t, []uint64{1, 2}, seqs)

		_, err = c.Reset(t.Context(), &messages.ResetRequest{Session: "s"})
		require.NoError(t, err)

		upload, err := c.Import(t.Context())
		require.NoError(t, err)
		for range 10 {
			require.NoError(t, upload.Send(&messages.ImportRequest{Data: []byte("x")}))
			time.Sleep(50 * time.Second)
		}
		_, err = upload.CloseAndReceive()
		require.NoError(t, err)
		assert.Len(t, a.got(), 3)
		assert.Empty(t, b.got())
	})
}
