package client

import (
	"context"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// replying is a node whose feed or wait sends these responses, and then does as end says.
func replying(end func(*node) error, responses ...any) *node {
	n := new(node)
	n.reply = func(conn connect.StreamingHandlerConn) error {
		conn.ResponseHeader().Set(rpc.SessionHeader, "id")
		for _, response := range responses {
			if err := conn.Send(response); err != nil {
				return err
			}
		}
		return end(n)
	}
	return n
}

func (n *node) WatchSessions(ctx context.Context, r *messages.WatchSessionsRequest, stream *connect.ServerStream[messages.WatchSessionsResponse]) error {
	_ = n.note(ctx, r)
	return n.reply(stream.Conn())
}

func (n *node) Wait(ctx context.Context, r *messages.WaitRequest, stream *connect.ServerStream[messages.WaitResponse]) error {
	_ = n.note(ctx, r)
	return n.reply(stream.Conn())
}

func changes(n int, cursor string) *messages.WatchSessionsResponse {
	response := &messages.WatchSessionsResponse{Cursor: cursor}
	for range n {
		response.Changes = append(response.Changes, &messages.SessionChange{})
	}
	return response
}

func feedOf(t *testing.T, c *Client) (got []string, _ error) {
	stream, err := c.WatchSessions(t.Context(), &messages.WatchSessionsRequest{})
	require.NoError(t, err)
	defer func() { _ = stream.Close() }()
	for stream.Receive() {
		got = append(got, strconv.Itoa(len(stream.Msg().GetChanges()))+stream.Msg().GetCursor())
	}
	return got, stream.Err()
}

func TestABrokenFeedGoesOnFromTheCursorOfItsLastHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := replying(finish, changes(0, "c"), changes(1, "d"))
		got, err := feedOf(t, network(t, replying(die, changes(2, ""), changes(0, "a"), changes(1, "b"), changes(0, "c")), last))
		require.NoError(t, err)
		assert.Equal(t, []string{"2", "0a", "1b", "1d"}, got)
		assert.Equal(t, "c", last.got()[0].(*messages.WatchSessionsRequest).GetCursor())
	})
}

func TestAFeedThatBreaksAmidItsFirstSessionsFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := replying(finish)
		_, err := feedOf(t, network(t, replying(die, changes(2, "")), other))
		assert.True(t, Lost(err), err)
		assert.Empty(t, other.got())
	})
}

func TestAWaitGoesOnInTheSameSessionAndGivesOnlyItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		beat := new(messages.WaitResponse)
		last := replying(finish, beat, &messages.WaitResponse{Session: "id", Final: "done"})
		stream, err := network(t, replying(die, beat), replying(refuse(fault.Closed)), last).Wait(t.Context(), &messages.WaitRequest{Session: "name"})
		require.NoError(t, err)
		defer func() { _ = stream.Close() }()

		require.True(t, stream.Receive())
		assert.Equal(t, "done", stream.Msg().GetFinal())
		assert.False(t, stream.Receive())
		require.NoError(t, stream.Err())
		assert.Equal(t, "id", last.got()[0].(*messages.WaitRequest).GetSession())
	})
}

func TestAWatchThatOutlastsItsServerIsPatientFromItsFirstTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, cause := time.Now(), fault.RuntimeClosed()
		_, err := watchAll(Outlast(t.Context(), cause), network(t, closing()))
		require.ErrorIs(t, err, fault.Closed)
		assert.InDelta(t, restartPatience, time.Since(began), float64(longestPause))
	})
}

func TestThoseWhoListenDoNotUndoAShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := home.Dir(filepath.Join(t.TempDir(), "home"))
		c := New(Options{Home: dir})
		defer c.Close()
		_, err := watchAll(Outlast(t.Context(), fault.RuntimeClosed()), c)
		require.ErrorIs(t, err, fault.Closed)
		assert.NoFileExists(t, dir.Log(), "starting a server opens its log")
	})
}

func TestACommandWithAKeyIsSentAgainWhenItsServerIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := new(node)
		_, err := network(t, dying(), b).Reset(t.Context(), &messages.ResetRequest{Session: "s", Key: "k"})
		require.NoError(t, err)
		assert.Len(t, b.got(), 1)
	})
}
