package main

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime"
)

// advance takes a task from one stage to the next. Every call that changes something has a key, so after
// a crash it simply runs again from the top: what was done already returns at once, with the same result.
func (b *board) advance(ctx context.Context, rt *agentruntime.Runtime, id, stage string) error {
	task, err := rt.Session(ctx, id)
	if err != nil {
		return err
	}
	var next string
	switch stage {
	case "new":
		next = "planned"
		_, err = plan(ctx, task)
	case "planned":
		text, err := plan(ctx, task)
		if err == nil {
			b.out.Printf("%s waits for approval of: %q", task.Name(), text)
		}
		return err
	case "approved":
		next, err = b.build(ctx, rt, task)
	default:
		return nil
	}
	if ctx.Err() != nil || errors.Is(err, agentruntime.ErrClosed) {
		return err // The next start goes on from this stage.
	} else if err != nil {
		next = "failed"
	}
	return errors.Join(err, task.Set(agentruntime.WithKey(ctx, "leave/"+stage), agentruntime.Change{Labels: map[string]string{"stage": next}}))
}

func plan(ctx context.Context, task *agentruntime.Session) (string, error) {
	_, result, err := ask(ctx, task, "plan", agentruntime.Text("Write a plan for the task. Change nothing yet."))
	return result.Final, err
}

type verdict struct {
	Accept bool   `json:"accept"`
	Reason string `json:"reason"`
}

// build does the work and has it reviewed. It returns the task's last stage.
func (b *board) build(ctx context.Context, rt *agentruntime.Runtime, task *agentruntime.Session) (string, error) {
	approved, err := plan(ctx, task)
	if err != nil {
		return "", err
	}
	// The work starts with a clean context, and only the instructions and the plan.
	if err := task.Reset(agentruntime.WithKey(ctx, "reset")); err != nil {
		return "", err
	}
	work, _, err := ask(ctx, task, "work", agentruntime.Text("Carry out this plan, and report your progress:\n\n"+approved))
	if err != nil {
		return "", err
	}
	patch, err := task.Diff(ctx, work.ID())
	if err != nil {
		return "", err
	}
	info, err := task.Info(ctx)
	if err != nil {
		return "", err
	}
	reviewer, err := rt.NewSession(agentruntime.WithKey(ctx, "review/"+task.ID()), agentruntime.SessionOptions{
		Name: task.Name() + "/review", Agent: b.reviewer, Cwd: info.GetCwd(), Permissions: agentruntime.PolicyDeny,
		Labels: map[string]string{"tenant": info.GetLabels()["tenant"]}, Instructions: info.GetInstructions(),
	})
	if err != nil {
		return "", err
	}
	_, result, err := ask(ctx, reviewer, "review", agentruntime.Text("Review this patch for the task:\n\n"+string(patch)), agentruntime.SchemaFor[verdict]())
	if err != nil {
		return "", err
	}
	var v verdict
	if err := result.Decode(&v); err != nil {
		return "", err
	}
	b.out.Printf("%s was reviewed in %s: %q", task.Name(), info.GetCwd(), v.Reason)
	if v.Accept {
		return "accepted", nil
	}
	return "rejected", nil
}

// ask is one step. The key makes a repeat find the same run, and CarryOn makes that run outlive a crash.
func ask(ctx context.Context, s *agentruntime.Session, key string, inputs ...agentruntime.Input) (*agentruntime.Run, agentruntime.Result, error) {
	run, err := s.Prompt(ctx, append(inputs, agentruntime.Key(key), agentruntime.CarryOn())...)
	if err != nil {
		return nil, agentruntime.Result{}, err
	}
	result, err := run.Wait(ctx)
	return run, result, err
}
