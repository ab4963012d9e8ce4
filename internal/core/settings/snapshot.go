// Package settings decides what a session's settings are, and how to put them
// in force on a native session. It does no I/O.
package settings

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/messages"
)

// The two fields that are not options.
const (
	Model = "model"
	Mode  = "mode"
)

// origin is who gave a field its value.
type origin int

const (
	fromAgent origin = iota
	fromUser
	// The user chose it, and then set a model that may not have it.
	fromUserForOldModel
)

type field struct {
	value  string
	origin origin
}

// Snapshot is an immutable set of settings. The zero value has none.
type Snapshot struct {
	fields   map[string]field
	complete bool
	// dropped holds the options left out since the snapshot was stored.
	dropped map[string]string
}

// Of reads a stored snapshot.
func Of(stored *messages.Snapshot) Snapshot {
	s := Snapshot{fields: map[string]field{}, complete: stored.GetComplete()}
	for id, value := range each(stored.GetConfig()) {
		f := field{value: value}
		if slices.Contains(stored.GetProvisional(), id) {
			f.origin = fromUserForOldModel
		} else if slices.Contains(stored.GetChosen(), id) {
			f.origin = fromUser
		}
		s.fields[id] = f
	}
	return s
}

// Proto returns the snapshot as it is stored.
func (s Snapshot) Proto() *messages.Snapshot {
	stored := &messages.Snapshot{Config: unflatten(s.values()), Complete: s.complete}
	for _, id := range slices.Sorted(maps.Keys(s.fields)) {
		if s.fields[id].origin != fromAgent {
			stored.Chosen = append(stored.Chosen, id)
		}
		if s.fields[id].origin == fromUserForOldModel {
			stored.Provisional = append(stored.Provisional, id)
		}
	}
	return stored
}

// Since returns the event that turns a stored snapshot into this one, or nil if they are the same.
func (s Snapshot) Since(stored *messages.Snapshot) *messages.SettingsChanged {
	if old := Of(stored); stored != nil && maps.Equal(old.fields, s.fields) && old.complete == s.complete && len(s.dropped) == 0 {
		return nil
	}
	return &messages.SettingsChanged{Snapshot: s.Proto(), Dropped: maps.Clone(s.dropped)}
}

// Has reports whether the snapshot holds a field.
func (s Snapshot) Has(id string) bool {
	_, ok := s.fields[id]
	return ok
}

// Empty reports whether there is nothing to restore.
func (s Snapshot) Empty() bool { return len(s.fields) == 0 }

// ModeChosen reports whether the user or a profile chose the permission mode.
func (s Snapshot) ModeChosen() bool { return s.fields[Mode].origin != fromAgent }

// Mode returns the permission mode, or "".
func (s Snapshot) Mode() string { return s.fields[Mode].value }

// WithMode returns the snapshot with a mode that nobody has chosen.
func (s Snapshot) WithMode(mode string) Snapshot {
	s = s.clone()
	s.fields[Mode] = field{value: mode}
	return s
}

// Choose returns the snapshot with the user's choices on top, and without the fields to unset.
func (s Snapshot) Choose(config *messages.Settings, unset ...string) Snapshot {
	s = s.clone()
	chosen := flatten(config)
	if model, ok := chosen[Model]; ok && model != s.fields[Model].value {
		for id, f := range s.fields {
			if isOption(id) && f.origin == fromUser {
				s.fields[id] = field{f.value, fromUserForOldModel}
			}
		}
	}
	for _, id := range unset {
		delete(s.fields, id)
	}
	for id, value := range chosen {
		s.fields[id] = field{value, fromUser}
		delete(s.dropped, id)
	}
	return s
}

// Merge returns the settings of a profile with explicit ones on top.
func Merge(profile, explicit *messages.Settings) *messages.Settings {
	values := flatten(profile)
	maps.Copy(values, flatten(explicit))
	return unflatten(values)
}

// Fields returns the fields that are set, in the order in which they are restored.
func Fields(config *messages.Settings) []string { return inOrder(flatten(config)) }

func (s Snapshot) clone() Snapshot {
	next := Snapshot{fields: make(map[string]field, len(s.fields)), complete: s.complete, dropped: maps.Clone(s.dropped)}
	maps.Copy(next.fields, s.fields)
	return next
}

// drop may be called only on a fresh clone.
func (s *Snapshot) drop(id string) {
	if s.dropped == nil {
		s.dropped = map[string]string{}
	}
	s.dropped[id] = s.fields[id].value
	delete(s.fields, id)
}

func (s Snapshot) values() map[string]string {
	values := make(map[string]string, len(s.fields))
	for id, f := range s.fields {
		values[id] = f.value
	}
	return values
}

func isOption(id string) bool { return id != Model && id != Mode }

func inOrder[V any](fields map[string]V) []string {
	var ids []string
	for _, id := range []string{Model, Mode} {
		if _, ok := fields[id]; ok {
			ids = append(ids, id)
		}
	}
	return append(ids, slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(id string) bool { return !isOption(id) })...)
}

// each gives every field once, so that an option named "model" is the model.
func each(config *messages.Settings) iter.Seq2[string, string] {
	return func(yield func(id, value string) bool) {
		options := config.GetOptions()
		for id, value := range options {
			if isOption(id) && !yield(id, value) {
				return
			}
		}
		for _, f := range [...]struct{ id, value string }{{Model, config.GetModel()}, {Mode, config.GetMode()}} {
			if value := cmp.Or(f.value, options[f.id]); value != "" && !yield(f.id, value) {
				return
			}
		}
	}
}

func flatten(config *messages.Settings) map[string]string { return maps.Collect(each(config)) }

func unflatten(values map[string]string) *messages.Settings {
	config := &messages.Settings{Model: values[Model], Mode: values[Mode], Options: values}
	delete(values, Model)
	delete(values, Mode)
	return config
}
