package state

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// Child returns the child with this id, or nil.
func (s *State) Child(id string) *Child {
	if at := slices.IndexFunc(s.GetChildren(), func(c *Child) bool { return c.GetInfo().GetId() == id }); at >= 0 {
		return s.Children[at]
	}
	return nil
}

// Working returns the children whose tasks have not ended.
func (s *State) Working() (working []*Child) {
	for _, child := range s.GetChildren() {
		if child.GetInfo().GetWorking() {
			working = append(working, child)
		}
	}
	return working
}

// Owes reports whether a child works for the run in progress.
func (s *State) Owes(child *Child) bool { return child.GetInfo().GetRun() == s.GetRun().GetId() }

func (s *State) startChild(run uint64, started *messages.ChildStarted) {
	created := started.GetSession()
	s.Children = append(s.Children, &Child{
		Info:   &messages.Child{Id: created.GetId(), Name: created.GetName(), Profile: created.GetProfile(), Run: run, Working: true},
		Intent: proto.CloneOf(started),
	})
}

func (s *State) progressChild(progressed *messages.ChildProgressed) {
	if child := s.Child(progressed.GetId()); progressed.GetCancelled() {
		child.Cancelled = true
	} else {
		s.hearFrom(child, progressed.GetSpend())
	}
}

func (s *State) endChild(seq uint64, ended *messages.ChildEnded) {
	child := s.Child(ended.GetId())
	s.hearFrom(child, ended.GetSpend())
	if child.Info.Working = false; s.Owes(child) {
		child.Unreported = seq
	}
}

// hearFrom adds what a child has spent since its last report.
func (s *State) hearFrom(child *Child, spend *messages.Spend) {
	if child.Intent = nil; spend == nil {
		return
	}
	before := child.GetInfo().GetSpend()
	now, then := spend.GetTokens(), before.GetTokens()
	gain := func(now, then uint64) uint64 { return max(now, then) - then }
	run := s.Run
	if !s.Owes(child) {
		// Its run has ended, and the next must not be charged for it.
		s.Run = nil
	}
	s.addSpend(&messages.Spend{
		Cost: max(0, spend.GetCost()-before.GetCost()), Currency: spend.GetCurrency(), Incomplete: spend.GetIncomplete(),
		Tokens: &messages.TokenCounts{
			Input: gain(now.GetInput(), then.GetInput()), Output: gain(now.GetOutput(), then.GetOutput()), Reasoning: gain(now.GetReasoning(), then.GetReasoning()),
			CacheRead: gain(now.GetCacheRead(), then.GetCacheRead()), CacheWrite: gain(now.GetCacheWrite(), then.GetCacheWrite()),
		},
	})
	s.Run, child.Info.Spend = run, proto.CloneOf(spend)
}

// leaveFamily is for a fork or an import, whose source keeps its parent and its children.
func (s *State) leaveFamily() {
	s.Children, s.Task, s.Home, s.LastStatus = nil, nil, nil, 0
	s.amend(func(c *messages.SessionCreated) { c.Parent = nil })
}
