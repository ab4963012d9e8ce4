//go:build e2e && linux

package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

func TestKilledOwnersSessionGoesOnWithNoClient(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease).grow(3)
	s, owner := c.marked("s")
	other := c.other(owner)
	held, queued := s.hold(owner), s.begin(owner, "queued")
	// Just after a renewal, the wait for the lease is longest.
	c.until("the lease is fresh", func() bool {
		return c.members(other)[owner.name].GetLeaseLeft().AsDuration() > c.lease*9/10
	})

	killed := time.Now()
	owner.kill()
	require.NoError(t, os.RemoveAll(owner.agentFiles))

	c.until("the queued prompt has reached an agent", func() bool { return slices.Contains(s.journal(), "queued") })
	resumed := time.Since(killed)
	events := s.end(other, held, interrupted)
	require.True(t, events[len(events)-1].GetRunEnded().GetCause().GetHostDied())
	t.Logf("lease %v: taken over %v after the kill, and the queued prompt was with a new agent after %v", c.lease,
		events[len(events)-1].GetTime().AsTime().Sub(killed).Round(time.Millisecond), resumed.Round(time.Millisecond))
	require.Contains(t, s.end(other, queued, completed).reply(), kept)
	require.Contains(t, s.ask(other, "next"), kept)
	require.NotSame(t, owner, s.owner(other))
	require.Len(t, payloads(s.log(other), (*messages.Event).GetHandoffRecorded), 1)
	require.Equal(t, []string{"Remember " + marker, hold, "queued", "next"}, s.journal())
}

func TestCallDuringFailoverWaitsAndSharedAgentFilesGiveAResume(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease)
	a, b := c.newNode(), c.newNode()
	b.agentFiles = a.agentFiles
	c.start(a, b)
	s, owner := c.marked("s")
	other, native := c.other(owner), s.info(owner).GetNativeId()

	owner.kill()

	require.Contains(t, s.ask(other, "meanwhile"), kept)
	require.Equal(t, native, s.info(other).GetNativeId())
	require.Empty(t, payloads(s.log(other), (*messages.Event).GetHandoffRecorded))
}

func TestNodeRestartedAtOnceUnderItsNameGoesOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease).grow(1)
	s, only := c.marked("s")
	held, queued := s.hold(only), s.begin(only, "queued")

	only.kill()
	c.start(only)

	s.end(only, held, interrupted)
	require.Contains(t, s.end(only, queued, completed).reply(), kept)
}

func TestClientWithSeveralAddressesGoesOnFromItsLastEvent(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease).grow(2)
	s, owner := c.marked("s")
	other, client := c.other(owner), c.client(owner)
	held, queued := s.hold(owner), s.begin(owner, "queued")
	var seen log
	var watching errgroup.Group
	attached := make(chan struct{})
	watching.Go(func() (err error) {
		seen, err = watch(c.ctx, client, &messages.WatchRequest{Session: s.name, Follow: true}, func(e *messages.Event) bool {
			if e.GetSeq() == held {
				close(attached)
			}
			return e.GetRun() == queued && e.GetRunEnded() != nil
		})
		return err
	})
	c.until("the client is attached", func() bool {
		select {
		case <-attached:
			return true
		default:
			return false
		}
	})

	owner.kill()

	require.NoError(t, watching.Wait())
	require.Equal(t, s.log(other)[:len(seen)].lines(), seen.lines())
	require.Contains(t, c.other().run("--addr", owner.url+","+other.url, "prompt", s.name, "next"), kept)
}

// Not parallel: the agent's start takes both cores, and could cost another test a lease.
func TestRealAgentKeepsItsSettingsAndConversationOnAnotherNode(t *testing.T) {
	c, codex := newCluster(t, 2*shortLease).grow(2), rig.Codex
	codex.Path(t)
	request := c.creation("s")
	request.Agent = codex.Name
	request.Config = &messages.Settings{Model: codex.Model, Mode: codex.Mode, Options: map[string]string{codex.EffortOption: codex.Effort}}
	s := c.create(c.other(), request)
	owner := s.owner(c.other())
	other := c.other(owner)
	s.ask(other, "Remember "+marker)
	before := s.info(other)
	c.rig.Model.Script(fakemodel.Hold("Let me think.", c.ctx.Done()))
	turns := len(c.rig.Model.Turns())
	held := s.begin(other, "Think.")
	must(c.rig.Model.WaitTurn(c.ctx, turns))(t)

	owner.kill()
	rig.AssertGone(t, s.cwd)
	files := filepath.Join(owner.dir, "home", codex.Sessions)
	require.DirExists(t, files)
	require.NoError(t, os.RemoveAll(files))

	s.ask(other, "Go on.")
	s.end(other, held, interrupted)
	all := c.rig.Model.Turns()
	turn, after := all[len(all)-1], s.info(other)
	require.Contains(t, turn.Markers(), marker)
	require.Equal(t, []string{codex.WireModel, codex.Effort}, []string{turn.Model, turn.Effort})
	require.Equal(t, codex.Mode, after.GetCatalog().GetMode().GetCurrent())
	require.Equal(t, other.name, after.GetNode())
	require.NotEqual(t, before.GetNativeId(), after.GetNativeId())
}
