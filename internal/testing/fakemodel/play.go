package fakemodel

import (
	"fmt"
	"slices"
	"strings"
)

// The replies in this file are the steps of a coding task. Each becomes the calls
// that do it on whichever agent sent the turn, so one script plays on all of them.

// Step is one line of a plan.
type Step struct {
	Text string
	// Status is "pending", "in_progress" or "completed".
	Status string
}

// Read reads a file. Paths here are absolute, as most agents demand.
func Read(path string) Reply {
	return Reply{action: func(k *toolkit) []Reply { return []Reply{k.read(path)} }}
}

// Plan sets the agent's list of steps. Claude Code adds them to those before, so play one plan in a native session.
func Plan(steps ...Step) Reply {
	return Reply{action: func(k *toolkit) []Reply {
		if k.plan == nil {
			return nil
		}
		return k.plan(steps)
	}}
}

// Edit replaces one whole line of a file. Some agents refuse unless the file has been read.
func Edit(path, oldLine, newLine string) Reply {
	return Reply{action: func(k *toolkit) []Reply { return []Reply{k.edit(path, oldLine, newLine)} }}
}

// Run runs a shell command, in a way for which the agent asks permission if its mode asks at all.
func Run(command string) Reply {
	return Reply{action: func(k *toolkit) []Reply { return []Reply{k.run(command)} }}
}

// Ask puts a question to the user, with at least two choices.
func Ask(question string, choices ...string) Reply {
	return Reply{action: func(k *toolkit) []Reply {
		if k.ask == nil {
			return nil
		}
		return []Reply{k.ask(question, choices)}
	}}
}

// Background starts a shell command, and goes on without waiting for its end.
func Background(command string) Reply {
	return Reply{action: func(k *toolkit) []Reply {
		if k.background == nil {
			return nil
		}
		return []Reply{k.background(command)}
	}}
}

// PlaysOn reports whether the agent of that name has a tool for the step. If it has none, the reply is a text that says so.
func (r Reply) PlaysOn(agent string) bool {
	i := slices.IndexFunc(toolkits, func(k *toolkit) bool { return k.agent == agent })
	return r.action == nil || i >= 0 && len(r.action(toolkits[i])) > 0
}

// calls turns a step into the calls of the agent that sent the turn.
func (r Reply) calls(req *Request) []Reply {
	i := slices.IndexFunc(toolkits, func(k *toolkit) bool { return strings.Contains(req.System, k.introduction) })
	if i < 0 {
		return []Reply{Say("The system prompt is of no agent whose tools I know.")}
	}
	if calls := r.action(toolkits[i]); len(calls) > 0 {
		return calls
	}
	return []Reply{Say(fmt.Sprintf("There is no tool for this step on %s.", toolkits[i].agent))}
}
