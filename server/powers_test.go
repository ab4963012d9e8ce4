package server_test

import (
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

type powerUse struct {
	power string
	call  func() error
}

// powerUses returns the ways to use each power on a session of ann's own. The purge is last.
func powerUses(ann *tenantClient, s *testkit.Session) (uses []powerUse) {
	ctx, id, hour := ann.Context(), s.ID(), durationpb.New(time.Hour)
	add := func(power string, call func() error) { uses = append(uses, powerUse{power, call}) }
	set := func(r *messages.SetRequest) func() error {
		return func() error { r.Session = id; return errOf(ann.Set(ctx, r)) }
	}
	timed := ann.exportOf(s, func(e *messages.Event) {
		if created := e.GetSessionCreated(); created != nil {
			created.RequestTimeout = hour
		}
	})
	add("Labels", set(&messages.SetRequest{Labels: map[string]string{"team": "red"}}))
	add("Labels", set(&messages.SetRequest{RemoveLabels: []string{"team"}}))
	add("Names", func() error { return errOf(ann.Rename(ctx, &messages.RenameRequest{Session: id, Name: "bob/next"})) })
	add("Limits", set(&messages.SetRequest{Budget: &messages.Budget{Tokens: new(uint64(0))}}))
	add("Limits", set(&messages.SetRequest{RequestTimeout: durationpb.New(0)}))
	add("Limits", func() error {
		return errOf(ann.CreateSession(ctx, &messages.CreateSessionRequest{Agent: testkit.AgentName, RequestTimeout: hour}))
	})
	add("Limits", func() error { return errOf(ann.upload(&messages.ImportRequest{Name: "timed", Data: timed})) })
	add("Checks", func() error { return errOf(ann.Prompt(ctx, promptWith(id, &messages.RunOptions{Check: "bob-tests"}))) })
	add("Checks", func() error { return errOf(ann.Prompt(ctx, promptWith(id, &messages.RunOptions{Until: "bob-tests"}))) })
	add("Purges", func() error {
		return errOf(ann.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: id, Purge: true}))
	})
	return uses
}

func TestTheReleasedRecipeGivesATenantNoNewPower(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	ann, s := b.as("ann"), b.session("ann", "s")
	before := s.Info().GetLastSeq()

	for _, use := range powerUses(ann, s) {
		err := use.call()
		assertCode(t, connect.CodePermissionDenied, err, use.power)
		require.ErrorContains(t, err, "add "+use.power+" to Options.Decides")
	}
	for _, fork := range []*messages.ForkRequest{{Session: "s", Cwd: t.TempDir()}, {Session: "s", Labels: map[string]string{"tenant": "bob"}}} {
		requireBeyondHook(t, errOf(ann.Fork(b.Context(), fork)))
	}

	assert.Equal(t, before, s.Info().GetLastSeq())
	require.NoError(t, errOf(ann.Prompt(b.Context(), promptWith("s", &messages.RunOptions{CarryOn: true}))))
}

func TestAHookThatDecidesAPowerIsAskedAboutIt(t *testing.T) {
	b := newBoard(t, func(folderOf func(string) string) server.Options {
		options := releasedRecipe(folderOf)
		options.Decides = server.Labels | server.Names | server.Limits | server.Checks | server.Purges
		return options
	})
	s := b.session("ann", "s")
	assertCode(t, connect.CodeNotFound, errOf(b.as("bob").Rename(b.Context(), &messages.RenameRequest{Session: "s", Name: "t"})))

	for _, use := range powerUses(b.as("ann"), s) {
		assert.NoError(t, use.call(), use.power)
	}
}

func TestOnlyTheServersOwnUserSendsACommand(t *testing.T) {
	for name, local := range map[string]bool{"local": true, "remote": false} {
		t.Run(name, func(t *testing.T) {
			b := newBoard(t, plain(server.Options{Local: local}))
			c, s := b.as(""), b.session("", "s")

			_, err := c.Prompt(b.Context(), promptWith("s", &messages.RunOptions{Until: "exit 0"}))

			if local {
				require.NoError(t, err)
				s.Expect(&messages.CheckEnded{Check: "exit 0", Passed: true})
				return
			}
			assertCode(t, connect.CodeInvalidArgument, err)
			assertCode(t, connect.CodeInvalidArgument, errOf(c.Prompt(b.Context(), promptWith("s", &messages.RunOptions{Until: "exit 0", Check: "ann-tests"}))))
			s.RequireNo(&messages.UserMessage{})
			require.NoError(t, errOf(c.Prompt(b.Context(), promptWith("s", &messages.RunOptions{Until: "ann-tests"}))))
			options := s.Expect(&messages.UserMessage{}).GetUserMessage().GetOptions()
			assert.Equal(t, "ann-tests", options.GetCheck())
			assert.Empty(t, options.GetUntil(), "it would become a command if the check were removed")
		})
	}
}

func TestOnlyTheServersOwnUserIsToldWhatIsConfigured(t *testing.T) {
	for name, local := range map[string]bool{"local": true, "remote": false} {
		t.Run(name, func(t *testing.T) {
			b := newBoard(t, plain(server.Options{Local: local}))
			c, ctx, cwd := b.as(""), b.Context(), t.TempDir()
			b.session("", "s")
			for choice, err := range map[string]error{
				"bobs":        errOf(c.CreateSession(ctx, &messages.CreateSessionRequest{Cwd: cwd, Agent: "none"})),
				"with-server": errOf(c.Switch(ctx, &messages.SwitchRequest{Session: "s", Profile: "none"})),
				"bob-db":      errOf(c.CreateSession(ctx, &messages.CreateSessionRequest{Cwd: cwd, Agent: testkit.AgentName, McpServers: []string{"none"}})),
				"bob-tests":   errOf(c.Prompt(ctx, promptWith("s", &messages.RunOptions{Check: "none"}))),
			} {
				require.ErrorContains(t, err, `"none"`)
				assert.Equal(t, local, strings.Contains(err.Error(), choice), err)
			}
		})
	}
}
