package engine_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func TestABadRequestIsRefusedWithItsCauseAndStoresNothing(t *testing.T) {
	k := newKit(t)
	s, other := named(k, "s", nil), named(k, "other", nil)
	before, past := s.Info().GetLastSeq(), durationpb.New(-time.Second)
	with := func(options *messages.RunOptions) proto.Message {
		return &messages.PromptRequest{Session: "s", Content: text("go"), Options: options}
	}
	for want, request := range map[string]proto.Message{
		"the limit is 65536":       &messages.CreateSessionRequest{Instructions: strings.Repeat("x", 1<<16+1)},
		"instructions must be":     &messages.SetRequest{Session: "s", Instructions: new("\xff")},
		"cost is NaN":              &messages.SetRequest{Session: "s", Budget: &messages.Budget{Cost: new(math.NaN())}},
		"cost is -1":               &messages.CreateSessionRequest{Budget: &messages.Budget{Cost: proto.Float64(-1)}},
		"cost is +Inf":             &messages.SetRequest{Session: "s", Budget: &messages.Budget{Cost: new(math.Inf(1))}},
		"for requests is negative": &messages.SetRequest{Session: "s", RequestTimeout: past},
		"delete from is negative":  &messages.DeleteSessionRequest{Session: "s", OlderThan: past},
		"the key must be":          &messages.ParkRequest{Session: "s", Key: "a\x00"},
		"the key has 1025 bytes":   &messages.ForkRequest{Session: "s", Key: strings.Repeat("k", 1025)},
		"both set and removed":     &messages.SetRequest{Session: "s", Labels: mine, RemoveLabels: []string{"tenant"}},
		"a label has no key":       &messages.SetRequest{Session: "s", Labels: map[string]string{"": "x"}},
		"the new name is empty":    &messages.RenameRequest{Session: "s"},
		"cannot be printed":        &messages.RenameRequest{Session: "s", Name: "a\nb"},
		"already":                  &messages.RenameRequest{Session: "s", Name: other.ID()},
		"not a session's state":    &messages.ListSessionsRequest{State: 99},
		"the query has":            &messages.SearchRequest{Query: strings.Repeat("q", 1<<16+1)},
		"one of the two":           with(&messages.RunOptions{Until: "true", Check: "tests"}),
		"is blank":                 with(&messages.RunOptions{Until: " "}),
		"a run that has a check":   with(&messages.RunOptions{MaxTurns: 3}),
		"more than zero":           with(&messages.RunOptions{Until: "true", CheckTimeout: past}),
		"unheard-of":               with(&messages.RunOptions{Check: "unheard-of"}),
		"JSON Schema":              with(&messages.RunOptions{Schema: "{"}),
	} {
		require.ErrorContains(t, refusal(k, request), want)
	}
	require.Equal(t, before, s.Info().GetLastSeq())
	require.Empty(t, do[*messages.SearchResponse](t, k, &messages.SearchRequest{Query: "\xff\x00\"("}).GetMatches())
}

func TestAStoreThatLacksAnInterfaceIsToldWhich(t *testing.T) {
	k := newKit(t, ownStore(t))
	named(k, "s", nil)
	for request, want := range map[proto.Message]string{
		&messages.ListSessionsRequest{State: messages.SessionState_SESSION_STATE_READY}: "store.Indexer",
		&messages.RenameRequest{Session: "s", Name: "t"}:                                "store.Indexer",
		&messages.SetRequest{Session: "s", Labels: mine}:                                "store.Indexer",
		&messages.SearchRequest{Query: "word"}:                                          "store.Searcher",
		&messages.ParkRequest{Session: "s", Key: "k"}:                                   "store.Keeper",
		&messages.DeleteSessionRequest{Session: "s", Key: "k"}:                          "store.Keeper",
		creation(t, "t"): "store.Keeper",
	} {
		err := refusal(k, request)
		require.ErrorIs(t, err, fault.Invalid)
		require.ErrorContains(t, err, want)
	}
	require.ErrorContains(t, watch(k.Context(), t, k, nil, "").failure(), "store.Feeder")
}
