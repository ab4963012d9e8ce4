package agentruntime_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// lingering is an agent that goes on talking between the end of its turn and the return of Prompt.
type lingering struct {
	driver.Conn
	host driver.Host
	says []string
}

func (a lingering) Prompt(ctx context.Context, id string, content []*messages.Content) (driver.Turn, error) {
	turn, err := a.Conn.Prompt(ctx, id, content)
	a.host.Report(id, driver.Update{TurnOver: true})
	for _, text := range a.says {
		a.host.Report(id, driver.Update{Event: &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text}}}})
	}
	return turn, err
}

func TestReportsBeforePromptReturnsNeverWaitForItWhenCreditIsShort(t *testing.T) {
	agent, says := testkit.NewAgent(t), []string{"one", "two", "three"}
	provider := providerFunc(func(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
		conn, err := agent.Start(ctx, spec, host)
		return lingering{conn, host, says}, err
	})
	k := testkit.New(t, withLimits(agentruntime.Limits{OutputBytes: 1}), withAgent(testkit.AgentName, provider))
	s := k.NewSession(chosenOptions())

	s.Prompt("hello").RequireCompleted()

	var late []string
	for e, err := range s.Follow(k.Context(), 0) {
		require.NoError(t, err)
		if e.GetRun() == 0 && e.GetAgentMessage() != nil {
			if late = append(late, e.GetAgentMessage().GetText()); len(late) == len(says) {
				break
			}
		}
	}
	require.Equal(t, says, late)
}
