package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The scripted agent has a second name, so that a script can move a session and still steer both agents.
func TestScripts(t *testing.T) {
	RunScripts(t, "testdata/*.txt", func(c *agentruntime.Config) {
		c.Agents["other"] = c.Agents[AgentName]
		c.Profiles["main"] = agentruntime.Profile{Agent: AgentName, Model: "large", Fallback: []string{"spare"}}
		c.Profiles["spare"] = agentruntime.Profile{Agent: "other", Model: "tiny"}
	})
}

func TestAScriptMayBeSavedOnWindows(t *testing.T) {
	dir := t.TempDir()
	text := "\uFEFF> CreateSession\r\n\r\n\t<  execution_ready {}\r\ncalls Start, NewSession\r\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "windows.txt"), []byte(text), 0o600))

	RunScripts(t, filepath.Join(dir, "*.txt"))
}

// doomed is a test that is meant to fail, and keeps what it is told.
type doomed struct {
	testing.TB
	output strings.Builder
	failed bool
}

func (d *doomed) Logf(format string, args ...any) { fmt.Fprintf(&d.output, format+"\n", args...) }
func (d *doomed) Failed() bool                    { return d.failed }
func (d *doomed) FailNow()                        { runtime.Goexit() }

func (d *doomed) Errorf(format string, args ...any) {
	d.failed = true
	d.Logf(format, args...)
}

func (d *doomed) Fatalf(format string, args ...any) {
	d.Errorf(format, args...)
	d.FailNow()
}

func failureOf(t *testing.T, test func(*Kit)) string {
	t.Helper()
	d := &doomed{TB: t}
	k := New(d)
	var running sync.WaitGroup
	running.Go(func() { test(k) })
	running.Wait()
	require.True(t, d.failed)
	return d.output.String()
}

func TestAWrongScriptFailsAndNamesItsLine(t *testing.T) {
	for line, says := range map[string]string{
		"dance":                     `no command "dance"`,
		"> Dance":                   `no request "Dance"`,
		"> Reset hard: true":        "unknown field",
		"> Steer":                   "",
		"! code: FAILURE_CODE_BUSY": "no error",
		"no execution_ready {}":     "unwanted",
		"< bogus {}":                "unknown field",
		"forget all":                "a number of turns",
		"use nobody":                "nobody",
		"calls Start":               "Start, NewSession",
		"next Dance":                "no method",
		"next Prompt: dance":        `no step "dance"`,
		"next Prompt: fail BOGUS":   "no failure code",
		"release":                   "nothing is held",
		"wait":                      "no request is in the background",
		"& Park":                    `needs a "wait"`,
		"advance soon":              "invalid duration",
	} {
		t.Run(line, func(t *testing.T) {
			output := failureOf(t, func(k *Kit) { play(k, "story.txt", "> CreateSession\n# a comment\n"+line) })

			require.Contains(t, output, says)
			require.Contains(t, output, "story.txt:3: "+line)
		})
	}
}

