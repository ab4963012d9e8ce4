package storetest

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// patience is how long a store may take over what it does in the background.
const patience = 30 * time.Second

func message(text string) *messages.Event {
	return &messages.Event{Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: text}}}
}

func piece(text string) *messages.Event {
	return &messages.Event{Run: 2, Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text}}}
}

// say commits events with no Info.
func (s *suite) say(id string, events ...*messages.Event) {
	s.Helper()
	b := s.next(id, events...)
	b.Info = nil
	s.append(b)
}

// search returns the matches of all pages, once there are so many. A store gives no sign that its index has caught up.
func (s *suite) search(index store.Searcher, query string, labels map[string]string, count int) (matches []*messages.SearchMatch) {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		matches = nil
		for request := (&messages.SearchRequest{Query: query, Labels: labels, PageSize: 7}); ; {
			page, err := index.Search(s.Context(), request)
			require.NoError(s, err, "%.100q", query)
			require.LessOrEqual(s, len(page.GetMatches()), 7)
			matches = append(matches, page.GetMatches()...)
			if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
				break
			}
		}
		if len(matches) >= count || time.Now().After(deadline) {
			require.Len(s, matches, count, "%.100q", query)
			return matches
		}
	}
}

func searchFindsMessagesAndWholeReplies(s *suite, index store.Searcher) {
	s.create("a", nil)
	note := message("a note of the runtime's")
	note.GetUserMessage().Origin = messages.Origin_ORIGIN_CHECK
	s.say("a", message("Why does the cache expire?"), note, piece("The ca"), piece("che is sta"))
	s.search(index, "sta", nil, 1)

	s.say("a", message("queued meanwhile"), piece("le, so"))
	s.say("a", piece(" it expires."),
		&messages.Event{Run: 2, Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{Text: "thought"}}},
		&messages.Event{Run: 2, Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: "1", Title: "tool"}}},
		piece(strings.Repeat("naïve filler ", 9000)), piece("needle "), piece(strings.Repeat("日本語", 9000)+" done"))
	long := s.search(index, "done needle", nil, 1)[0].GetItem()
	require.EqualValues(s, 11, long.GetSeq())
	part := s.search(index, "needle", nil, 1)[0].GetItem().GetText()
	require.True(s, len(part) < 1000 && utf8.ValidString(part) && strings.Contains(part, "needle"), "%.1000q", part)

	requireSame(s, []*messages.SearchMatch{
		{Session: "a", Name: "a", Item: &messages.HistoryItem{
			Kind: messages.HistoryKind_HISTORY_KIND_AGENT, Text: "The cache is stale, so it expires.", Seq: 4, Run: 2, Time: event(4, "", "").GetTime(),
		}},
		{Session: "a", Name: "a", Item: &messages.HistoryItem{
			Kind: messages.HistoryKind_HISTORY_KIND_USER, Text: "Why does the cache expire?", Seq: 2, Time: event(2, "", "").GetTime(),
		}},
	}, s.search(index, "CACHE the", nil, 2))
	s.search(index, "stale", nil, 1)
	s.search(index, "meanwhile", nil, 1)
	for _, query := range []string{"sta", "che", "why stale", "stale needle", "note", "thought", "tool"} {
		s.search(index, query, nil, 0)
	}
}

