package session

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// keys makes commands safe to repeat. A command's key is stored by its last commit, so a crash leaves both or neither.
type keys struct{ open map[string]*keyed }

// keyed is a command in progress that has a key.
type keyed struct {
	call   *mail.Call
	stored bool
	// repeats have the same key, and wait for it to end.
	repeats []*mail.Call
}

// commandFound is what the store has for a call's key.
type commandFound struct {
	mail.Private
	call *mail.Call
	done *messages.CommandDone
	err  error
}

// begin reports whether a call is the only one in progress with its key.
func (k *keys) begin(call *mail.Call) bool {
	if first := k.open[call.Command.GetKey()]; first != nil {
		first.repeats = append(first.repeats, call)
		return false
	}
	if k.open == nil {
		k.open = map[string]*keyed{}
	}
	k.open[call.Command.GetKey()] = &keyed{call: call}
	return true
}

func findCommand(d *deps.Deps, call *mail.Call) *commandFound {
	found := &commandFound{call: call}
	keeper, err := optional.Of[store.Keeper](d.Store)
	if found.err = err; err == nil {
		found.done, found.err = keeper.Commanded(d.Context, call.Session, call.Command.GetKey())
	}
	return found
}

// replay answers a call whose key is stored. It returns nil for any other, which is then carried out.
func (k *keys) replay(found *commandFound) effects {
	call := found.call
	switch {
	case found.err != nil:
		return effects{refuse{call, fault.InStore(found.err)}}
	case found.done == nil:
		return nil
	case found.done.GetSum() != call.Command.GetSum():
		return effects{refuse{call, fault.New(fault.Conflict, "the key %q was used for another command; give this one a new key", call.Command.GetKey())}}
	}
	// What a repeat brings is not adopted, since a later command may have brought something newer.
	k.open[call.Command.GetKey()].stored, call.Caller = true, mail.Caller{}
	if len(found.done.GetResponse()) == 0 {
		return effects{describe{call}}
	}
	var (
		packed   anypb.Any
		response proto.Message
	)
	err := proto.Unmarshal(found.done.GetResponse(), &packed)
	if err == nil {
		response, err = packed.UnmarshalNew()
	}
	if err != nil {
		return effects{refuse{call, fault.InStore(err)}}
	}
	return effects{answer{call, response}}
}

// owed reports whether a call's key is still to be stored.
func (k *keys) owed(call *mail.Call) bool {
	c := k.open[call.Command.GetKey()]
	return c != nil && c.call == call && !c.stored
}

// receipts returns the events that store the keys of the commands for which the next commit is the last.
func (k *keys) receipts(after effects, o *operation, stops []*mail.Call) (events []*messages.Event) {
	add := func(call *mail.Call, response any) {
		if !k.owed(call) {
			return
		}
		done := proto.CloneOf(call.Command)
		if message, ok := response.(proto.Message); ok {
			// Our own responses always encode.
			packed, _ := anypb.New(message)
			done.Response, _ = proto.Marshal(packed)
		}
		k.open[done.GetKey()].stored, events = true, append(events, event.List(done)...)
	}
	if o != nil && o.rewound != nil {
		add(o.call, o.rewound)
	}
	for _, next := range slices.Backward(after) {
		switch e := next.(type) {
		case answer:
			add(e.call, e.response)
		case describe:
			add(e.call, nil)
		case becomeIdle:
			for _, stop := range stops {
				add(stop, &messages.StopResponse{})
			}
			if o != nil && e.cause == nil {
				add(o.call, nil)
			}
		case attached, tellAgent, endAgent, endStrays, send:
		default:
			return events
		}
	}
	return events
}

// end lets the repeats of a call that is answered have their turn.
func (k *keys) end(call *mail.Call, waiting *inbox) {
	if c := k.open[call.Command.GetKey()]; c != nil && c.call == call {
		delete(k.open, call.Command.GetKey())
		for _, repeat := range c.repeats {
			waiting.add(repeat)
		}
	}
}