func TestAFailedExpectationPrintsTheLog(t *testing.T) {
	for name, test := range map[string]func(*Kit, *Session){
		"RequireNo":     func(_ *Kit, s *Session) { s.RequireNo(&messages.RunEnded{}) },
		"RequireFailed": func(_ *Kit, s *Session) { s.Prompt("again").RequireFailed(fault.AgentError) },
		"another code": func(k *Kit, s *Session) {
			k.Agent.Next(Prompt, Fail(fault.LoginNeeded))
			s.Prompt("again").RequireFailed(fault.AgentError)
		},
		"Expect": func(k *Kit, s *Session) {
			_ = k.close()
			s.Expect(&messages.ContextReset{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			output := failureOf(t, func(k *Kit) {
				s := k.NewSession(agentruntime.SessionOptions{})
				s.Prompt("a needle").RequireCompleted()
				test(k, s)
			})

			require.Contains(t, output, "a needle")
		})
	}
}

func TestAPatternMatchesTheFieldsThatItSets(t *testing.T) {
	event := &messages.Event{}
	require.NoError(t, prototext.Unmarshal([]byte(`run: 7 settings_changed {
		snapshot { chosen: ["mode", "model"] config { mode: "plan" } }
		dropped { key: "a" value: "1" } dropped { key: "b" value: "2" } }`), event))
	for text, want := range map[string]bool{
		``: true, `run: 7`: true, `run: 8`: false, `attempt: 1`: false, `settings_changed {}`: true, `context_reset {}`: false,
		`settings_changed { snapshot { config { mode: "plan" } } }`:   true,
		`settings_changed { snapshot { config { model: "plan" } } }`:  false,
		`settings_changed { snapshot { chosen: ["mode", "model"] } }`: true,
		`settings_changed { snapshot { chosen: ["model", "mode"] } }`: false,
		`settings_changed { snapshot { chosen: ["mode"] } }`:          false,
		`settings_changed { dropped { key: "b" value: "2" } }`:        true,
		`settings_changed { dropped { key: "b" value: "1" } }`:        false,
		`settings_changed { dropped { key: "c" value: "" } }`:         false,
	} {
		pattern := &messages.Event{}
		require.NoError(t, prototext.Unmarshal([]byte(text), pattern))
		require.Equal(t, want, matches(pattern, event), text)
	}
	require.PanicsWithValue(t, "testkit: *messages.Catalog is neither an event nor the payload of one", func() { asEvent(&messages.Catalog{}) })
}

func TestTheClockFiresDueTimersInOrderAtTheirOwnTime(t *testing.T) {
	c := NewClock(t)
	start := c.Now()
	var fired []time.Duration
	note := func() { fired = append(fired, c.Now().Sub(start)) }
	c.AfterFunc(3*time.Second, note)
	stopFired := c.AfterFunc(time.Second, func() { c.AfterFunc(time.Second, note) })
	c.AfterFunc(time.Minute, note)
	require.True(t, c.AfterFunc(time.Second, note)())

	c.WaitTimer(time.Minute)
	c.Advance(5 * time.Second)

	require.Equal(t, []time.Duration{2 * time.Second, 3 * time.Second}, fired)
	require.Equal(t, start.Add(5*time.Second), c.Now())
	require.False(t, stopFired())
}

func TestTheAgentLosesItsSettingsAndKeepsItsHistory(t *testing.T) {
	ctx, agent := t.Context(), NewAgent(t)
	var reply string
	host := driver.Host{Report: func(_ string, updates ...driver.Update) { reply = updates[0].Event.GetAgentMessage().GetText() }}
	say := func(conn driver.Conn, id, text string) string {
		_, err := conn.Prompt(ctx, id, (&messages.UserMessage{Text: text}).Blocks())
		require.NoError(t, err)
		return reply
	}
	conn, err := agent.Start(ctx, driver.Spec{}, host)
	require.NoError(t, err)
	id, err := conn.NewSession(ctx)
	require.NoError(t, err)
	_, err = conn.LoadSession(ctx, id)
	require.ErrorIs(t, err, fault.ResumeFailed, "it was never prompted")
	require.Error(t, conn.Set(ctx, id, driver.Setting{Field: "mode", Value: "bogus"}))
	require.NoError(t, conn.Set(ctx, id, driver.Setting{Field: "effort", Value: "high"}))
	require.NoError(t, conn.Set(ctx, id, driver.Setting{Field: "model", Value: "large"}))
	require.Equal(t, "model=large mode=ask effort=low verbose=off #apple", say(conn, id, "an #apple"))
	require.NoError(t, conn.Close(ctx))

	conn, err = agent.Start(ctx, driver.Spec{}, host)
	require.NoError(t, err)
	loaded, err := conn.LoadSession(ctx, id)

	require.NoError(t, err)
	require.Equal(t, &driver.Replay{UserMessages: []string{"an #apple"}}, loaded.Replay)
	require.Equal(t, "model=small mode=ask effort=low verbose=off #apple", say(conn, id, "hello"))
	require.Equal(t, 1, agent.Live())
}
