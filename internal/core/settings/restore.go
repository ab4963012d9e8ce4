package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Restore walks a snapshot onto a native session: the model, the mode, then the options by id.
type Restore struct {
	agent    string
	snapshot Snapshot
	todo     []string
	sent     string
}

// Restore begins at a field, or with "" at the first. It begins at the first all the
// same if an earlier field is not in force.
func (s Snapshot) Restore(agent, from string, live *messages.Catalog) *Restore {
	todo := inOrder(s.fields)
	at := max(0, slices.Index(todo, from))
	if !slices.ContainsFunc(todo[:at], func(id string) bool { return !s.holds(live, id) }) {
		todo = todo[at:]
	}
	return &Restore{agent: agent, snapshot: s.clone(), todo: todo}
}

// Next reads the catalog as it is after the last step. It returns the setting to
// send next, or nil if all are in force.
func (r *Restore) Next(live *messages.Catalog) (*driver.Setting, *messages.Failure) {
	if r.sent != "" && !r.snapshot.holds(live, r.sent) {
		return nil, r.notInForce(r.sent, live)
	}
	for len(r.todo) > 0 {
		id := r.todo[0]
		r.todo = r.todo[1:]
		value, option := r.snapshot.fields[id].value, Find(live, id)
		switch {
		case option.GetUnlistedAllowed() || slices.Contains(option.GetValues(), value):
			r.sent = id
			return &driver.Setting{Field: id, Value: value}, nil
		case r.snapshot.holds(live, id):
			// An agent's own default can be missing from its list. It is in force, and cannot be set.
		case r.dispensable(id, option):
			r.snapshot.drop(id)
		default:
			return nil, r.failure(id, live, "does not offer %s %q", "")
		}
	}
	return nil, r.verify(live)
}

// Refused is the failure for the setting last sent, which the agent answered with an error.
func (r *Restore) Refused(cause *messages.Failure, live *messages.Catalog) *messages.Failure {
	if code := cause.GetCode(); code != fault.AgentError && code != fault.SettingRefused && code != fault.Invalid {
		return fault.Reword(cause, "%s did not take %s %q: %s", r.agent, r.sent, r.snapshot.fields[r.sent].value, cause.GetMessage())
	}
	return r.failure(r.sent, live, "refused %s %q", ": "+cause.GetMessage())
}

// Snapshot returns what was restored, less the options that were dropped on the way.
func (r *Restore) Snapshot() Snapshot { return r.snapshot.clone() }

// verify catches a later setting that undid an earlier one.
func (r *Restore) verify(live *messages.Catalog) *messages.Failure {
	for _, id := range inOrder(r.snapshot.fields) {
		switch {
		case r.snapshot.holds(live, id):
		case Find(live, id) == nil && r.dispensable(id, nil):
			r.snapshot.drop(id)
		default:
			return r.notInForce(id, live)
		}
	}
	return nil
}

// dispensable reports whether the restore may go on without a field that the agent cannot take.
func (r *Restore) dispensable(id string, option *messages.Option) bool {
	from := r.snapshot.fields[id].origin
	return isOption(id) && (from == fromAgent || from == fromUserForOldModel && option == nil)
}

func (r *Restore) notInForce(id string, live *messages.Catalog) *messages.Failure {
	return r.failure(id, live, "accepted %s %q", fmt.Sprintf(", but reports %q in force", Find(live, id).GetCurrent()))
}

func (r *Restore) failure(id string, live *messages.Catalog, what, after string) *messages.Failure {
	value, option := r.snapshot.fields[id].value, Find(live, id)
	var offer string
	switch {
	case option != nil:
		offer = "it offers: " + list(option.GetValues())
	case isOption(id):
		offer = "its options are: " + list(listed(live)[2:])
	default:
		offer = "it offers no choice of " + id
	}
	failure := fault.New(fault.SettingRefused, "%s %s (%s)%s", r.agent, fmt.Sprintf(what, id, value), offer, after)
	failure.Setting = &messages.RefusedSetting{Field: id, Value: value, Offered: slices.Clone(option.GetValues())}
	return failure
}

// list is bounded, since an agent can offer hundreds of models.
func list(values []string) string {
	const most = 30
	switch {
	case len(values) == 0:
		return "none"
	case len(values) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(values[:most], ", "), len(values)-most)
	}
	return strings.Join(values, ", ")
}
