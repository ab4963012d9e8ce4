package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func said(session string, size int) store.Batch {
	return store.Batch{Session: session, Events: event.List(&messages.UserMessage{Text: strings.Repeat("x", size)})}
}

func TestAFollowerIsToldOfItsOwnSessionsForAsLongAsItAsks(t *testing.T) {
	now, peer := time.Now(), actor.NewPID("peer", notifierName)
	n := &notifier{followers: map[string]*follower{}, now: func() time.Time { return now }}
	require.Equal(t, []string{"small", "large"}, n.admit(peer, &wire.Follow{Sessions: []string{"small", "large"}}).GetBegun())
	require.Nil(t, n.admit(peer, &wire.Follow{Sessions: []string{"small"}}))

	commits := n.followers["peer"].noticeOf(committed{said("small", 1), said("other", 1), said("large", carryBytes)}).GetCommits()

	require.Len(t, commits, 2)
	require.Len(t, commits[0].GetEvents(), 1)
	require.Empty(t, commits[1].GetEvents())
	now = now.Add(2 * followFor)
	n.sweep()
	require.Empty(t, n.followers)
}

func TestAFollowerIsNotToldOfADraft(t *testing.T) {
	f, draft := &follower{until: map[string]time.Time{"s": {}}}, said("s", 1)
	require.NotNil(t, f.noticeOf(committed{draft}))
	draft.Draft = "second try"
	require.Nil(t, f.noticeOf(committed{draft}))
}

func TestALinkThatStallsIsGivenABoundedNumberOfBytes(t *testing.T) {
	n, peer := &notifier{followers: map[string]*follower{}, now: time.Now}, actor.NewPID("peer", notifierName)
	request, commit := &wire.Follow{Sessions: []string{"s"}}, committed{said("s", carryBytes/2)}
	n.admit(peer, request)
	f, queued := n.followers["peer"], 0

	for notice := f.noticeOf(commit); notice != nil; notice = f.noticeOf(commit) {
		if queued += proto.Size(notice); queued > window {
			t.Fatal("the notices have no end")
		}
	}

	// All of those were lost, and the link is back.
	request.Confirmed = n.admit(peer, request).GetSent()
	n.admit(peer, request)
	require.NotEmpty(t, f.noticeOf(commit).GetCommits()[0].GetEvents())
}
