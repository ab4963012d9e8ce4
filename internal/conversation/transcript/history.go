package transcript

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	defaultPage = 100
	largestPage = 1000
	// A page ends with the item that takes it past pageBytes.
	pageBytes = 1 << 20
)

// History returns a page of the user's transcript, oldest first. Unlike what an agent is shown,
// it goes across resets, and has notices and the messages of runs that ended or are starting unsent.
func History(ctx context.Context, log Log, pageSize uint32, pageToken string) (*messages.HistoryResponse, error) {
	var from Position
	if pageToken != "" {
		var ok bool
		if from, ok = Parse(pageToken, nil); !ok {
			return nil, badToken()
		}
	}
	page, err := readPage(ctx, log, int(min(cmp.Or(pageSize, defaultPage), largestPage)), from)
	if pageToken != "" && errors.Is(err, errNoEvent) {
		return nil, badToken()
	}
	return page, err
}

func badToken() error {
	return fault.New(fault.Invalid, "the page token is not from this session's history; start again with none")
}

func readPage(ctx context.Context, log Log, size int, from Position) (*messages.HistoryResponse, error) {
	if from.after > 0 {
		if _, err := log.Event(ctx, from.after, nil); err != nil {
			return nil, err
		}
	}
	reader := NewReader(log, from)
	reader.forUser = true
	page := &messages.HistoryResponse{}
	for bytes := 0; len(page.Items) < size && bytes < pageBytes; {
		next, err := reader.Next(ctx)
		if err != nil {
			return nil, err
		}
		if next == nil {
			return page, nil
		}
		page.Items = append(page.Items, next)
		bytes += len(next.GetText())
	}
	more, err := reader.More(ctx)
	if err != nil {
		return nil, err
	}
	if more {
		page.NextPageToken = reader.Position().Token(nil)
	}
	return page, nil
}
