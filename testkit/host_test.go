package testkit

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

type topic struct {
	Name string `json:"name"`
}

func TestTheAgentCallsTheHostsToolsUnderThePolicy(t *testing.T) {
	t.Parallel()
	greet := func(_ context.Context, call agentruntime.Call, in topic) (string, error) {
		if in.Name == "" {
			return "", errors.New("whom?")
		}
		return call.Session.GetName() + " greets " + in.Name, nil
	}
	trusted := agentruntime.NewTool("greet", "Greets.", greet)
	trusted.Trusted = true
	k := New(t, func(c *agentruntime.Config) {
		c.Tools = []agentruntime.Tool{trusted, agentruntime.NewTool("shout", "Shouts.", greet)}
	})
	s := k.NewSession(agentruntime.SessionOptions{Name: "bob", Permissions: agentruntime.PolicyDeny})
	k.Agent.Always(Prompt, UseTool("greet", topic{"Ann"}), UseTool("greet", topic{}), UseTool("shout", topic{"Ann"}), Say("done"))
	const want = "[bob greets Ann]\n\n[error: whom?]\n\n[reject_once]\n\ndone"

	require.Equal(t, want, s.Prompt("go").RequireCompleted())
	k.Crash()
	require.Equal(t, want, s.Prompt("again").RequireCompleted())
}

func TestAStopEndsAToolCallThatHangs(t *testing.T) {
	t.Parallel()
	held := newHold(t, "the tool")
	k := New(t, func(c *agentruntime.Config) {
		c.Tools = append(c.Tools, agentruntime.NewTool("hang", "Hangs.", func(ctx context.Context, _ agentruntime.Call, _ struct{}) (bool, error) {
			return held.wait(ctx, nil), nil
		}))
	})
	s := k.NewSession(agentruntime.SessionOptions{Permissions: agentruntime.PolicyAllow})
	k.Agent.Next(Prompt, UseTool("hang", nil))
	run := s.Prompt("go")
	held.Reached()

	s.Stop()

	run.RequireInterrupted()
	held.Cancelled()
}

func TestLaunchGivesTheAgentItsEnvironmentAndServers(t *testing.T) {
	t.Parallel()
	wiki := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	mcp.AddTool(wiki, &mcp.Tool{Name: "find"}, func(_ context.Context, request *mcp.CallToolRequest, in topic) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Name + " for " + request.Extra.Header.Get("Tenant")}}}, nil, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return wiki }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(server.Close)
	k := New(t, func(c *agentruntime.Config) {
		c.Launch = func(_ context.Context, l *agentruntime.Launch) error {
			tenant := l.Labels["tenant"]
			if tenant == "" {
				return errors.New("whose is it?")
			}
			l.Env = append(l.Env, "TENANT="+tenant)
			l.MCPServers["wiki"] = agentruntime.MCPServer{URL: server.URL, Headers: map[string]string{"Tenant": tenant}}
			return nil
		}
	})
	s := k.NewSession(agentruntime.SessionOptions{Labels: map[string]string{"tenant": "acme"}, Permissions: agentruntime.PolicyAllow})
	k.Agent.Next(Prompt, UseTool("wiki/find", topic{"tabs"}), UseTool("mail/send", nil))

	require.Equal(t, "[tabs for acme]\n\n[error: the agent was given no server for the tool send]", s.Prompt("go").RequireCompleted())
	require.Contains(t, k.Agent.Calls(Start)[0].Env, "TENANT=acme")
	_, err := k.Runtime.NewSession(k.Context(), agentruntime.SessionOptions{Agent: AgentName})
	require.ErrorContains(t, err, "whose is it?")
}

func TestTheHooksSeeTheMessageAndTheCommand(t *testing.T) {
	t.Parallel()
	k := New(t, func(c *agentruntime.Config) {
		c.BeforeRun = func(_ context.Context, _ agentruntime.Call, message *messages.UserMessage) error {
			if message.GetKey() == "" {
				return errors.New("no key")
			}
			return nil
		}
		c.Permit = func(_ context.Context, _ agentruntime.Call, call *messages.ToolCall) (agentruntime.Decision, error) {
			if call.GetCommand() == "make test" {
				return agentruntime.Allow, nil
			}
			return agentruntime.Deny, nil
		}
	})
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(Prompt, AskToRun("make test"), AskToRun("make clean"))

	s.Prompt("go").RequireFailed(agentruntime.ErrRefused)
	require.Equal(t, "[allow_once]\n\n[reject_once]", s.Prompt("go", agentruntime.Key("k")).RequireCompleted())
}

func TestAReloadThatNamesNoAgentsKeepsTheScriptedOnes(t *testing.T) {
	t.Parallel()
	reloaded := agentruntime.Config{Profiles: map[string]agentruntime.Profile{"big": {Agent: "other", Model: "large"}}}
	k := New(t, func(c *agentruntime.Config) {
		c.Agents["other"] = agentruntime.Agent{Provider: NewAgent(t)}
		c.Reload = func(context.Context) (agentruntime.Config, error) { return reloaded, nil }
	})

	require.Contains(t, k.NewSession(agentruntime.SessionOptions{}).Prompt("hi").RequireCompleted(), "model=small")
	require.Contains(t, k.NewSession(agentruntime.SessionOptions{Profile: "big"}).Prompt("hi").RequireCompleted(), "model=large")
}

