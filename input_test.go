package agentruntime_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func dropResult[T any](_ T, err error) error { return err }

// everyMethod calls each method of a session that needs the runtime.
func everyMethod(ctx context.Context, s *agentruntime.Session) map[string]error {
	text := agentruntime.Text("hello")
	return map[string]error{
		"Info": dropResult(s.Info(ctx)), "Prompt": dropResult(s.Prompt(ctx, text)), "Steer": s.Steer(ctx, text),
		"Stop": s.Stop(ctx), "StopAll": s.StopAll(ctx), "Permit": s.Permit(ctx, 0, true),
		"Set": s.Set(ctx, agentruntime.Change{Mode: "auto"}), "Reset": s.Reset(ctx), "Restart": s.Restart(ctx), "Park": s.Park(ctx),
		"Switch": s.Switch(ctx, agentruntime.Target{Agent: testkit.AgentName}), "Fork": dropResult(s.Fork(ctx, "", 0)),
		"Skills": dropResult(s.Skills(ctx)), "ReloadSkills": dropResult(s.ReloadSkills(ctx)), "Delete": s.Delete(ctx),
		"History": firstError(s.History(ctx)), "Events": firstError(s.Events(ctx, 0)), "Follow": firstError(s.Follow(ctx, 0)),
		"Run.Wait": dropResult(s.Run(2).Wait(ctx)), "Run.Stop": s.Run(2).Stop(ctx),
	}
}

func TestEveryMethodOfADeletedSessionSaysThatItIsGone(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	require.NoError(t, s.Delete(k.Context()))

	for method, err := range everyMethod(k.Context(), s.Session) {
		require.ErrorIs(t, err, agentruntime.ErrNotFound, method)
	}
	require.ErrorContains(t, failureOf(t, dropResult(k.Runtime.Session(k.Context(), "nobody")), fault.NotFound), "nobody")
}

func TestEveryMethodOfAClosedRuntimeSaysThatItIsClosed(t *testing.T) {
	k := testkit.New(t)
	s, ctx := liveSession(k), k.Context()
	require.NoError(t, k.Runtime.Close(ctx))
	require.Zero(t, k.Agent.Live())

	errs := everyMethod(ctx, s.Session)
	errs["NewSession"] = dropResult(k.Runtime.NewSession(ctx, agentruntime.SessionOptions{Agent: testkit.AgentName}))
	errs["Session"] = dropResult(k.Runtime.Session(ctx, s.ID()))
	errs["List"] = firstError(k.Runtime.List(ctx, nil))

	for method, err := range errs {
		require.ErrorIs(t, err, agentruntime.ErrClosed, method)
	}
}

func TestABadNewSessionNamesTheCauseAndLeavesNothing(t *testing.T) {
	const agent = testkit.AgentName
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	k := testkit.New(t,
		withAgent("other", testkit.NewAgent(t)),
		withProfile("review", agentruntime.Profile{Agent: agent}),
		func(c *agentruntime.Config) {
			c.Agents["absent"] = agentruntime.Agent{Command: []string{file + "-program"}}
		})
	k.NewSession(agentruntime.SessionOptions{Name: "taken"})
	for name, c := range map[string]struct {
		options agentruntime.SessionOptions
		code    messages.FailureCode
		says    string
	}{
		"no agent":           {agentruntime.SessionOptions{}, fault.Invalid, "agent"},
		"unknown agent":      {agentruntime.SessionOptions{Agent: "bogus"}, fault.Invalid, "bogus"},
		"unknown profile":    {agentruntime.SessionOptions{Profile: "bogus"}, fault.Invalid, "bogus"},
		"another's profile":  {agentruntime.SessionOptions{Agent: "other", Profile: "review"}, fault.Invalid, "review"},
		"unknown MCP server": {agentruntime.SessionOptions{Agent: agent, MCPServers: []string{"bogus"}}, fault.Invalid, "bogus"},
		"missing folder":     {agentruntime.SessionOptions{Agent: agent, Cwd: file + "-folder"}, fault.Invalid, "file-folder"},
		"file as folder":     {agentruntime.SessionOptions{Agent: agent, Cwd: file}, fault.Invalid, "folder"},
		"missing program":    {agentruntime.SessionOptions{Agent: "absent"}, fault.LaunchFailed, "file-program"},
		"name taken":         {agentruntime.SessionOptions{Agent: agent, Name: "taken"}, fault.Conflict, "taken"},
		"unprintable name":   {agentruntime.SessionOptions{Agent: agent, Name: "a\x1b[2J"}, fault.Invalid, "name"},
		"name not UTF-8":     {agentruntime.SessionOptions{Agent: agent, Name: "a\xff"}, fault.Invalid, ""},
		"label not UTF-8":    {agentruntime.SessionOptions{Agent: agent, Labels: map[string]string{"a": "\xff"}}, fault.Invalid, ""},
		"unknown policy":     {agentruntime.SessionOptions{Agent: agent, Permissions: 99}, fault.Invalid, "polic"},
		"unknown model":      {agentruntime.SessionOptions{Agent: agent, Model: "huge"}, fault.SettingRefused, "small, large, tiny"},
		"unknown option":     {agentruntime.SessionOptions{Agent: agent, Options: map[string]string{"speed": "9"}}, fault.SettingRefused, "speed"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := k.Runtime.NewSession(k.Context(), c.options)

			require.ErrorContains(t, failureOf(t, err, c.code), c.says)
			require.Len(t, collect(t, k.Runtime.List(k.Context(), nil)), 1)
			require.Equal(t, 1, k.Agent.Live())
		})
	}
}

