package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
)

// board stores nothing itself. A task is a session: its text is in the instructions, and its stage is a label.
type board struct {
	repo, worker, reviewer string
	budget                 uint64
	out                    *log.Logger
}

func (b *board) configure(config *agentruntime.Config) {
	tool := agentruntime.NewTool("report_progress", "Show on the board what you are doing now.", reportProgress)
	tool.Trusted = true
	config.Tools, config.BeforeRun, config.TenantLabel = []agentruntime.Tool{tool}, b.charge, "tenant"
}

type progress struct {
	Note string `json:"note" jsonschema:"A few words."`
}

func reportProgress(ctx context.Context, call agentruntime.Call, in progress) (string, error) {
	s, err := call.Runtime.Session(ctx, call.Session.GetId())
	if err != nil {
		return "", err
	}
	return "shown", s.Set(ctx, agentruntime.Change{Labels: map[string]string{"note": in.Note}})
}

// charge lets a run use what its tenant has left. Runs that overlap may each use that much.
func (b *board) charge(ctx context.Context, call agentruntime.Call, _ *messages.UserMessage) error {
	tenant, spent := call.Session.GetLabels()["tenant"], uint64(0)
	for info, err := range call.Runtime.List(ctx, map[string]string{"tenant": tenant}) {
		if err != nil {
			return err
		}
		spent += tokens(info)
	}
	if spent >= b.budget {
		return fmt.Errorf("%s has spent its budget of %d tokens", tenant, b.budget)
	}
	s, err := call.Runtime.Session(ctx, call.Session.GetId())
	if err != nil {
		return err
	}
	return s.Set(ctx, agentruntime.Change{BudgetTokens: new(tokens(call.Session) + b.budget - spent)})
}

func tokens(info *messages.SessionInfo) uint64 {
	t := info.GetSpend().GetTokens()
	return t.GetInput() + t.GetOutput() + t.GetCacheRead() + t.GetCacheWrite()
}

func (b *board) command(ctx context.Context, rt *agentruntime.Runtime, line string) error {
	switch words := strings.Fields(line); {
	case len(words) > 3 && words[0] == "add":
		_, err := rt.NewSession(agentruntime.WithKey(ctx, "add/"+words[1]), agentruntime.SessionOptions{
			Name: words[1], Agent: b.worker, Cwd: b.repo, Workspace: agentruntime.Workspace{Worktree: true},
			Labels:       map[string]string{"kind": "task", "tenant": words[2], "stage": "new"},
			Instructions: "The task: " + strings.Join(words[3:], " "), Permissions: agentruntime.PolicyDeny,
		})
		return err
	case len(words) == 2 && words[0] == "approve":
		s, err := rt.Session(ctx, words[1])
		if err != nil {
			return err
		}
		if stage := s.Labels()["stage"]; stage != "planned" {
			return fmt.Errorf("%s is %s, and has no plan that waits for approval", s.Name(), stage)
		}
		return s.Set(agentruntime.WithKey(ctx, "approve"), agentruntime.Change{
			Labels: map[string]string{"stage": "approved"}, Permissions: agentruntime.PolicyAllow,
		})
	}
	return errors.New(`say "add NAME TENANT TEXT" or "approve NAME"`)
}

// follow prints the feed, and starts a task's next steps whenever it is seen at another stage.
// The feed begins with every task as it is, so this is also all that a restart needs.
func (b *board) follow(ctx context.Context, rt *agentruntime.Runtime) error {
	var steps sync.WaitGroup
	defer steps.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	stages := map[string]string{}
	for response, err := range rt.WatchSessions(ctx, &messages.WatchSessionsRequest{Labels: map[string]string{"kind": "task"}}) {
		if err != nil && ctx.Err() == nil {
			return err
		}
		for _, change := range response.GetChanges() {
			task := change.GetSession()
			id, labels := task.GetId(), task.GetLabels()
			b.out.Printf("%s %s %s tokens=%d note=%q", task.GetName(), labels["stage"], task.GetState(), tokens(task), labels["note"])
			if stages[id] != labels["stage"] {
				stages[id] = labels["stage"]
				steps.Go(func() {
					if err := b.advance(working, rt, id, labels["stage"]); err != nil && working.Err() == nil {
						b.out.Printf("%s: %q", task.GetName(), err)
					}
				})
			}
		}
	}
	return nil
}
