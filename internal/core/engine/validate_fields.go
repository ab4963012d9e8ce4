package engine

import (
	"math"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/schema"
	"github.com/agentruntime/agentruntime/messages"
)

func validInstructions(text string) error {
	return plainText("the text of the instructions", text, textBytes)
}

func validBudget(budget *messages.Budget) error {
	if cost := budget.GetCost(); cost < 0 || math.IsNaN(cost) || math.IsInf(cost, 0) {
		return fault.New(fault.Invalid, "the budget's cost is %v; give an amount above zero, or zero for no bound", cost)
	}
	return nil
}

func notNegative(what string, d *durationpb.Duration) error {
	if d != nil && (!d.IsValid() || d.AsDuration() < 0) {
		return fault.New(fault.Invalid, "%s is negative, or is no duration; give one such as 10m", what)
	}
	return nil
}

func validRelabelling(request *messages.SetRequest) error {
	for _, key := range request.GetRemoveLabels() {
		if _, set := request.GetLabels()[key]; set {
			return fault.New(fault.Invalid, "the label %q is both set and removed; do one of the two", key)
		}
		if key == "" {
			return fault.New(fault.Invalid, "a label to remove has no key; give its key")
		}
		if err := indexable("a label's key", key); err != nil {
			return err
		}
	}
	return validLabels(request.GetLabels())
}

func validState(state messages.SessionState) error {
	if _, ok := messages.SessionState_name[int32(state)]; !ok {
		return fault.New(fault.Invalid, "%d is not a session's state; leave it out for all sessions", int32(state))
	}
	return nil
}

// checked reports whether a run has a check.
func checked(options *messages.RunOptions) bool {
	return options.GetUntil() != "" || options.GetCheck() != ""
}

func validOptions(options *messages.RunOptions) error {
	timeout := options.GetCheckTimeout()
	switch {
	case options.GetUntil() != "" && options.GetCheck() != "":
		return fault.New(fault.Invalid, "the run has both a command to run until and the name of a check; give one of the two")
	case options.GetUntil() != "" && strings.TrimSpace(options.GetUntil()) == "":
		return fault.New(fault.Invalid, "the command to run until is blank, and would always pass; give one, such as: make test")
	case !checked(options) && (options.GetMaxTurns() != 0 || timeout != nil):
		return fault.New(fault.Invalid, "the most turns and a check's time-out are for a run that has a check; give it one (--until), or leave them out")
	case timeout != nil && (!timeout.IsValid() || timeout.AsDuration() <= 0):
		return fault.New(fault.Invalid, "the check's time-out must be more than zero; leave it out for the default")
	}
	if options.GetSchema() != "" {
		if err := schema.Check(options.GetSchema()); err != nil {
			return fault.From(err, fault.Invalid)
		}
	}
	return first(plainText("the check's command", options.GetUntil(), textBytes), indexable("the check's name", options.GetCheck()), encodable(options))
}
