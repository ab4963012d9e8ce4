// Package approver is a small piece of a host, here to be tested: see approver_test.go.
package approver

import (
	"context"
	"slices"

	"github.com/agentruntime/agentruntime"
)

// Ask runs a prompt to its end. Of the tool calls that the agent asks about, it allows those with one of the titles.
func Ask(ctx context.Context, s *agentruntime.Session, text string, titles ...string) (agentruntime.Result, error) {
	run, err := s.Prompt(ctx, agentruntime.Text(text))
	if err != nil {
		return agentruntime.Result{}, err
	}
	for event, err := range run.Events(ctx) {
		if request := event.GetPermissionRequested(); request != nil && !request.GetAutomatic() {
			err = s.Permit(ctx, request.GetId(), slices.Contains(titles, request.GetToolCall().GetTitle()))
		}
		if err != nil {
			return agentruntime.Result{}, err
		}
	}
	return run.Wait(ctx)
}
