package testkit

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Step is one thing that an agent does: in a call, or with [Agent.Act] between calls.
type Step struct {
	do    func(*exchange) error
	pause bool
}

func step(do func(*exchange)) Step {
	return Step{do: func(x *exchange) error { do(x); return nil }}
}

// Pause marks where [Agent.Hold] holds the call.
func Pause() Step { return Step{pause: true} }

// Fail ends the call with an error. A [messages.Failure] or a [messages.FailureCode] gives it a kind.
func Fail(err error) Step { return Step{do: func(*exchange) error { return err }} }

// Die ends the agent's process, and says why.
func Die(cause string) Step {
	return Step{do: func(x *exchange) error {
		err := fault.New(fault.AgentExited, "%s", cause)
		x.conn.host.Exited(err)
		x.conn.end()
		return err
	}}
}

// Panic panics inside the call.
func Panic(value any) Step { return step(func(*exchange) { panic(value) }) }

// UseID makes NewSession or LoadSession return this native id, and later steps report under it.
func UseID(nativeID string) Step { return step(func(x *exchange) { x.id = nativeID }) }

// WithholdCatalog makes NewSession or LoadSession return with the catalog not yet known.
func WithholdCatalog() Step { return step(func(x *exchange) { x.withhold = true }) }

// WithholdReplay makes LoadSession show no history, as session/resume does.
func WithholdReplay() Step { return step(func(x *exchange) { x.noReplay = true }) }

// Pretend makes Set succeed without putting the value in force.
func Pretend() Step { return step(func(x *exchange) { x.pretend = true }) }

// AnnounceDefaults reports the catalog that the native session began with. What is in force stays.
func AnnounceDefaults() Step {
	return step(func(x *exchange) {
		x.conn.host.Report(x.id, driver.Update{Catalog: proto.CloneOf(x.native.defaults)})
	})
}

// Change makes the agent change a setting by itself, and report it.
func Change(field, value string) Step {
	return Step{do: func(x *exchange) error { return x.change(field, value) }}
}

// Withdraw makes the native session stop offering an option, and report it.
func Withdraw(option string) Step {
	return step(func(x *exchange) {
		x.conn.agent.change(func() { x.native.withdraw(option) })
		x.reportCatalog()
	})
}

// Say reports a piece of the reply. The runtime may merge adjacent pieces.
func Say(text string) Step { return Send(&messages.AgentMessage{Text: text}) }

// InFolder does something in the agent's working folder. An error fails the call.
func InFolder(do func(cwd string) error) Step {
	return Step{do: func(x *exchange) error { return do(x.conn.spec.Cwd) }}
}

// CallTool reports the start of a tool call, of a kind such as "read" or "execute".
func CallTool(kind, title string) Step {
	return Send(&messages.ToolCall{Id: title, Title: title, Kind: kind, Status: "in_progress"})
}

// EndTool reports that the tool call with this title has completed. Until then it counts as work in progress.
func EndTool(title string) Step {
	return Send(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: title, Status: "completed"}}})
}

// Send reports any update, as an event or its payload: [messages.Usage], say.
func Send(update proto.Message) Step { return step(func(x *exchange) { x.send(update) }) }

// Ignore makes the native session drop the prompt. With no other step, the turn then ends with no word.
func Ignore() Step { return step((*exchange).dropPrompt) }

// EndTurn gives the turn another result than "end_turn" with no token counts.
func EndTurn(turn driver.Turn) Step { return step(func(x *exchange) { x.turn = turn }) }

// Spend uses tokens and dollars. As real agents do, it reports at once what the native session has
// cost in all, and gives the turn's tokens when the turn ends, however it ends.
func Spend(input, output uint64, cost float64) Step {
	return step(func(x *exchange) {
		x.spent = &messages.TokenCounts{Input: x.spent.GetInput() + input, Output: x.spent.GetOutput() + output}
		var usage *messages.Usage
		x.conn.agent.change(func() {
			m := x.native.memory
			m.used, m.cost = m.used+input+output, m.cost+cost
			usage = &messages.Usage{Used: m.used, Cost: m.cost, Currency: "USD"}
		})
		x.send(usage)
	})
}

// HitLimit fails the call with a usage limit that ends at this time. The zero time names none.
func HitLimit(until time.Time) Step {
	limit := fault.New(fault.UsageLimit, "the usage limit is reached")
	if !until.IsZero() {
		limit.Message += " until " + until.Format(time.RFC3339)
		limit.RetryTime = timestamppb.New(until)
	}
	return Fail(limit)
}
