package storetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func findPrefersAnID(s *suite) {
	s.append(creation("a", "b", 1), creation("b", "c", 1))

	require.Equal(s, "a", s.find("a").GetId())
	require.Equal(s, "b", s.find("b").GetId())
	require.Equal(s, "b", s.find("c").GetId())
}

// entryAfter is what the index must hold once last is the log's last event.
func entryAfter(info *messages.SessionInfo, last *messages.Event) *messages.SessionInfo {
	entry := proto.CloneOf(info)
	entry.LastSeq, entry.UpdateTime = last.GetSeq(), last.GetTime()
	return entry
}

func entryFollowsTheLog(s *suite) {
	first, silent, replacing := creation("a", "name", 2), batch("a", 3, 4), batch("a", 5, 6)
	first.Info.Agent, first.Info.NativeId = "first", "native"
	replacing.Info = &messages.SessionInfo{
		Id: "a", Name: "name", Agent: "second", LastSeq: 99, UpdateTime: &timestamppb.Timestamp{Seconds: 1},
	}
	var info *messages.SessionInfo
	for _, b := range []store.Batch{first, silent, replacing} {
		s.append(b)
		if b.Info != nil {
			info = b.Info
		}
		want := []*messages.SessionInfo{entryAfter(info, b.Events[1])}
		requireSame(s, want, s.list(store.Query{}))
		requireSame(s, want, []*messages.SessionInfo{s.find("name")})
	}
}

func nameAndLabelsNeverChange(s *suite) {
	labels, others := map[string]string{"k": "v"}, map[string]string{"k": "other"}
	first, second := creation("a", "name", 1), batch("a", 2, 2)
	first.Info.Labels = labels
	second.Info = &messages.SessionInfo{Id: "a", Name: "other", Labels: others}
	s.append(first)
	s.append(second)

	require.Equal(s, labels, s.find("name").GetLabels())
	require.Equal(s, []string{"name"}, s.names(store.Query{Labels: labels}))
	require.Empty(s, s.names(store.Query{Labels: others}))
	s.requireGone("other")
}

func listFiltersAndPages(s *suite) {
	const count = 600
	name := func(i int) string { return fmt.Sprintf("n%03d", i) }
	var batches []store.Batch
	for i := count - 1; i >= 0; i-- {
		b := creation(fmt.Sprint(count-i), name(i), 1)
		b.Info.Labels = map[string]string{"two": fmt.Sprint(i % 2), "three": fmt.Sprint(i % 3)}
		if i%50 == 0 {
			b.Info.Labels["blank"] = ""
		}
		b.Unfinished = i%5 == 0
		batches = append(batches, b)
	}
	s.append(batches...)

	for every, q := range map[int]store.Query{
		1:   {},
		2:   {Labels: map[string]string{"two": "0"}},
		5:   {Unfinished: true},
		6:   {Labels: map[string]string{"two": "0", "three": "0"}},
		15:  {Labels: map[string]string{"three": "0"}, Unfinished: true},
		50:  {Labels: map[string]string{"blank": ""}, Unfinished: true},
		150: {Labels: map[string]string{"blank": "", "three": "0"}},
	} {
		var want []string
		for i := 0; i < count; i += every {
			want = append(want, name(i))
		}
		require.Equal(s, want, s.names(q), "%+v", q)
		q.Limit = 7
		for page := range slices.Chunk(want, q.Limit) {
			require.Equal(s, page, s.names(q), "%+v", q)
			q.After = page[len(page)-1]
		}
		require.Empty(s, s.names(q), "%+v", q)
	}
}

// The runtime refuses NUL before it reaches a store. The texts are in groups that a collation,
// a pattern or a conversion to a number would confuse.
func oddTextStaysText(s *suite) {
	texts := []string{
		"a", "A", "a ", " a", "a%", "a_", "ab", "%", "*", "?", "a=b", "a,b", "a/b", `a\`, "$1", "$.a", "{a}",
		"'", `"`, "it's; -- a comment", "null", "NULL", "1", "01", "1.0", "10", "2",
		"\u00e9", "e\u0301", "z", "日本語", "\uff5e", "😀", strings.Repeat("long ", 200),
	}
	for i, text := range texts {
		b := creation(fmt.Sprint("id ", i), text, 1)
		b.Info.Labels = map[string]string{text: "key", "value": text}
		for _, key := range texts {
			b.Events = append(b.Events, event(uint64(len(b.Events))+1, text, key))
		}
		s.append(b)
	}

	sorted := slices.Sorted(slices.Values(texts))
	require.Equal(s, sorted, s.names(store.Query{}))
	for i, text := range texts {
		require.Equal(s, fmt.Sprint("id ", i), s.find(text).GetId())
		require.EqualValues(s, i+2, s.keyed("id 0", text))
		require.Equal(s, []string{text}, s.names(store.Query{Labels: map[string]string{text: "key"}}))
		require.Equal(s, []string{text}, s.names(store.Query{Labels: map[string]string{"value": text}}))
		if i > 0 {
			require.Equal(s, sorted[i:], s.names(store.Query{After: sorted[i-1]}))
		}
	}
}
