package settings

import (
	"slices"

	"github.com/agentruntime/agentruntime/messages"
)

// Take returns the snapshot to restore, given what the live agent offers, or nil if
// that is not known. An option that the agent no longer lists is left out.
func (s Snapshot) Take(live *messages.Catalog) Snapshot {
	if live == nil {
		return s
	}
	s = s.clone()
	s.adopt(live, Model, Mode)
	for _, id := range []string{Model, Mode} {
		// An agent that has drifted lists the options of another model, which say nothing about ours.
		if option := Find(live, id); option != nil && option.GetCurrent() != s.fields[id].value {
			return s
		}
	}
	s.dropUnlisted(live)
	return s
}

// WithoutLegacyMode leaves out a mode that came from the agent, if the agent now offers that setting as an option alone.
func (s Snapshot) WithoutLegacyMode(live *messages.Catalog) Snapshot {
	isTwin := func(o *messages.Option) bool { return s.Has(o.GetId()) && slices.Contains(o.GetValues(), s.Mode()) }
	if s.Has(Mode) && !s.ModeChosen() && live.GetMode() == nil && slices.ContainsFunc(live.GetOptions(), isTwin) {
		s = s.clone()
		s.drop(Mode)
	}
	return s
}

// Follow returns the snapshot after the agent changed its settings during a turn.
func (s Snapshot) Follow(before, after *messages.Catalog) Snapshot {
	s = s.clone()
	for _, id := range listed(after) {
		was, is := Find(before, id), Find(after, id).GetCurrent()
		if is == "" || is == s.fields[id].value || was != nil && was.GetCurrent() == is {
			continue
		}
		changed := field{value: is}
		if id == Mode {
			// Whoever chose a mode still does not want another agent's default.
			changed.origin = s.fields[id].origin
		}
		s.fields[id] = changed
	}
	s.dropUnlisted(after)
	return s
}

// InForce reports whether the agent reports every field as the snapshot has it.
func (s Snapshot) InForce(live *messages.Catalog) bool {
	for id := range s.fields {
		if !s.holds(live, id) {
			return false
		}
	}
	return true
}

// Settle returns the snapshot to store once it is in force. The first time, that
// takes whatever nobody chose from the agent.
func (s Snapshot) Settle(live *messages.Catalog) Snapshot {
	s = s.clone()
	s.adopt(live, Model, Mode)
	if !s.complete && live != nil {
		s.adopt(live, listed(live)...)
		s.complete = true
	}
	for id, f := range s.fields {
		if f.origin == fromUserForOldModel {
			s.fields[id] = field{f.value, fromUser}
		}
	}
	return s
}

// Find returns a field's entry in a catalog, or nil.
func Find(catalog *messages.Catalog, id string) *messages.Option {
	switch id {
	case Model:
		return catalog.GetModel()
	case Mode:
		return catalog.GetMode()
	}
	if at := slices.IndexFunc(catalog.GetOptions(), func(o *messages.Option) bool { return o.GetId() == id }); at >= 0 {
		return catalog.GetOptions()[at]
	}
	return nil
}

func listed(catalog *messages.Catalog) []string {
	ids := []string{Model, Mode}
	for _, option := range catalog.GetOptions() {
		ids = append(ids, option.GetId())
	}
	return ids
}

func (s Snapshot) holds(live *messages.Catalog, id string) bool {
	option := Find(live, id)
	return option != nil && option.GetCurrent() == s.fields[id].value
}

func (s *Snapshot) adopt(live *messages.Catalog, ids ...string) {
	for _, id := range ids {
		if current := Find(live, id).GetCurrent(); current != "" && !s.Has(id) {
			s.fields[id] = field{value: current}
		}
	}
}

func (s *Snapshot) dropUnlisted(live *messages.Catalog) {
	for id := range s.fields {
		if isOption(id) && Find(live, id) == nil {
			s.drop(id)
		}
	}
}
