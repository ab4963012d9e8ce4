//go:build e2e && linux

package cluster

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

func TestEveryVerbWorksOnANodeThatIsNotTheOwner(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease).grow(3)
	s, owner := c.marked("s")
	n := c.other(owner)

	require.Contains(t, n.run("prompt", "s", "hello"), kept)
	require.Contains(t, n.run("show", "s", "--json"), owner.name)
	require.Contains(t, n.run("list", "--json"), owner.name)
	require.Contains(t, n.run("history", "s"), marker)
	require.Equal(t, owner.run("events", "s", "--json"), n.run("events", "s", "--json"))

	held := s.hold(n)
	_, err := n.Reset(c.ctx, &messages.ResetRequest{Session: "s"})
	require.Equal(t, connect.CodeOf(second(owner.Reset(c.ctx, &messages.ResetRequest{Session: "s"}))), connect.CodeOf(err))
	require.Error(t, err)
	n.run("steer", "s", "@echo steered")
	require.Contains(t, s.end(n, held, completed).reply(), "steered")
	held = s.hold(n)
	n.run("stop", "s")
	s.end(n, held, interrupted)

	n.run("set", "s", "--permissions", "ask")
	asking := s.begin(n, "@ask Edit a file")
	s.await(n, asking, func(e *messages.Event) bool { return e.GetPermissionRequested() != nil })
	n.run("permit", "s", "allow")
	require.Contains(t, s.end(n, asking, completed).reply(), "allowed")

	rig.WriteFile(t, filepath.Join(s.cwd, ".agents/skills/notes/SKILL.md"), "---\nname: notes\ndescription: Writes notes.\n---\nWrite.\n")
	require.Contains(t, n.run("reload-skills", "s"), "notes")
	require.Contains(t, n.run("skills", "s"), "Writes notes.")
	_, err = n.Set(c.ctx, &messages.SetRequest{Session: "s", Config: &messages.Settings{Model: "none"}})
	require.ErrorContains(t, err, "small")

	// Parked in turn, as these sessions have one folder.
	n.run("park", "s")
	n.run("fork", "s", "fork")
	require.Contains(t, n.run("prompt", "fork", "hello"), kept)
	archive := filepath.Join(c.rig.Root, "archive")
	rig.WriteFile(t, archive, string(must(n.command("export", "fork").Output())(t)))
	c.other(s.owner(n), n).run("delete", "fork")
	require.Equal(t, connect.CodeNotFound, connect.CodeOf(second(owner.GetSession(c.ctx, &messages.GetSessionRequest{Session: "fork"}))))
	n.run("import", archive)
	require.Contains(t, owner.run("prompt", "fork", "hello"), kept)
	n.run("delete", "fork")

	n.run("switch", "s", "--agent", "demo")
	require.Contains(t, s.ask(n, "hello"), marker)
	n.run("reset", "s")
	require.Contains(t, s.ask(n, "hello"), "no marker")
}

func second[T any](_ T, err error) error { return err }

func TestCommandWhoseAnswerIsLostBetweenNodesTakesEffectOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease).grow(2)
	s, owner := c.marked("s")
	entry := c.other(owner)
	s.ask(entry, "so that they are connected")
	for _, command := range []struct {
		send  func() error
		count func(log) int
	}{
		{
			func() error { return second(entry.Reset(c.ctx, &messages.ResetRequest{Session: s.name})) },
			func(l log) int { return len(payloads(l, (*messages.Event).GetContextReset)) },
		},
		{
			func() error { return second(entry.Prompt(c.ctx, s.prompt("with no key"))) },
			func(l log) int { return len(payloads(l, (*messages.Event).GetUserMessage)) },
		},
	} {
		before := command.count(s.log(owner))
		release := c.holdAppends()
		var sending errgroup.Group
		sending.Go(command.send)
		release(func() {
			entry.peers.Cut()
			owner.peers.CutReplies()
		})
		c.until("the command has taken effect", func() bool { return command.count(s.log(owner)) > before })

		time.Sleep(2 * time.Second) // The fault itself: the sender has time to repeat the command.
		for _, n := range c.nodes {
			n.peers.Drop()
			n.peers.Heal()
		}

		require.NoError(t, sending.Wait())
		require.Equal(t, before+1, command.count(s.log(owner)))
	}
}

// holdAppends makes the next append wait. Its result waits for that append, acts, and lets it go on.
func (c *cluster) holdAppends() (release func(meanwhile func())) {
	conn := must(pgx.Connect(c.ctx, c.db.URL("postgres")))(c.t)
	must(conn.Exec(c.ctx, "BEGIN; LOCK TABLE agentruntime.events IN EXCLUSIVE MODE"))(c.t)
	return func(meanwhile func()) {
		c.until("an append waits", func() (waits bool) {
			const query = "SELECT count(*) > 0 FROM pg_locks WHERE relation = 'agentruntime.events'::regclass AND NOT granted"
			require.NoError(c.t, conn.QueryRow(c.ctx, query).Scan(&waits))
			return waits
		})
		meanwhile()
		require.NoError(c.t, conn.Close(c.ctx))
	}
}

// Not parallel, as it takes both cores.
func TestHugePromptAndBurstCrossNodesWhole(t *testing.T) {
	c := newCluster(t, longLease).grow(3)
	s, owner := c.marked("s")
	entry := c.other(owner)
	reader := c.other(owner, entry)

	var text strings.Builder
	for text.WriteString(digest); text.Len() < 30<<20; {
		text.WriteString(" " + strconv.Itoa(text.Len()))
	}
	events := s.end(reader, s.begin(entry, text.String()), completed)
	require.Equal(t, sum(text.String()), events.reply(), "what the agent got")
	require.Equal(t, sum(text.String()), sum(events[0].GetUserMessage().GetText()), "what a subscriber got")

	const updates = 50_000
	calls := payloads(s.end(reader, s.begin(entry, fmt.Sprint(burst, " ", updates)), completed), (*messages.Event).GetToolCall)
	require.Equal(t, updates, len(calls)) //nolint:testifylint // Len would print them all.
	for i, call := range calls {
		require.Equal(t, strconv.Itoa(i), call.GetId())
	}
}
