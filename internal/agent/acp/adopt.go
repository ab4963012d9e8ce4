package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// mostListed ends a list whose pages never do.
const mostListed = 10_000

// unable is an [errors.ErrUnsupported] in words of its own.
type unable struct{ error }

func (unable) Unwrap() error { return errors.ErrUnsupported }

// ListSessions implements [driver.Adoptable].
func (c *conn) ListSessions(ctx context.Context) (all []*messages.Conversation, _ error) {
	if !c.can.list {
		return nil, unable{fmt.Errorf("%s cannot list its conversations; find the id in its own program, and adopt that", c.agent.Name)}
	}
	for params, seen := (object{"cwd": c.spec.Cwd}), 0; seen < mostListed; {
		pages := make(chan gjson.Result, 1)
		if err := c.callLoggedIn(ctx, "session/list", params, func(result gjson.Result) error {
			pages <- gjson.Parse(strings.Clone(result.Raw))
			return nil
		}); err != nil {
			return nil, err
		}
		page := <-pages
		listed := page.Get("sessions").Array()
		for _, item := range listed {
			// Not every agent heeds the folder that it is asked for.
			if cwd := item.Get("cwd").Str; cwd == "" || sameFolder(cwd, c.spec.Cwd) {
				all = append(all, readConversation(item))
			}
		}
		next := page.Get("nextCursor").Str
		if next == "" {
			return all, nil
		}
		params["cursor"], seen = next, seen+max(len(listed), 1)
	}
	return all, nil
}

func readConversation(item gjson.Result) *messages.Conversation {
	found := &messages.Conversation{Id: str(item, "sessionId"), Title: str(item, "title")}
	if at, err := time.Parse(time.RFC3339, item.Get("updatedAt").Str); err == nil && timestamppb.New(at).IsValid() {
		found.UpdateTime = timestamppb.New(at)
	}
	return found
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || os.SameFile(first, second)
}

// ReadSession implements [driver.Adoptable].
func (c *conn) ReadSession(ctx context.Context, nativeID string) ([]*messages.Event, error) {
	if !c.can.load {
		return nil, unable{fmt.Errorf("%s cannot show the history of a conversation, so none can be adopted; create a new session", c.agent.Name)}
	}
	c.locked(func() { c.sessions.recording = true })
	loaded, err := c.LoadSession(ctx, nativeID)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(loaded.ID, nativeID)
	c.awaitRest(ctx, id)

	c.mu.Lock()
	defer c.mu.Unlock()
	// A part of the history must not pass for the whole.
	switch r := c.sessions.open[id].replaying(); {
	case c.cause != nil || ctx.Err() != nil:
		return nil, cmp.Or(c.cause, ctx.Err())
	case r == nil || r.late() && time.Since(r.heard) < emptyQuiet:
		return nil, fault.New(fault.TimedOut, "%s did not finish showing the history of the conversation; try again", c.agent.Name)
	case r.record.size > adoption.HistoryBytes:
		return nil, adoption.TooLong()
	default:
		history := r.record.events()
		r.record = nil
		return history, nil
	}
}
