package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// The statuses of a finding. Only a failed one fails the command.
const (
	findingOK      = "ok"
	findingMissing = "missing"
	findingFailed  = "failed"
)

// finding is the result of one check. Its JSON is released.
type finding struct {
	// Check is "home", "config", "server", "agent", "git" or "bwrap".
	Check  string `json:"check"`
	Agent  string `json:"agent,omitempty"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	*support
}

func (a *app) doctorVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [AGENT...]",
		Short: "Check the set-up, and show what each agent supports",
		Long: `Check the home, the configuration and the server. Then start each agent that is installed or
configured, or those that are named, in a scratch folder, and show what it supports.
With no agent named, it also checks git, for worktrees and checkpoints, and bwrap, for the sandbox.

No agent is prompted, so this costs nothing, and a wrong key may show only at the first prompt.
It exits 1 if a check fails. A known agent that is neither installed nor configured is no failure,
and nor is a missing git or bwrap that no profile needs.
With --addr, it checks that server alone.`,
		Example: `  runtime doctor
  runtime doctor codex --json`,
	}
	cmd.RunE = a.atHome(func(ctx context.Context, names []string) error {
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		if a.api.Remote() && len(names) > 0 {
			return usageError("a remote server's agents cannot be checked from here; run doctor on its machine")
		}
		failed := 0
		err := a.examine(ctx, names, func(f finding) {
			if ctx.Err() != nil {
				return
			}
			if f.Status == findingFailed {
				failed++
			}
			a.printFinding(f)
		})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && failed > 0:
			return fmt.Errorf("%d of its checks did not pass", failed)
		}
		return err
	})
	return cmd
}

// examine goes on past a failure, as the agents can be checked without a home, and the known ones without a configuration.
func (a *app) examine(ctx context.Context, names []string, found func(finding)) error {
	check := func(name, detail string, err error) bool {
		if err != nil {
			message := strings.TrimPrefix(a.explain(ctx, name, err).message, name+" failed: ")
			found(finding{Check: name, Status: findingFailed, Detail: message})
		} else {
			found(finding{Check: name, Status: findingOK, Detail: detail})
		}
		return err == nil
	}
	if a.api.Remote() {
		detail, err := a.examineServer(ctx)
		check("server", detail, err)
		return nil
	}
	homeWorks := check("home", string(a.home), a.home.Prepare())
	settings, detail, err := a.examineConfig()
	// A server would not start, and would give the same cause again.
	if check("config", detail, cmp.Or(err, unknownFallbacks(settings))); err == nil && homeWorks {
		detail, err = a.examineServer(ctx)
		check("server", detail, err)
	}
	err = a.examineAgents(ctx, settings, names, found)
	if len(names) == 0 {
		examinePrograms(ctx, settings, found)
	}
	return err
}

func (a *app) examineConfig() (agentruntime.Config, string, error) {
	source, err := a.configSource(a.home.DemoSessions())
	if err != nil {
		return agentruntime.Config{}, "", err
	}
	file, err := source.Load()
	if !fileExists(source.Path) {
		return file.Runtime, "there is no " + source.Path + ", so the defaults apply", err
	}
	return file.Runtime, source.Path, err
}

// unknownFallbacks finds what would otherwise show only when a quota runs out.
func unknownFallbacks(config agentruntime.Config) (err error) {
	for _, name := range slices.Sorted(maps.Keys(config.Profiles)) {
		for _, fallback := range config.Profiles[name].Fallback {
			_, isProfile := config.Profiles[fallback]
			_, isAgent := config.Agents[fallback]
			if _, isKnown := acp.Known(fallback); !isProfile && !isAgent && !isKnown {
				err = errors.Join(err, fmt.Errorf("the profile %q falls back to %q, which is neither a profile nor an agent; add it, or it is passed over", name, fallback))
			}
		}
	}
	return err
}

// examineServer lists a session, as only that reads the store and needs the right version.
func (a *app) examineServer(ctx context.Context) (string, error) {
	if _, err := a.api.ListSessions(ctx, &messages.ListSessionsRequest{PageSize: 1}); err != nil {
		return "", err
	}
	server, err := a.api.GetServer(ctx, &messages.GetServerRequest{})
	return fmt.Sprintf("version %s, process %d", server.GetVersion(), server.GetPid()), err
}

func (a *app) printFinding(f finding) {
	defer func() { _ = a.Flush() }() // The next finding may be seconds away. A write error is reported at the end.
	if a.json {
		line, _ := json.Marshal(f) // It holds only strings and booleans.
		fmt.Fprintln(a.Out, string(line))
		return
	}
	lines := append(strings.Split(f.Detail, "\n"), f.lines()...)
	fmt.Fprintf(a.Out, "%-8s %-9s %s\n", f.Status, terminal.Line(cmp.Or(f.Agent, f.Check)), terminal.Line(lines[0]))
	for _, line := range lines[1:] {
		fmt.Fprintf(a.Out, "%18s %s\n", "", terminal.Line(line))
	}
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
