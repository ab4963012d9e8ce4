package state_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func encode(t *testing.T, s *state.State) []byte {
	checkpoint, err := proto.MarshalOptions{Deterministic: true}.Marshal(s)
	require.NoError(t, err)
	return checkpoint
}

func TestACheckpointAnywhereFoldsToTheSameState(t *testing.T) {
	for seed := range uint64(10) {
		log := logtest.Random(seed)
		want, folded := encode(t, log.State()), state.New()
		for i, e := range log.Events {
			checkpoint := encode(t, folded)
			require.Equal(t, want, encode(t, state.FromCheckpoint(checkpoint).With(log.Events[i:]...)), "seed %d, event %d", seed, i)
			next := folded.With(e)
			require.Equal(t, checkpoint, encode(t, folded), "folding changed a state that other actors may hold")
			folded = next
		}
	}
}

func TestACheckpointThatCannotBeTrustedIsIgnored(t *testing.T) {
	good := logtest.Random(1).State()
	other := proto.CloneOf(good)
	other.Version++
	for name, checkpoint := range map[string][]byte{
		"missing": nil, "cut short": encode(t, good)[:9], "not a state": []byte("\xff\xff"), "of another version": encode(t, other),
	} {
		require.Equal(t, encode(t, state.New()), encode(t, state.FromCheckpoint(checkpoint)), name)
	}
}

func TestAMessageThatIsSentAgainIsOneItem(t *testing.T) {
	resends := 0
	for seed := range uint64(200) {
		log := logtest.Random(seed)
		resends += log.Resends
		require.Len(t, log.Items, int(log.State().GetTranscript().GetItems()), "seed %d", seed)
	}
	require.NotZero(t, resends)
}

func TestAReplayLacksOnlyTheTurnsThatItDoesNotShow(t *testing.T) {
	type turn = []*messages.Content
	text := func(text string) *messages.Content {
		return &messages.Content{Block: &messages.Content_Text{Text: text}}
	}
	file := func(size int) *messages.Content {
		return &messages.Content{Block: &messages.Content_File{File: &messages.File{Uri: "n.txt", Data: make([]byte, size)}}}
	}
	const long = "a message that is long enough to be told from any other"
	for name, c := range map[string]struct {
		turns   []turn
		replay  []string
		missing int
	}{
		"all are there":                   {[]turn{{text(long)}, {text("yes")}}, []string{long, "yes"}, 0},
		"the last is lost":                {[]turn{{text(long)}, {text("yes")}}, []string{long}, 1},
		"all are lost":                    {[]turn{{text(long)}, {text("yes")}}, []string{"other"}, 2},
		"white space differs":             {[]turn{{text(long + "\n")}}, []string{strings.ReplaceAll(long, " ", "\r\n")}, 0},
		"a short one is inside another":   {[]turn{{text("yes or no")}, {text("yes")}}, []string{"yes or no"}, 1},
		"the same twice, once lost":       {[]turn{{text("go on")}, {text("go on")}}, []string{"go on"}, 1},
		"two repeat, and both are lost":   {[]turn{{text("test")}, {text("fix")}, {text("test")}, {text("fix")}}, []string{"test", "fix"}, 2},
		"an attachment follows":           {[]turn{{text("Look."), file(9)}}, []string{"Look.[@n.txt](n.txt)"}, 0},
		"an attachment's turn is lost":    {[]turn{{text("Look.")}, {text("Look."), file(9)}}, []string{"Look."}, 1},
		"the same without the attachment": {[]turn{{text("Look."), file(9)}, {text("Look.")}}, []string{"Look.[@n.txt]", "Look."}, 0},
		"an attachment hides the text":    {[]turn{{text(long), file(1 << 20)}}, []string{"the end of the file"}, 0},
		"there is no text":                {[]turn{{file(9)}}, []string{"[@n.txt]"}, 0},
	} {
		native := &state.Native{}
		for _, content := range c.turns {
			native.Turns = append(native.Turns, &state.Turn{Tail: state.Tail(content)})
		}
		require.Equal(t, c.missing, native.Missing(c.replay), name)
	}
}
