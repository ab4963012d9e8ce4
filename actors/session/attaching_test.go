package session

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// row is one step: an input, and the effects that it must give.
type row struct {
	input any
	want  string
}

func offering(model, mode string) *messages.Catalog {
	return &messages.Catalog{
		Model: &messages.Option{Id: "model", Current: model, Values: []string{"small", "large"}},
		Mode:  &messages.Option{Id: "mode", Current: mode, Values: []string{"ask", "plan"}},
	}
}

var (
	defaults, halfway, chosen = offering("small", "ask"), offering("large", "ask"), offering("large", "plan")

	retry        = judged{Verdict: &mail.Verdict{Action: mail.Retry}}
	retryAfresh  = judged{Verdict: &mail.Verdict{Action: mail.Retry, EndAgent: true}}
	replace      = judged{Verdict: &mail.Verdict{Action: mail.Replace}}
	markedFailed = judged{Verdict: &mail.Verdict{EndAgent: true, Failed: &messages.ExecutionFailed{}}}
)

// stored returns a session that has chosen large and plan, and whose native session "old" has had a turn.
func stored() *state.State {
	return &state.State{Agent: "a", Agents: map[string]*state.Agent{"a": {
		Snapshot: settings.Snapshot{}.Choose(&messages.Settings{Model: "large", Mode: "plan"}).Settle(chosen).Proto(),
		Native:   &state.Native{Id: "old", Prompted: true, Accepted: true},
	}}}
}

func live(catalog *messages.Catalog) process {
	return process{agent: "a", used: true, catalog: catalog}
}

func failure(code messages.FailureCode) *messages.Failure { return fault.New(code, "no") }

