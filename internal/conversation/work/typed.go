// Package work is the one view of what an agent does: its tool calls, plans, notices and messages.
//
// The log holds an update as the agent sent it. The typed fields are read from that on the way
// out, so that nothing is stored twice and old logs have them too. A field that is set already,
// as by a provider in Go, is kept. No function here changes its arguments.
package work

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	// longText is the size above which a text is not repeated whole beside the JSON that holds it.
	longText = 16 << 10
	// Changes larger than hugeDiffs are not repeated at all, since clients limit the size of an event.
	hugeDiffs = 512 << 10
)

// Events returns the events as a client gets them, with their typed fields.
// It copies those that gain any, and returns the same slice if none does.
func Events(events []*messages.Event) []*messages.Event {
	shared := true
	for i, event := range events {
		if typed := typedEvent(event); typed != event {
			if shared {
				events, shared = slices.Clone(events), false
			}
			events[i] = typed
		}
	}
	return events
}

func typedEvent(event *messages.Event) *messages.Event {
	switch p := event.GetPayload().(type) {
	case *messages.Event_FilesStored:
		// The changes are large, and of use only to a rebuild.
		event = envelope(event)
		event.Payload = &messages.Event_FilesStored{FilesStored: &messages.FilesStored{Checkpoint: p.FilesStored.GetCheckpoint()}}
	case *messages.Event_ToolCall:
		if call := brief(p.ToolCall); call != p.ToolCall {
			event = envelope(event)
			event.Payload = &messages.Event_ToolCall{ToolCall: call}
		}
	case *messages.Event_ToolCallUpdate:
		if call := brief(p.ToolCallUpdate); call != p.ToolCallUpdate {
			event = envelope(event)
			event.Payload = &messages.Event_ToolCallUpdate{ToolCallUpdate: call}
		}
	case *messages.Event_PermissionRequested:
		event = envelope(event)
		event.Payload = &messages.Event_PermissionRequested{PermissionRequested: typedRequest(p.PermissionRequested)}
	case *messages.Event_OtherUpdate:
		if update := Update(p.OtherUpdate); update != p.OtherUpdate {
			event = envelope(event)
			event.Payload = &messages.Event_OtherUpdate{OtherUpdate: update}
		}
	}
	return event
}

// envelope copies all of an event but its payload.
func envelope(e *messages.Event) *messages.Event {
	return &messages.Event{Seq: e.GetSeq(), Time: e.GetTime(), Run: e.GetRun(), Attempt: e.GetAttempt()}
}

// Session returns a session as a client gets it, with the typed fields of its open requests.
func Session(info *messages.SessionInfo) *messages.SessionInfo {
	if len(info.GetRequests()) == 0 {
		return info
	}
	info = proto.CloneOf(info)
	for i, request := range info.GetRequests() {
		info.Requests[i] = typedRequest(request)
	}
	return info
}

func typedRequest(request *messages.PermissionRequested) *messages.PermissionRequested {
	request = proto.CloneOf(request)
	request.ToolCall = brief(request.GetToolCall())
	return request
}

// Typed returns a call, or a change to one, with all its typed fields in full.
func Typed(call *messages.ToolCall) *messages.ToolCall {
	if !readable(call) {
		return call
	}
	return overlay(read(call), call)
}

// brief is Typed, less the long texts that the call's JSON holds too.
func brief(call *messages.ToolCall) *messages.ToolCall {
	if !readable(call) {
		return call
	}
	found := shorten(read(call))
	if len(found.GetInput()) > longText {
		found.Input = ""
	}
	if Size(&messages.ToolCall{Diffs: found.GetDiffs()}) > hugeDiffs {
		found.Paths, found.Diffs = withDiffs(found.GetPaths(), found.GetDiffs()), nil
	}
	return overlay(found, call)
}

// shorten cuts a call's output to its end, and its diffs to the part that changes.
func shorten(call *messages.ToolCall) *messages.ToolCall {
	if output := call.GetOutput(); len(output) > longText {
		call.Output = strings.Clone(Tail(output, longText))
		call.OutputOmitted += uint64(len(output) - len(call.GetOutput()))
	}
	call.Diffs = slices.Clone(call.GetDiffs())
	for i, diff := range call.GetDiffs() {
		if len(diff.GetOldText())+len(diff.GetNewText()) > longText {
			call.Diffs[i] = narrow(diff)
		}
	}
	return call
}

