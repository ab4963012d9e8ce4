package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	defaultItems = 100
	// itemBytes is about what an item's JSON takes besides its text.
	itemBytes = 40
	// A longer item that matches a query is shown as this much around the match, and a longer tool call as its start.
	excerptBytes = 1000
	queryBytes   = 500
	// searchBytes is how much one call searches before it returns a cursor.
	searchBytes = 32 << 20
)

type historyInput struct {
	Query  string `json:"query,omitempty" jsonschema:"Show only the items that contain this text, in any case."`
	Cursor string `json:"cursor,omitempty" jsonschema:"Where to go on: a cursor from an earlier result. Leave it out to start at the beginning."`
	Limit  int    `json:"limit,omitempty" jsonschema:"The most items to return. The default is 100, and a page of long items is shorter."`
}

// historyPage is JSON, so that no item's text can pose as another item.
type historyPage struct {
	// NextCursor comes first, to survive an agent that cuts long output.
	NextCursor string        `json:"next_cursor,omitempty"`
	Items      []historyItem `json:"items"`
}

type historyItem struct {
	Kind string `json:"kind"`
	// Part is set if Text is not the whole item.
	Part string `json:"part,omitempty"`
	// Cursor leads from an excerpt to the start of its item.
	Cursor string `json:"cursor_to_read_whole,omitempty"`
	Text   string `json:"text"`
}

func (s *Server) readHistory(ctx context.Context, session string, in historyInput) ([]string, error) {
	if len(in.Query) > queryBytes || in.Limit < 0 {
		return nil, fmt.Errorf("a query may have at most %d bytes, and a limit cannot be negative", queryBytes)
	}
	log, resetSeq, err := s.backend.Transcript(ctx, session)
	if err != nil {
		return nil, err
	}
	p := &pager{key: fmt.Appendf(nil, "%s %d %s", s.secret, resetSeq, session), room: pageBytes, page: historyPage{Items: []historyItem{}}}
	from := transcript.After(resetSeq)
	if in.Cursor != "" {
		var ok bool
		if from, ok = transcript.Parse(in.Cursor, p.key); !ok {
			return nil, errors.New("the cursor is mistyped or out of date; start again with none")
		}
	}
	if in.Query != "" {
		if p.query, err = regexp.Compile("(?i)" + regexp.QuoteMeta(in.Query)); err != nil {
			return nil, err
		}
	}
	if err := p.fill(ctx, transcript.NewReader(log, from), int(from.Offset), cmp.Or(in.Limit, defaultItems)); err != nil {
		return nil, err
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(p.page)
	return []string{out.String()}, err
}

// pager fills one page.
type pager struct {
	key   []byte
	query *regexp.Regexp
	room  int
	page  historyPage
}

func (p *pager) fill(ctx context.Context, reader *transcript.Reader, offset, limit int) error {
	for searched := 0; ; offset = 0 {
		if more, err := reader.More(ctx); !more || err != nil {
			return err
		}
		at := reader.Position()
		if len(p.page.Items) >= limit || p.room < excerptBytes || searched > searchBytes {
			p.page.NextCursor = at.Token(p.key)
			return nil
		}
		next, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		searched += itemBytes + len(next.GetText())
		switch text := next.GetText(); {
		case p.query != nil:
			p.addMatch(next, at)
		case offset == 0 && next.GetKind() == messages.HistoryKind_HISTORY_KIND_TOOL && len(text) > excerptBytes:
			// Or a page would be one call's output, and the messages far apart.
			p.add(next, 0, len(work.Head(text, excerptBytes)), p.within(at, 0))
		default:
			if end := p.addFrom(next, max(offset-1, 0)); end < len(text) {
				p.page.NextCursor = p.within(at, end)
				return nil
			}
		}
	}
}

// within returns the cursor that reads an item in full from one of its bytes. The offset in a
// cursor counts from one, since zero stands for a cursor between items.
func (p *pager) within(at transcript.Position, start int) string {
	at.Offset = uint64(start) + 1
	return at.Token(p.key)
}

// addFrom adds what there is room for, and returns where that ends. Only an item larger than a page is split.
func (p *pager) addFrom(item *messages.HistoryItem, offset int) int {
	offset = min(offset, len(item.GetText()))
	rest := item.GetText()[offset:]
	if p.room < len(rest) && len(rest) <= pageBytes {
		return offset
	}
	end := offset + len(work.Head(rest, p.room))
	p.add(item, offset, end, "")
	return end
}

func (p *pager) addMatch(item *messages.HistoryItem, at transcript.Position) {
	text := item.GetText()
	match := p.query.FindStringIndex(text)
	switch {
	case match == nil:
	case len(text) <= excerptBytes:
		p.add(item, 0, len(text), "")
	default:
		start := match[0] - len(work.Tail(text[:match[0]], excerptBytes/3))
		p.add(item, start, start+len(work.Head(text[start:], excerptBytes)), p.within(at, 0))
	}
}

func (p *pager) add(item *messages.HistoryItem, start, end int, cursor string) {
	shown := historyItem{
		Kind: strings.ToLower(strings.TrimPrefix(item.GetKind().String(), "HISTORY_KIND_")),
		Text: item.GetText()[start:end], Cursor: cursor,
	}
	if len(shown.Text) < len(item.GetText()) {
		// The clone lets go of the rest of the item.
		shown.Text, shown.Part = strings.Clone(shown.Text), fmt.Sprintf("bytes %d to %d of %d", start, end, len(item.GetText()))
	}
	p.room -= itemBytes + len(shown.Part) + len(shown.Cursor) + len(shown.Text)
	p.page.Items = append(p.page.Items, shown)
}