func TestWhatTheAgentSpendsAddsUpThroughAStopAndACrash(t *testing.T) {
	t.Parallel()
	k := New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	held := k.Agent.Hold(Prompt, Spend(100, 10, 0.25), Spend(100, 10, 0.25), Pause())
	k.Agent.Next(Prompt, WriteFile("new/a.txt", "text"), Spend(1000, 1, 1), Say("done"))
	s.Prompt("first")
	held.Reached()
	s.Stop()
	k.Crash()

	s.Prompt("second").RequireCompleted()

	info := s.Info()
	require.True(t, matches(&messages.Spend{Tokens: &messages.TokenCounts{Input: 1200, Output: 21}, Cost: 1.5, Currency: "USD"}, info.GetSpend()), "%v", info.GetSpend())
	require.False(t, info.GetSpend().GetIncomplete())
	text, err := os.ReadFile(filepath.Join(info.GetCwd(), "new", "a.txt"))
	require.NoError(t, err)
	require.Equal(t, "text", string(text))
}

func TestARequestTimesOutByTheKitsClock(t *testing.T) {
	t.Parallel()
	k := New(t)
	s := k.NewSession(agentruntime.SessionOptions{RequestTimeout: 7 * time.Minute})
	k.Agent.Next(Prompt, AskToRun("make"))
	run := s.Prompt("go")

	k.Clock.AdvanceTo(k.Clock.Now().Add(7 * time.Minute))

	require.Equal(t, "[reject_once]", run.RequireCompleted())
}

func TestAWaitForAQuotaOutlivesTheHost(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]time.Duration{"back in time": time.Hour, "back late": 24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			k := New(t)
			s := k.NewSession(agentruntime.SessionOptions{})
			back := k.Clock.Now().Add(5 * time.Hour)
			k.Agent.Next(Prompt, WriteFile("a.go", "package a"), HitLimit(back))
			k.Agent.Next(Prompt, Say("done"))
			run := s.Prompt("write it", agentruntime.CarryOn())
			until := s.Expect(&messages.RunWaiting{}).GetRunWaiting().GetUntil().AsTime()
			require.WithinRange(t, until, back, back.Add(10*time.Minute))

			k.CrashFor(down)
			if until.After(k.Clock.Now()) {
				k.Clock.AdvanceTo(until)
			}

			require.Equal(t, "done", run.RequireCompleted())
		})
	}
}

func TestTheStoreOffersOnlyWhatTheWrappedOneCanDo(t *testing.T) {
	t.Parallel()
	type keeper struct {
		store.Store
		store.Keeper
	}
	for name, c := range map[string]struct {
		wrap  func(*sqlite.Store) store.Store
		lacks [4]string
	}{
		"all":  {func(db *sqlite.Store) store.Store { return db }, [4]string{}},
		"keys": {func(db *sqlite.Store) store.Store { return keeper{db, db} }, [4]string{"Indexer", "Feeder", "Searcher", ""}},
		"none": {func(db *sqlite.Store) store.Store { return struct{ store.Store }{db} }, [4]string{"Indexer", "Feeder", "Searcher", "Keeper"}},
	} {
		t.Run(name, func(t *testing.T) {
			db, err := sqlite.Open(t.Context(), t.TempDir())
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, db.Close()) })
			k := New(t, func(config *agentruntime.Config) { config.Store = c.wrap(db) })
			s, ctx := k.NewSession(agentruntime.SessionOptions{}), k.Context()
			var fed error
			for _, fed = range k.Runtime.WatchSessions(ctx, &messages.WatchSessionsRequest{}) {
				break
			}
			_, searched := k.Runtime.Do(ctx, &messages.SearchRequest{Query: "word"})

			for i, err := range []error{s.Rename(ctx, "new"), fed, searched, s.Park(agentruntime.WithKey(ctx, "k"))} {
				if c.lacks[i] == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, c.lacks[i])
				}
			}
		})
	}
}

func TestAHoldThatIsNeverReachedLetsTheKitClose(t *testing.T) {
	t.Parallel()
	k := New(t)
	k.NewSession(agentruntime.SessionOptions{})

	// The clean-up requires that the runtime closes, which stores the end of its agent.
	k.Store.Hold(&messages.Event{})
}

func TestOneScriptedAgentDelegatesToAnotherThroughACrash(t *testing.T) {
	t.Parallel()
	helper := NewAgent(t)
	k := New(t, func(c *agentruntime.Config) {
		c.Agents["other"] = agentruntime.Agent{Provider: helper}
		c.Profiles["main"] = agentruntime.Profile{Agent: AgentName, Delegates: []string{"helper"}, CarryOn: true}
		c.Profiles["helper"] = agentruntime.Profile{Agent: "other"}
	})
	s := k.NewSession(agentruntime.SessionOptions{Profile: "main", Permissions: agentruntime.PolicyAllow})
	k.Agent.Next(PromptWith("there are 42"), Say("so 42"))
	k.Agent.Next(PromptWith("get help"), UseTool("delegate", map[string]any{"profile": "helper", "task": "count the files"}))
	helper.Hold(PromptWith("count the files"), Say("counting"), Pause())
	helper.Next(Prompt, Say("there are 42"))
	run := s.Prompt("get help")
	s.Child(1).Expect(&messages.AgentMessage{Text: "counting"})
	s.Expect(&messages.RunWaiting{})

	k.Crash()

	require.Contains(t, run.RequireCompleted(), "so 42")
	require.Len(t, k.Agent.Calls(Prompt), 2)
}