func TestBadInputToASessionIsRefusedAndChangesNothing(t *testing.T) {
	k := testkit.New(t)
	s, ctx, text := liveSession(k), k.Context(), agentruntime.Text("hello")
	h, id := s.Session, s.ID()
	do := func(request proto.Message) error { return dropResult(k.Runtime.Do(ctx, request)) }

	for name, err := range map[string]error{
		"no content":            dropResult(h.Prompt(ctx)),
		"zero input":            dropResult(h.Prompt(ctx, agentruntime.Input{})),
		"empty text":            dropResult(h.Prompt(ctx, agentruntime.Text(""))),
		"empty image":           dropResult(h.Prompt(ctx, agentruntime.Image("image/png", nil))),
		"negative time-out":     dropResult(h.Prompt(ctx, text, agentruntime.Timeout(-time.Second))),
		"key not UTF-8":         dropResult(h.Prompt(ctx, text, agentruntime.Key("\xff"))),
		"nil block":             do(&messages.PromptRequest{Session: id, Content: []*messages.Content{nil}}),
		"steer with nothing":    h.Steer(ctx),
		"steer with a key":      h.Steer(ctx, text, agentruntime.Key("k")),
		"unknown policy":        h.Set(ctx, agentruntime.Change{Permissions: 99}),
		"option with no id":     h.Set(ctx, agentruntime.Change{Options: map[string]string{"": "x"}}),
		"value not UTF-8":       h.Set(ctx, agentruntime.Change{Model: "\xff"}),
		"switch to nothing":     h.Switch(ctx, agentruntime.Target{}),
		"switch to no agent":    h.Switch(ctx, agentruntime.Target{Agent: "bogus"}),
		"switch to no profile":  h.Switch(ctx, agentruntime.Target{Profile: "bogus"}),
		"fork at no run":        dropResult(h.Fork(ctx, "copy", 9999)),
		"fork at another event": dropResult(h.Fork(ctx, "copy", 1)),
		"fork with a bad name":  dropResult(h.Fork(ctx, "a\nb", 0)),
		"wait for no run":       dropResult(h.Run(9999).Wait(ctx)),
		"wait for an event":     dropResult(h.Run(1).Wait(ctx)),
		"wait for run zero":     dropResult(h.Run(0).Wait(ctx)),
		"stop no run":           h.Run(9999).Stop(ctx),
		"history token":         do(&messages.HistoryRequest{Session: id, PageToken: "?!"}),
		"relative folder":       do(&messages.CreateSessionRequest{Agent: testkit.AgentName, Cwd: "."}),
		"no request":            do(nil),
		"not a request":         do(&messages.Event{}),
	} {
		t.Run(name, func(t *testing.T) { requireCode(t, err, fault.Invalid) })
	}
	requireCode(t, dropResult(h.Fork(ctx, s.Name(), 0)), fault.Conflict)

	s.RequireNo(&messages.Event{})
	require.Empty(t, calls(k.Agent))
	require.Len(t, collect(t, k.Runtime.List(ctx, nil)), 1)
}

func TestABadConfigurationIsRefused(t *testing.T) {
	for name, config := range map[string]agentruntime.Config{
		"no store":       {},
		"negative limit": {Dir: t.TempDir(), Limits: agentruntime.Limits{Queue: -1}},
	} {
		t.Run(name, func(t *testing.T) {
			rt, err := agentruntime.Open(t.Context(), config)
			if err == nil {
				require.NoError(t, rt.Close(t.Context()))
			}
			requireCode(t, err, fault.Invalid)
		})
	}
}

func TestAPromptPastTheLimitIsRefusedAndOneAtItIsNot(t *testing.T) {
	k := testkit.New(t)
	s, _, turn := busySession(k)
	s.Mark()
	half := agentruntime.Image("image/png", make([]byte, 16<<20))
	tooBig := []agentruntime.Input{half, half, agentruntime.Text("x")}

	require.ErrorContains(t, failureOf(t, dropResult(s.Session.Prompt(k.Context(), tooBig...)), fault.Limit), "32 MiB")
	requireCode(t, s.Steer(k.Context(), tooBig...), fault.Limit)

	s.RequireNo(&messages.Event{})
	turn.Release()

	k = testkit.New(t, withLimits(agentruntime.Limits{PromptBytes: 1000}))
	s = liveSession(k)
	requireCode(t, dropResult(s.Session.Prompt(k.Context(), agentruntime.Text(strings.Repeat("x", 1001)))), fault.Limit)
	s.Prompt(strings.Repeat("x", 1000)).RequireCompleted()
}

func TestAFullQueueRefusesTheNextPromptAndLosesNone(t *testing.T) {
	k := testkit.New(t)
	s, _, turn := busySession(k)
	var last *testkit.Run
	for i := range 64 {
		last = s.Prompt("queued", agentruntime.Key(strconv.Itoa(i)))
	}

	_, err := s.Session.Prompt(k.Context(), agentruntime.Text("one too many"))

	require.ErrorContains(t, failureOf(t, err, fault.Limit), "64")
	require.Equal(t, last.ID(), s.Prompt("queued", agentruntime.Key("63")).ID(), "a repeat needs no room")
	turn.Release()
	last.RequireCompleted()
	require.Len(t, prompts(k.Agent), 65)
}
