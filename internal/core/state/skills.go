package state

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// SkillsDiff compares the baseline with the skills on disk, by name. It is nil if they are the same.
func (s *State) SkillsDiff(found []*messages.Skill) *messages.SkillsDiff {
	return diff(without(found, s.GetSkills()), without(s.GetSkills(), found))
}

// changeSkills moves the baseline, and adds the difference to each native session's note.
// Sending the index clears that note.
func (s *State) changeSkills(change *messages.SkillsDiff) {
	// A run's scan can cross a reload, so part of the change may be in the baseline already.
	change = proto.CloneOf(change)
	change = diff(without(change.GetAdded(), s.Skills), without(change.GetRemoved(), without(change.GetRemoved(), s.Skills)))
	s.Skills = sorted(append(without(s.Skills, change.GetRemoved()), change.GetAdded()...))
	for _, agent := range s.Agents {
		for _, native := range []*Native{agent.Native, agent.Original} {
			if native != nil {
				native.Note = merge(native.Note, change)
			}
		}
	}
}

// merge adds a later difference to an earlier one. A skill added and then removed is in neither list.
func merge(earlier, later *messages.SkillsDiff) *messages.SkillsDiff {
	return diff(
		append(without(earlier.GetAdded(), later.GetRemoved()), without(later.GetAdded(), earlier.GetRemoved())...),
		append(without(earlier.GetRemoved(), later.GetAdded()), without(later.GetRemoved(), earlier.GetAdded())...),
	)
}

func undo(change *messages.SkillsDiff) *messages.SkillsDiff {
	return &messages.SkillsDiff{Added: change.GetRemoved(), Removed: change.GetAdded()}
}

func diff(added, removed []*messages.Skill) *messages.SkillsDiff {
	if len(added)+len(removed) == 0 {
		return nil
	}
	return &messages.SkillsDiff{Added: sorted(added), Removed: sorted(removed)}
}

func without(skills, others []*messages.Skill) []*messages.Skill {
	names := make(map[string]bool, len(others))
	for _, other := range others {
		names[other.GetName()] = true
	}
	return slices.DeleteFunc(slices.Clone(skills), func(s *messages.Skill) bool { return names[s.GetName()] })
}

func sorted(skills []*messages.Skill) []*messages.Skill {
	slices.SortFunc(skills, func(a, b *messages.Skill) int { return strings.Compare(a.GetName(), b.GetName()) })
	return skills
}
