package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/event"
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
	listed, err := c.list(ctx, object{"cwd": c.spec.Cwd})
	for _, item := range listed {
		if c.inFolder(item) {
			all = append(all, readConversation(item))
		}
	}
	return all, err
}

// list returns the entries of all pages.
func (c *conn) list(ctx context.Context, params object) (all []gjson.Result, _ error) {
	for seen := 0; seen < mostListed; {
		pages := make(chan gjson.Result, 1)
		if err := c.callLoggedIn(ctx, "session/list", params, func(result gjson.Result) error {
			pages <- gjson.Parse(strings.Clone(result.Raw))
			return nil
		}); err != nil {
			return nil, err
		}
		page := <-pages
		listed, next := page.Get("sessions").Array(), page.Get("nextCursor").Str
		if all = append(all, listed...); next == "" {
			break
		}
		params["cursor"], seen = next, seen+max(len(listed), 1)
	}
	return all, nil
}

// inFolder is needed as not every agent heeds the folder that it is asked for.
func (c *conn) inFolder(item gjson.Result) bool {
	cwd := item.Get("cwd").Str
	theirs, _ := os.Stat(cwd)
	ours, _ := os.Stat(c.spec.Cwd)
	return cwd == "" || cwd == c.spec.Cwd || os.SameFile(theirs, ours)
}

// lookUp returns a native session's title, or refuses it. Some agents load from any folder, and some make up what they cannot find.
func (c *conn) lookUp(ctx context.Context, nativeID string) (title string, _ error) {
	if !c.can.list {
		return "", nil
	}
	params := object{}
	if c.known.unlisted == "" {
		params["cwd"] = c.spec.Cwd
	}
	listed, err := c.list(ctx, params)
	switch at := slices.IndexFunc(listed, func(item gjson.Result) bool { return item.Get("sessionId").Str == nativeID }); {
	case err != nil, at < 0 && c.known.unlisted != "":
		return "", err
	case at < 0 || !c.inFolder(listed[at]):
		return "", fault.New(fault.ResumeFailed, "it is not in that folder's list; list the conversations, and name one of those")
	default:
		return listed[at].Get("title").Str, nil
	}
}

func readConversation(item gjson.Result) *messages.Conversation {
	found := &messages.Conversation{Id: str(item, "sessionId"), Title: str(item, "title")}
	if at, err := time.Parse(time.RFC3339, item.Get("updatedAt").Str); err == nil && timestamppb.New(at).IsValid() {
		found.UpdateTime = timestamppb.New(at)
	}
	return found
}

// ReadSession implements [driver.Adoptable].
func (c *conn) ReadSession(ctx context.Context, nativeID string) ([]*messages.Event, error) {
	if !c.can.load {
		return nil, unable{fmt.Errorf("%s cannot show the history of a conversation, so none can be adopted; create a new session", c.agent.Name)}
	}
	title, err := c.lookUp(ctx, nativeID)
	if err != nil {
		return nil, err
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
		if r.record = nil; title != "" {
			const kind = "session_info_update"
			body, _ := json.Marshal(object{"sessionUpdate": kind, "title": title}) // It has only strings.
			history = append(history, event.List(&messages.OtherUpdate{Kind: kind, Json: string(body)})...)
		}
		return history, nil
	}
}