// Merge returns a call after a change, typed in full and with no JSON. Either may be nil.
func Merge(call, change *messages.ToolCall) *messages.ToolCall {
	call, change = Typed(call), Typed(change)
	merged := overlay(call, change)
	merged.Json = ""
	if change.GetOutputContinues() && call.GetOutput() != "" {
		merged.OutputContinues = call.GetOutputContinues()
		if change.GetOutputOmitted() == 0 {
			merged.Output, merged.OutputOmitted = call.GetOutput()+change.GetOutput(), call.GetOutputOmitted()
		} else {
			merged.OutputOmitted += call.GetOutputOmitted() + uint64(len(call.GetOutput()))
		}
	}
	return merged
}

// overlay returns a new call with the fields of over, and those of under where it has none.
func overlay(under, over *messages.ToolCall) *messages.ToolCall {
	output := under
	if over.GetOutput() != "" {
		output = over
	}
	call := &messages.ToolCall{
		Id: cmp.Or(over.GetId(), under.GetId()), Title: cmp.Or(over.GetTitle(), under.GetTitle()),
		Kind: cmp.Or(over.GetKind(), under.GetKind()), Status: cmp.Or(over.GetStatus(), under.GetStatus()),
		Json:    over.GetJson(),
		Command: cmp.Or(over.GetCommand(), under.GetCommand()), Directory: cmp.Or(over.GetDirectory(), under.GetDirectory()),
		Paths: either(over.GetPaths(), under.GetPaths()), Diffs: either(over.GetDiffs(), under.GetDiffs()),
		Output: output.GetOutput(), OutputOmitted: output.GetOutputOmitted(), OutputContinues: output.GetOutputContinues(),
		McpServer: cmp.Or(over.GetMcpServer(), under.GetMcpServer()), McpTool: cmp.Or(over.GetMcpTool(), under.GetMcpTool()),
		Reason: cmp.Or(over.GetReason(), under.GetReason()), Plan: cmp.Or(over.GetPlan(), under.GetPlan()),
		Input: cmp.Or(over.GetInput(), under.GetInput()), Steps: either(over.GetSteps(), under.GetSteps()),
		ExitCode: cmp.Or(over.GetExitCode(), under.GetExitCode()),
	}
	call.Paths = withDiffs(call.GetPaths(), call.GetDiffs())
	if call.GetCommand() != "" || call.GetPlan() != "" || len(call.GetDiffs()) > 0 {
		call.Input = ""
	}
	return call
}

func either[T any](first, second []T) []T {
	if len(first) > 0 {
		return first
	}
	return second
}

// withDiffs adds the files of the diffs, since a call's paths must name all that it changes.
func withDiffs(paths []string, diffs []*messages.Diff) []string {
	if len(diffs) == 0 {
		return paths
	}
	paths = slices.Clone(paths)
	for _, diff := range diffs {
		paths = append(paths, diff.GetPath())
	}
	return distinct(paths)
}

// distinct removes the empty and the repeated, in place.
func distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// Update returns an update with its plan or its notice, if it is of such a kind.
func Update(update *messages.OtherUpdate) *messages.OtherUpdate {
	kind, body := update.GetKind(), gjson.Parse(update.GetJson())
	switch {
	case kind == "plan" && update.GetPlan() == nil:
		return &messages.OtherUpdate{Kind: kind, Json: update.GetJson(), Plan: &messages.Plan{Steps: readSteps(body.Get("entries"))}}
	case kind == "notice" && update.GetNotice() == nil:
		text := joined(": ", first(body, "title", "message", "text"), first(body, "description"))
		notice := &messages.Notice{Severity: cmp.Or(first(body, "severity"), "info"), Text: text}
		return &messages.OtherUpdate{Kind: kind, Json: update.GetJson(), Notice: notice}
	}
	return update
}

// HoldsPlan reports whether an event replaces the agent's list of steps. It is cheap for one that does not.
func HoldsPlan(event *messages.Event) bool {
	call := cmp.Or(event.GetToolCall(), event.GetToolCallUpdate())
	if json := call.GetJson(); len(json) < 8*longText && strings.Contains(json, `"todos"`) {
		call = Typed(call)
	}
	return len(call.GetSteps()) > 0 || event.GetOtherUpdate().GetKind() == "plan"
}

// PlanIn returns the steps of an event that holds a plan.
func PlanIn(event *messages.Event) []*messages.PlanStep {
	return either(Update(event.GetOtherUpdate()).GetPlan().GetSteps(), Typed(cmp.Or(event.GetToolCall(), event.GetToolCallUpdate())).GetSteps())
}

func readSteps(list gjson.Result) (steps []*messages.PlanStep) {
	for _, entry := range list.Array() {
		if text := first(entry, "content"); text != "" {
			steps = append(steps, &messages.PlanStep{Text: text, Status: cmp.Or(first(entry, "status"), "pending")})
		}
	}
	return steps
}
