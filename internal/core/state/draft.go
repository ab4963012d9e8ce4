package state

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// draft copies all that the events may change, and shares the rest. Every commit makes one, and a state with
// hundreds of skills is large. The fields are named, as reflection is slow. A test fails if one is left out.
func (s *State) draft(events []*messages.Event) *State {
	next := &State{
		Version: s.Version, Seq: s.Seq, Established: s.Established, Forked: s.Forked, Agent: s.Agent, Permissions: s.Permissions,
		LastRun: s.LastRun, LastStatus: s.LastStatus, ChosenPermissions: s.ChosenPermissions, BackgroundWork: s.BackgroundWork,
		Transcript: s.Transcript.draft(),
		// These are replaced, and never changed.
		Created: s.Created, CreateTime: s.CreateTime, UpdateTime: s.UpdateTime, Skills: s.Skills, Rules: s.Rules, Spend: s.Spend,
		// These are copied below, if they may change.
		Fallbacks: s.Fallbacks, Agents: s.Agents, Execution: s.Execution, Run: s.Run, Queue: s.Queue, Requests: s.Requests,
		Questions: s.Questions, RequestSources: s.RequestSources, Files: s.Files, Rewinds: s.Rewinds, Children: s.Children,
		Task: s.Task, Home: s.Home, Meter: s.Meter,
	}
	if !s.ChangedBy(events) {
		return next
	}
	next.Fallbacks, next.Execution, next.Run, next.Queue = slices.Clone(s.Fallbacks), draftExecution(s.Execution), clone(s.Run), cloneAll(s.Queue)
	next.Requests, next.Questions, next.RequestSources = cloneAll(s.Requests), cloneAll(s.Questions), cloneAll(s.RequestSources)
	next.Files, next.Rewinds, next.Children = clone(s.Files), cloneAll(s.Rewinds), cloneAll(s.Children)
	next.Task, next.Home, next.Meter = clone(s.Task), clone(s.Home), s.Meter.draft()
	next.Agents = make(map[string]*Agent, len(s.Agents))
	for name, agent := range s.Agents {
		next.Agents[name] = agent.draft()
	}
	return next
}

// draft shares the prompts. They are only appended to, and the clip makes that a copy.
func (t *Transcript) draft() *Transcript {
	if t == nil {
		return nil
	}
	return &Transcript{
		ResetSeq: t.ResetSeq, First: t.First, Prompts: slices.Clip(t.Prompts), Items: t.Items, InReply: t.InReply, LastReply: t.LastReply,
		ReplyBefore: t.ReplyBefore, LastPlan: t.LastPlan, ApprovedPlan: t.ApprovedPlan, Title: t.Title, Latest: t.Latest,
	}
}

// draft shares the snapshot and the reporting, which are never changed.
func (a *Agent) draft() *Agent {
	return &Agent{
		Profile: a.Profile, Snapshot: a.Snapshot, Native: a.Native.draft(), Retired: slices.Clone(a.Retired), Commands: slices.Clone(a.Commands),
		Window: a.Window, Limited: a.Limited, Original: a.Original.draft(), CommandsSum: a.CommandsSum, LimitEnds: clone(a.LimitEnds),
		Reporting: a.Reporting, FinishedTurn: a.FinishedTurn, GaveTokens: a.GaveTokens, GaveCost: a.GaveCost, Currency: a.Currency,
	}
}

// draft shares each turn and each mark, which are never changed.
func (n *Native) draft() *Native {
	if n == nil {
		return nil
	}
	return &Native{
		Id: n.Id, Prompted: n.Prompted, Accepted: n.Accepted, Owed: n.Owed, Uncertain: n.Uncertain, Exhausted: n.Exhausted,
		Usage: clone(n.Usage), Turns: slices.Clone(n.Turns), Indexed: n.Indexed, Note: clone(n.Note), Foreign: n.Foreign,
		Trouble: clone(n.Trouble), TroubleRun: n.TroubleRun, ClearedOf: slices.Clone(n.ClearedOf),
		InstructionsSum: n.InstructionsSum, InstructionsSeq: n.InstructionsSeq, Meter: n.Meter.draft(),
	}
}

func (m *Meter) draft() *Meter {
	if m == nil {
		return nil
	}
	return &Meter{Cost: m.Cost, Currency: m.Currency, Tokens: m.Tokens, InDoubt: m.InDoubt, Before: m.Before, RestartLikely: m.RestartLikely}
}

func draftExecution(e *messages.Execution) *messages.Execution {
	if e == nil {
		return nil
	}
	return &messages.Execution{Number: e.Number, Status: e.Status, Cause: clone(e.Cause)}
}

// pointer is a message that can be told from nil without reflection. Most of a state's are nil.
type pointer interface {
	comparable
	proto.Message
}

func clone[M pointer](message M) (copied M) {
	if message != copied {
		copied = proto.CloneOf(message)
	}
	return copied
}

func cloneAll[M pointer](list []M) []M {
	list = slices.Clone(list)
	for i, message := range list {
		list[i] = clone(message)
	}
	return list
}

// ChangedBy reports whether the events do more than lengthen the log and the transcript.
func (s *State) ChangedBy(events []*messages.Event) bool {
	return slices.ContainsFunc(events, event.ChangesState) || slices.ContainsFunc(events, s.GetTranscript().retitles) ||
		len(s.GetRequests()) > 0 && slices.ContainsFunc(events, s.AddsToRequest)
}
