package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	defaultPage = 20
	largestPage = 1000
	// mostTerms bounds the work of an index. Match looks for the other words.
	mostTerms = 32

	snippetBytes = 240
	// leadBytes is how much a snippet has before its first word.
	leadBytes = 60
)

// Query is a request, cut into words.
type Query struct {
	// Terms are those to ask an index for. If there are none, nothing matches.
	Terms []string
	// Size is the most matches in a page.
	Size  int
	words map[string]bool
}

// Parse takes any text as the query.
func Parse(request *messages.SearchRequest) Query {
	q := Query{Size: int(min(cmp.Or(request.GetPageSize(), defaultPage), largestPage)), words: map[string]bool{}}
	var distinct []string
	for _, word := range words(request.GetQuery()) {
		if !q.words[word] {
			q.words[word], distinct = true, append(distinct, word)
		}
	}
	// The longest words are likely to be the rarest.
	slices.SortStableFunc(distinct, func(a, b string) int { return len(b) - len(a) })
	for _, word := range distinct[:min(len(distinct), mostTerms)] {
		q.Terms = append(q.Terms, term(word))
	}
	return q
}

// BadToken is the error for a page token that no search has given out.
func BadToken() error {
	return fault.New(fault.Invalid, "the page token is not from a search; start again with none")
}

// Match returns nil unless the passage has all the words. So an index may offer too much, such as a
// reply that once ended in the first half of a word.
func (q Query) Match(session *messages.SessionInfo, p Passage) *messages.SearchMatch {
	text := p.Item.GetText()
	found, last := map[string]int{}, 0
	for at, word := range words(text) {
		if q.words[word] {
			if found[word], last = at, at; len(found) == len(q.words) {
				break
			}
		}
	}
	if len(found) == 0 || len(found) < len(q.words) {
		return nil
	}
	// The word that came last is likely to be the rarest. The snippet has it, and the others that are near.
	first := last
	for _, at := range found {
		if last-at <= snippetBytes-2*leadBytes {
			first = min(first, at)
		}
	}
	item := proto.CloneOf(p.Item)
	item.Text = snippet(text, first)
	transcript.MarkRewound([]*messages.HistoryItem{item}, session.GetRewinds())
	return &messages.SearchMatch{Session: session.GetId(), Name: session.GetName(), Labels: session.GetLabels(), Item: item}
}

// snippet returns the part of a text from just before an offset, with an ellipsis for each end that is cut.
func snippet(text string, at int) string {
	start := max(0, min(at-leadBytes, len(text)-snippetBytes))
	end := min(len(text), start+snippetBytes)
	for start < at && !utf8.RuneStart(text[start]) {
		start++
	}
	for end > at && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	part := strings.Clone(text[start:end])
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += "…"
	}
	return part
}
