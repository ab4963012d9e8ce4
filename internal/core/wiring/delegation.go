package wiring

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	delegateTool = "delegate"
	statusTool   = "child_status"
	cancelTool   = "child_cancel"

	// comesLater keeps a model from polling, which would hold up the very message that it waits for.
	comesLater = "The child's final message, or its failure, comes to you as a later message, after you have ended your turn. " +
		"So do not wait or poll for it: finish what you can do meanwhile, and end your turn."
	// shownChildren keeps the list below the sizes at which agents cut a tool's output.
	shownChildren = 100
)

var delegationTools = []string{delegateTool, statusTool, cancelTool}

// delegation returns the tools for a session with these delegates. They are
// trusted, since the profile asks for them and a child may do no more than its parent.
func (h *launcher) delegation(profiles []string) []tools.Func {
	if len(profiles) == 0 {
		return nil
	}
	profile := &jsonschema.Schema{Type: "string", Description: "The profile that does the task."}
	for _, name := range profiles {
		profile.Enum = append(profile.Enum, name)
	}
	return []tools.Func{
		h.ownTool(delegateTool, h.delegate, "Hand a task to another agent, a child, on one of these profiles: "+strings.Join(profiles, ", ")+
			". The call returns at once. "+comesLater, map[string]*jsonschema.Schema{
			"profile": profile,
			"task": {
				Type: "string", MinLength: new(1),
				Description: "All that the child is told. It sees nothing of this conversation, so say what to do, where, and what to report.",
			},
		}),
		h.ownTool(statusTool, h.childStatus, "Look at the children that you have delegated to: what each is doing, and what it has spent. "+comesLater, nil),
		h.ownTool(cancelTool, h.cancelChild, "Stop a child that is at work. What it has changed stays.", map[string]*jsonschema.Schema{
			"child": {Type: "string", MinLength: new(1), Description: "The child's name or id."},
		}),
	}
}

// ownTool makes a tool all of whose arguments are required.
func (h *launcher) ownTool(name string, call func(ctx context.Context, session, arguments string) (string, error),
	description string, arguments map[string]*jsonschema.Schema,
) tools.Func {
	if arguments == nil {
		// Some models' APIs refuse an object with no "properties".
		arguments = map[string]*jsonschema.Schema{}
	}
	// A schema of strings always encodes.
	schema, _ := json.Marshal(&jsonschema.Schema{Type: "object", Properties: arguments, Required: slices.Sorted(maps.Keys(arguments))})
	return tools.Func{
		Spec: tools.Spec{Name: name, Description: description, Schema: string(schema), Trusted: true, Timeout: h.limits.StartTimeout},
		Call: func(ctx context.Context, session, arguments string) (string, error) {
			return h.hosted(ctx, "tool "+name, func() (string, error) { return call(ctx, session, arguments) })
		},
	}
}

func (h *launcher) delegate(ctx context.Context, session, arguments string) (string, error) {
	child, err := h.engine.Delegate(ctx, session, gjson.Get(arguments, "profile").Str, gjson.Get(arguments, "task").Str)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("The child %q has the task. %s", child.GetName(), comesLater), nil
}

type childStatus struct {
	Name    string  `json:"name"`
	Profile string  `json:"profile"`
	State   string  `json:"state"`
	Tokens  uint64  `json:"tokens"`
	Cost    float64 `json:"cost,omitempty"`
}

func (h *launcher) childStatus(ctx context.Context, session, _ string) (string, error) {
	children, err := h.engine.Children(ctx, session)
	if err != nil {
		return "", err
	}
	shown := []childStatus{}
	for i, child := range children {
		if !child.GetWorking() && i < len(children)-shownChildren {
			continue
		}
		used := child.GetSpend().GetTokens()
		tokens := used.GetInput() + used.GetOutput() + used.GetCacheRead() + used.GetCacheWrite()
		status := childStatus{Name: child.GetName(), Profile: child.GetProfile(), State: "ended", Tokens: tokens, Cost: child.GetSpend().GetCost()}
		if child.GetWorking() {
			status.State = "at work"
			// The child may be on another node, or not be stored yet.
			if info, err := h.store.Find(ctx, child.GetId()); err == nil {
				status.State = cmp.Or(heldUp[state.Of(info)], status.State)
			}
		}
		shown = append(shown, status)
	}
	text, err := json.Marshal(shown)
	return string(text), err
}

var heldUp = map[messages.SessionState]string{
	messages.SessionState_SESSION_STATE_ASKING:  "waiting for the user's answer",
	messages.SessionState_SESSION_STATE_WAITING: "waiting for room, a quota or its own children",
}

func (h *launcher) cancelChild(ctx context.Context, session, arguments string) (string, error) {
	if err := h.engine.CancelChild(ctx, session, gjson.Get(arguments, "child").Str); err != nil {
		return "", err
	}
	return "The child has been told to stop.", nil
}