func TestTheStepsOfAttaching(t *testing.T) {
	start := begin{time.Minute}
	launched := []row{
		{start, "start, no timer, end agent, launch"},
		{&mail.Launching{}, "timer 1m0s, STARTING"},
		{&mail.Launched{}, "open old"},
	}
	restored := []row{
		{&mail.Applied{Catalog: halfway}, "set mode=plan"},
		{&mail.Applied{Catalog: chosen}, "no timer, ready"},
	}
	parked := func() *attaching { return plan(stored(), process{}, "a") }
	stuck, unguarded, unasking := stored(), stored(), offering("large", "ask")
	stuck.Current().Native.Trouble = &messages.RecoveryPlanned{Next: messages.RecoveryStep_RECOVERY_STEP_REPLACE}
	unasking.UnaskingModes, unasking.AskingMode = []string{"ask"}, "plan"
	unguarded.Current().Snapshot = settings.Snapshot{}.Settle(unasking).Proto()

	for name, test := range map[string]struct {
		plan    *attaching
		rows    []row
		outcome string
	}{
		"a resume restores the model and then the mode": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{NativeID: "old", Catalog: defaults}, "RESTORING, set model=large"},
		}, restored), "ExecutionReady"},

		"a wait for room has no time limit": {parked(), []row{launched[0], {&mail.Launching{Waiting: true}, "WAITING"}}, ""},

		"a live agent that has not drifted is sent nothing": {plan(stored(), live(chosen), "a"), []row{{start, "no timer, ready"}}, ""},

		"drift is undone in place": {plan(stored(), live(defaults), "a"), slices.Concat([]row{
			{start, "timer 1m0s, RESTORING, set model=large"},
		}, restored), ""},

		"a refused setting is reported, and only the verdict ends it": {plan(stored(), live(defaults), "a"), []row{
			{start, "timer 1m0s, RESTORING, set model=large"},
			{&mail.Applied{Catalog: defaults, Failure: failure(fault.AgentError)}, "report SETTING_REFUSED restoring"},
			{markedFailed, "give up"},
		}, ""},

		"a setting that is only said to be taken is reported": {plan(stored(), live(defaults), "a"), []row{
			{start, "timer 1m0s, RESTORING, set model=large"},
			{&mail.Applied{Catalog: defaults}, "report SETTING_REFUSED restoring"},
		}, ""},

		"a late catalog is waited for": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{NativeID: "old"}, "RESTORING, timer 2s"},
			{&mail.Updates{}, ""},
			{&mail.Updates{Catalog: defaults}, "timer 1m0s, set model=large"},
		}, restored), "ExecutionReady"},

		"a catalog that never comes fails the restore": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{NativeID: "old"}, "RESTORING, timer 2s"},
			{timedOut{}, "timer 1m0s, report SETTING_REFUSED restoring"},
		}), ""},

		"a load is tried again after longer and longer pauses": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{Failure: failure(fault.AgentUnavailable)}, "report AGENT_UNAVAILABLE loading"},
			{retry, "timer 250ms"},
			{timedOut{}, "timer 1m0s, open old"},
			{timedOut{}, "report TIMED_OUT loading"},
			{retryAfresh, "no timer, end agent, timer 500ms"},
			{timedOut{}, "no timer, end agent, launch"},
		}), ""},

		"an agent that dies in the pause is started again": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{Failure: failure(fault.AgentUnavailable)}, "report AGENT_UNAVAILABLE loading"},
			{retry, "timer 250ms"},
			{&mail.Exited{Cause: failure(fault.AgentExited)}, "end agent"},
			{timedOut{}, "no timer, end agent, launch"},
		}), ""},

		"a load with no history is replaced": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{NativeID: "old", Replay: &driver.Replay{Empty: true}}, "report RESUME_FAILED loading"},
			{replace, "timer 1m0s, open"},
			{&mail.Opened{NativeID: "new", Catalog: defaults}, "RESTORING, set model=large"},
		}, restored), "ExecutionReady TransferRecorded"},

		"a replacement must not be the old session": {parked(), slices.Concat(launched, []row{
			{&mail.Opened{Failure: failure(fault.ResumeFailed)}, "report RESUME_FAILED loading"},
			{replace, "timer 1m0s, open"},
			{&mail.Opened{NativeID: "old", Catalog: defaults}, "report SESSION_REUSED creating"},
		}), ""},

		"a reset tries the live process, and then a new one": {planReset(stored(), live(chosen), false), slices.Concat([]row{
			{start, "start, timer 1m0s, open"},
			{&mail.Opened{Failure: failure(fault.AgentError)}, "report AGENT_ERROR creating"},
			{retryAfresh, "no timer, end agent, launch"},
			{&mail.Launched{}, "open"},
			{&mail.Opened{NativeID: "new", Catalog: defaults}, "RESTORING, set model=large"},
		}, restored), "ContextReset ExecutionReady"},

		"a stuck native session is not loaded again": {plan(stuck, process{}, "a"), slices.Concat(launched[:2], []row{
			{&mail.Launched{}, "open"},
			{&mail.Opened{NativeID: "new", Catalog: defaults}, "RESTORING, set model=large"},
		}, restored), "ExecutionReady TransferRecorded"},

		"a load that hangs once too often is replaced in a new process": {parked(), slices.Concat(launched, []row{
			{timedOut{}, "report TIMED_OUT loading"},
			{judged{Verdict: &mail.Verdict{Action: mail.Replace, EndAgent: true}}, "no timer, end agent, launch"},
			{&mail.Launched{}, "open"},
			{&mail.Opened{NativeID: "new", Catalog: defaults}, "RESTORING, set model=large"},
		}, restored), "ExecutionReady TransferRecorded"},

		"a clear is a reset in the live process": {planFor(stored(), live(chosen), mail.Goal{Reset: true}), slices.Concat([]row{
			{start, "start, timer 1m0s, open"},
			{&mail.Opened{NativeID: "new", Catalog: defaults}, "RESTORING, set model=large"},
		}, restored), "ContextReset ExecutionReady"},

		"a move that gains a server starts the agent again": {
			planSwitch(stored(), live(chosen), &mail.Target{Agent: "a", MCPServers: []string{"notes"}}, transferSwitch), launched, "",
		},

		"a stricter policy is stored with the mode that asks": {
			planSwitch(unguarded, live(unasking), &mail.Target{Agent: "a", Permissions: messages.PermissionPolicy_PERMISSION_POLICY_DENY}, transferSwitch), []row{
				{start, "timer 1m0s, RESTORING, set model=large"},
				{&mail.Applied{Catalog: unasking}, "set mode=plan"},
				{&mail.Applied{Catalog: chosen}, "no timer, ready"},
			}, "AgentSwitched PolicyChanged SettingsChanged OtherUpdate",
		},

		"a restart does not use the live process": {planReset(stored(), live(chosen), true), launched[:1], ""},
	} {
		t.Run(name, func(t *testing.T) {
			for i, r := range test.rows {
				require.Equal(t, r.want, words(test.plan.Step(r.input)), "step %d, %T", i+1, r.input)
			}
			if test.plan.step == done {
				var names []string
				for _, payload := range test.plan.outcome(stored()) {
					names = append(names, string(proto.MessageName(payload).Name()))
				}
				require.Equal(t, test.outcome, strings.Join(names, " "))
			}
		})
	}
}

func TestADeathAfterTheRestoreDoesNotCountAgainstTheLoad(t *testing.T) {
	for at, counts := range map[step]bool{restoring: true, done: false} {
		a := plan(stored(), process{}, "a")
		a.step = at
		reported := a.Step(&mail.Exited{Cause: failure(fault.AgentExited)})[0].(report)
		require.Equal(t, counts, reported.at.Loaded)
	}
}

func words(list effects) string {
	var all []string
	for _, next := range list {
		word := map[effect]string{startExecution{}: "start", setTimer{}: "no timer", endAgent{}: "end agent", launch{}: "launch", ready{}: "ready"}[next]
		switch e := next.(type) {
		case setTimer:
			word = cmp.Or(word, "timer "+e.after.String())
		case progress:
			word = strings.TrimPrefix(e.status.String(), "EXECUTION_STATUS_")
		case report:
			word = "report " + strings.TrimPrefix(e.cause.GetCode().String(), "FAILURE_CODE_") + []string{" restoring", " loading", " creating"}[e.at.Stage]
		case giveUp:
			word = "give up"
		case tellAgent:
			if apply, ok := e.message.(*mail.Apply); ok {
				word = "set " + apply.Setting.Field + "=" + apply.Setting.Value
			} else {
				word = strings.TrimSpace("open " + e.message.(*mail.Open).NativeID)
			}
		}
		all = append(all, word)
	}
	return strings.Join(all, ", ")
}
