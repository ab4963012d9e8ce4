package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/workspace"
)

// examinePrograms checks git and bwrap. One that cannot be used is a failure only if a profile counts on it.
func examinePrograms(ctx context.Context, settings agentruntime.Config, found func(finding)) {
	examine := func(name string, check func(context.Context) (string, error), needs func(agentruntime.Workspace) bool) {
		version, err := check(ctx)
		if err == nil {
			found(finding{Check: name, Status: findingOK, Detail: "version " + version})
			return
		}
		for _, profile := range slices.Sorted(maps.Keys(settings.Profiles)) {
			if needs(settings.Profiles[profile].Workspace) {
				found(finding{Check: name, Status: findingFailed, Detail: fmt.Sprintf("%v\nthe profile %q needs it", err, profile)})
				return
			}
		}
		found(finding{Check: name, Status: findingMissing, Detail: err.Error()})
	}
	examine("git", workspace.Check, func(w agentruntime.Workspace) bool { return w.Worktree || w.Checkpoints })
	examine("bwrap", sandbox.Check, func(w agentruntime.Workspace) bool { return w.Sandbox })
}
