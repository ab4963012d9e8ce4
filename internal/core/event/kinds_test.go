package event

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// everyKind returns an event of each kind that events.proto declares, with its payload.
func everyKind() map[*messages.Event]proto.Message {
	all := map[*messages.Event]proto.Message{}
	for i := range oneof().Fields().Len() {
		e := &messages.Event{}
		all[e] = e.ProtoReflect().Mutable(oneof().Fields().Get(i)).Message().Interface()
	}
	return all
}

func TestEveryKindOfEventHasOneRow(t *testing.T) {
	rows := map[uintptr]int{}
	for _, k := range kinds {
		rows[k.wrapper]++
	}
	for e := range everyKind() {
		require.Equal(t, 1, rows[typeID(e.GetPayload())], "%T needs one row in kinds.go", e.GetPayload())
	}
	require.Len(t, kinds, oneof().Fields().Len())
}

func TestListWrapsWhatTheRuntimeWritesAndNothingOfAnAgents(t *testing.T) {
	for e, payload := range everyKind() {
		if FromAgent(e) && !IsNotice(e) {
			require.Panics(t, func() { List(payload) }, Name(e))
		} else {
			require.Equal(t, e.GetPayload(), List(payload)[0].GetPayload(), Name(e))
		}
	}
}

func TestAnAgentsUpdateIsANoticeOrCopiedIntoForks(t *testing.T) {
	for e := range everyKind() {
		require.Equal(t, FromAgent(e), IsNotice(e) || FromAgent(e) && InFork(e), Name(e))
	}
}

func TestNoProviderMayReportAnEventWithNoPayload(t *testing.T) {
	require.False(t, FromAgent(nil))
	require.False(t, FromAgent(&messages.Event{}))
}
