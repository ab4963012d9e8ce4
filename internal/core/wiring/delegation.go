package wiring

import "github.com/agentruntime/agentruntime/internal/agent/tools"

var delegationTools = []string{"delegate", "child_status", "child_cancel"}

func (h *launcher) delegation([]string) []tools.Func { return nil }
