package agentruntime_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/verb"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func bringing(name string) *messages.CallerServers {
	return &messages.CallerServers{Servers: []*messages.CallerServer{{Name: name, Url: "http://localhost/" + name}}}
}

// recording is a provider that notes the first MCP server of each agent that it starts.
type recording struct {
	driver.Provider
	last atomic.Value
}

func (r *recording) wrap(c *agentruntime.Config) {
	r.Provider = c.Agents[testkit.AgentName].Provider
	c.Agents[testkit.AgentName] = agentruntime.Agent{Provider: r}
}

func (r *recording) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	r.last.Store(spec.MCPServers[0].Name)
	return r.Provider.Start(ctx, spec, host)
}

func TestWhatACallerBringsAppliesOnlyIfItsCommandIsAccepted(t *testing.T) {
	agent := &recording{}
	k := testkit.New(t, agent.wrap)
	s := liveSession(k)
	reset := func(server string) error {
		_, err := k.Runtime.Do(k.Context(), &messages.ResetRequest{Session: s.ID(), Restart: true, CallerServers: bringing(server)})
		return err
	}
	require.NoError(t, reset("accepted"))
	require.Equal(t, "accepted", agent.last.Load())

	turn := k.Agent.Hold(testkit.Prompt)
	run := s.Prompt("hello")
	turn.Reached()
	requireCode(t, reset("busy"), fault.Busy)
	turn.Release()
	run.RequireCompleted()
	k.Agent.Next(testkit.SetOf("mode"), testkit.Fail(fault.AgentError))
	requireCode(t, reset("failed"), fault.SettingRefused)
	require.Equal(t, "failed", agent.last.Load(), "a command's own agent gets what it brings")

	// It also outlives the session's actor.
	k.Clock.WaitTimer(k.Runtime.Limits().UnloadAfter)
	k.Clock.Advance(k.Runtime.Limits().UnloadAfter)
	s.Prompt("again").RequireCompleted()
	require.Equal(t, "accepted", agent.last.Load())
}

func TestWhatALaterCallerBringsWinsOverAnOperationThatBeganBefore(t *testing.T) {
	agent := &recording{}
	k := testkit.New(t, agent.wrap)
	s, opening, reset := liveSession(k), k.Agent.Hold(testkit.NewSession), make(chan error)
	go func() {
		_, err := k.Runtime.Do(k.Context(), &messages.ResetRequest{Session: s.ID(), CallerServers: bringing("earlier")})
		reset <- err
	}()
	opening.Reached()
	content := []*messages.Content{{Block: &messages.Content_Text{Text: "hello"}}}
	_, err := k.Runtime.Do(k.Context(), &messages.PromptRequest{Session: s.ID(), Content: content, CallerServers: bringing("later")})
	require.NoError(t, err)
	opening.Release()
	require.NoError(t, <-reset)
	s.Expect(&messages.RunEnded{})

	require.NoError(t, s.Restart(k.Context()))

	require.Equal(t, "later", agent.last.Load())
}

func TestEveryVerbForASessionIsServed(t *testing.T) {
	k, methods := testkit.New(t), verb.Methods()
	for i := range methods.Len() {
		kind, err := protoregistry.GlobalTypes.FindMessageByName(methods.Get(i).Input().FullName())
		require.NoError(t, err)
		request := kind.New()
		if place := verb.Of(request.Interface()).Place; place != verb.Owner && place != verb.Store {
			continue
		}
		if field := request.Descriptor().Fields().ByName("session"); field != nil {
			request.Set(field, protoreflect.ValueOfString(liveSession(k).ID()))
		}
		if _, err := k.Runtime.Do(k.Context(), request.Interface()); err != nil {
			require.NotContains(t, err.Error(), "is not a request")
			require.NotErrorIs(t, err, fault.Internal)
		}
	}
}
