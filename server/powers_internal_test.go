package server

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/verb"
	"github.com/agentruntime/agentruntime/messages"
)

func TestEveryFieldOfEveryCallHasBeenWeighedForOlderHooks(t *testing.T) {
	all := []protoreflect.MessageDescriptor{new(messages.RunOptions).ProtoReflect().Descriptor()}
	for i := range verb.Methods().Len() {
		all = append(all, verb.Methods().Get(i).Input())
	}
	for _, message := range all {
		var names []protoreflect.Name
		for i := range message.Fields().Len() {
			names = append(names, message.Fields().Get(i).Name())
		}
		assert.Contains(t, requests, message.Name())
		assert.ElementsMatch(t, names, slices.Collect(maps.Keys(requests[message.Name()])),
			"%s: give it a power, unless a hook that looks only at whose session it is may let it pass", message.Name())
	}
}

func TestACallOrFieldThatHasNotIsRefusedWhateverTheHookDecides(t *testing.T) {
	const all = ^Powers(0)
	require.ErrorIs(t, all.allow(new(messages.SessionCreated).ProtoReflect()), fault.Forbidden)

	known := requests["ParkRequest"]
	defer func() { requests["ParkRequest"] = known }()
	requests["ParkRequest"] = free("session")
	require.NoError(t, all.allow((&messages.ParkRequest{Session: "s"}).ProtoReflect()))
	assert.ErrorIs(t, all.allow((&messages.ParkRequest{Session: "s", WhenIdle: true}).ProtoReflect()), fault.Forbidden)
}