func anyTextIsAQuery(s *suite, index store.Searcher) {
	var many []string
	for i := range 3000 {
		many = append(many, fmt.Sprint("w", i))
	}
	found := map[string][]string{
		`say "this" AND NOT that`:   {`"this`, "AND", "not that", "(say)*", "-that", "this:that", "^say", "this & !that", "'say'; --"},
		"Un CAFÉ à Zürich":          {"café", "cafe\u0301", "ZÜRICH"},
		"ΟΔΟΣ Привет":               {"οδος", "привет"},
		"東京でキャッシュが切れる":              {"東京", "キャッシュ", "京"},
		"before\x00after":           {"before\x00after", "after"},
		"see src/main.go:12 🎉":      {"src/main.go", "main.go:12", "🎉"},
		strings.Repeat("x", 40_000): {strings.Repeat("X", 40_000)},
		strings.Join(many, " "):     {strings.Join(many, " "), "w0 w2999"},
	}
	s.create("a", nil)
	for text, queries := range found {
		s.say("a", message(text))
		seq := s.find("a").GetLastSeq()
		defer func() {
			for _, query := range queries {
				require.Equal(s, seq, s.search(index, query, nil, 1)[0].GetItem().GetSeq(), "%.100q", query)
			}
		}()
	}
	s.say("a", message("last"))
	s.search(index, "last", nil, 1)
	for _, query := range []string{
		"", " ", "\x00", "\xff", `"`, "'", "*", "%", `\`, "()", "\u0301", "NEAR(", "say OR café", "京東", strings.Join(many, " ") + " z",
	} {
		s.search(index, query, nil, 0)
	}
}

func searchFiltersAndPagesNewestFirst(s *suite, index store.Searcher) {
	const count = 300
	var batches []store.Batch
	// The order of the commits is not that of the times.
	for i := range count {
		age := i * 7 % count
		b := creation(fmt.Sprint(age), fmt.Sprint("name ", age), 1)
		b.Events[0].Time = &timestamppb.Timestamp{Seconds: 1_700_000_000 - int64(age)}
		b.Info.Labels = map[string]string{"all": "", "two": fmt.Sprint(age % 2), "fifty": fmt.Sprint(age % 50)}
		batches = append(batches, b)
	}
	s.append(batches...)

	for every, labels := range map[int]map[string]string{1: {"all": ""}, 2: {"two": "0"}, 50: {"all": "", "fifty": "0"}} {
		for i, match := range s.search(index, "text", labels, count/every) {
			require.Equal(s, fmt.Sprint("name ", i*every), match.GetName())
			require.Len(s, match.GetLabels(), 3)
		}
	}
	s.search(index, "text", map[string]string{"two": "1", "fifty": "0"}, 0)
	s.search(index, "text", map[string]string{"none": ""}, 0)
	page, err := index.Search(s.Context(), &messages.SearchRequest{Query: "text"})
	require.NoError(s, err)
	require.Len(s, page.GetMatches(), 20)
	require.NoError(s, s.store.Delete(s.Context(), "20", firstEpoch))
	again, err := index.Search(s.Context(), &messages.SearchRequest{Query: "text"})
	require.NoError(s, err)
	require.Equal(s, page.GetNextPageToken(), again.GetNextPageToken(), "a token must tell nothing of the match after its page")
	_, err = index.Search(s.Context(), &messages.SearchRequest{Query: "text", PageToken: "not a token"})
	require.Error(s, err)
}

func searchFollowsRenamesAndDeletions(s *suite, index store.Searcher) {
	before, after := map[string]string{"k": "before"}, map[string]string{"k": "after"}
	s.create("kept", before)
	s.create("gone", before)
	s.say("kept", message("shared"), message("shared again"))
	s.say("gone", message("shared secret"))
	s.search(index, "shared", before, 3)

	require.NoError(s, s.store.Delete(s.Context(), "gone", firstEpoch))
	s.create("gone", before)
	s.search(index, "secret", nil, 0)
	s.say("gone", message("reborn"))
	s.search(index, "reborn", nil, 1)
	require.False(s, slices.ContainsFunc(s.search(index, "shared", nil, 2), func(m *messages.SearchMatch) bool { return m.GetSession() != "kept" }))

	if _, ok := s.store.(store.Indexer); ok {
		s.append(s.renaming("kept", "new"))
		s.append(s.relabelling("kept", after))
		require.Equal(s, "new", s.search(index, "again", after, 1)[0].GetName())
		s.search(index, "again", before, 0)
	}
}
