package work

import (
	"cmp"

	"github.com/agentruntime/agentruntime/messages"
)

// Follow returns a request's call after the agent has said more of it. As in [Call.Latest] the later word wins,
// but it never makes the call a mere read, which a policy may allow unasked. Read the result through [Typed].
//
// Each field has the value that one word gave it, so the words that changed the fields last give the same call alone.
func Follow(asked, later *messages.ToolCall) *messages.ToolCall {
	said := shorten(Merge(nil, later))
	said.Output, said.OutputOmitted, said.OutputContinues = "", 0, false
	said.Status = cmp.Or(asked.GetStatus(), said.GetStatus())
	if said.GetKind() == "read" || said.GetKind() == "search" {
		said.Kind = cmp.Or(asked.GetKind(), said.GetKind())
	}
	call := overlay(asked, said)
	// With only the paths of its diffs, it would hide those of its JSON.
	call.Json, call.Paths = asked.GetJson(), either(said.GetPaths(), asked.GetPaths())
	return call
}
