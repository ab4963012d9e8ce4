package session

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// mostLabels bounds what one set after another can add.
const mostLabels = 256

// hostChanges returns the payloads that store the parts of a set which need nothing of the agent, but for the policy and the rules.
func hostChanges(now *state.State, request *messages.SetRequest) (changes []proto.Message, failure *messages.Failure) {
	created := now.GetCreated()
	if request.Instructions != nil && request.GetInstructions() != created.GetInstructions() {
		changes = append(changes, &messages.InstructionsChanged{Instructions: request.GetInstructions()})
	}
	if timeout := request.GetRequestTimeout(); timeout != nil && timeout.AsDuration() != created.GetRequestTimeout().AsDuration() {
		if timeout.AsDuration() == 0 {
			timeout = nil
		}
		changes = append(changes, &messages.RequestTimeoutChanged{Timeout: timeout})
	}

	labels := map[string]string{}
	maps.Copy(labels, created.GetLabels())
	for _, key := range request.GetRemoveLabels() {
		delete(labels, key)
	}
	if maps.Copy(labels, request.GetLabels()); len(labels) > max(mostLabels, len(created.GetLabels())) {
		return nil, fault.New(fault.Limit, "a session may have at most %d labels; remove some", mostLabels)
	}
	if !maps.Equal(labels, created.GetLabels()) {
		changes = append(changes, &messages.LabelsChanged{Labels: labels})
	}

	if change := request.GetBudget(); change != nil {
		changed := &messages.BudgetChanged{Budget: changedBudget(created.GetBudget(), change)}
		if !proto.Equal(changed.GetBudget(), created.GetBudget()) {
			changes = append(append(changes, changed), budgetWarning(now, event.List(changed))...)
		}
	}
	return changes, nil
}

// changedBudget returns nil if no bound is left.
func changedBudget(old, change *messages.Budget) *messages.Budget {
	budget := cmp.Or(proto.CloneOf(old), &messages.Budget{})
	if proto.Merge(budget, change); budget.GetTokens() == 0 {
		budget.Tokens = nil
	}
	if budget.GetCost() == 0 {
		budget.Cost = nil
	}
	if proto.Size(budget) == 0 {
		return nil
	}
	return budget
}

// budgetWarning returns a notice if, after some events, the agent's reports cannot enforce the session's budget.
func budgetWarning(now *state.State, events []*messages.Event) []proto.Message {
	if now.GetCreated().GetBudget() == nil && !slices.ContainsFunc(events, func(e *messages.Event) bool { return e.GetBudgetChanged() != nil }) {
		return nil
	}
	if why := now.With(events...).Unenforceable(); why != "" {
		return []proto.Message{event.Notice("warning", "%s", why)}
	}
	return nil
}

func rename(now *state.State, call *mail.Call, name string) effects {
	if name == now.GetCreated().GetName() {
		return effects{describe{call}}
	}
	return effects{commit{event.List(&messages.SessionRenamed{Name: name})}, describe{call}}
}
