//go:build linux

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// reportSize is about how many updates one read of a pipe gives.
const reportSize = 400

// instant is a provider in Go that answers at once. Besides "text", "tools" and "paced" it takes
// "work N": N events of a working agent, which thinks, speaks, calls a tool and gets its result.
type instant struct{ host driver.Host }

func (instant) Start(_ context.Context, _ driver.Spec, host driver.Host) (driver.Conn, error) {
	return instant{host}, nil
}

func (a instant) NewSession(context.Context) (string, error) {
	id := rand.Text()
	a.host.Report(id, driver.Update{Catalog: &messages.Catalog{
		Model: &messages.Option{Id: "model", Current: "only", Values: []string{"only"}},
		Mode:  &messages.Option{Id: "mode", Current: "ask", Values: []string{"ask"}},
	}})
	return id, nil
}

func (instant) LoadSession(context.Context, string) (driver.Loaded, error) {
	return driver.Loaded{}, messages.FailureCode_FAILURE_CODE_RESUME_FAILED
}

func (instant) Set(context.Context, string, driver.Setting) error { return nil }
func (instant) CloseSession(context.Context, string) error        { return nil }
func (instant) Close(context.Context) error                       { return nil }

func (a instant) Prompt(_ context.Context, id string, content []*messages.Content) (driver.Turn, error) {
	kind, number, _ := strings.Cut(content[len(content)-1].GetText(), " ")
	if kind == "paced" {
		return driver.Turn{StopReason: "end_turn"}, a.pace(id, number)
	}
	count, err := strconv.Atoi(number)
	for sent := 0; sent < count; sent += reportSize {
		updates := make([]driver.Update, min(count-sent, reportSize))
		for i := range updates {
			updates[i].Event = scripted(kind, sent+i)
		}
		a.host.Report(id, updates...)
	}
	return driver.Turn{StopReason: "end_turn"}, err
}

func (a instant) pace(id, order string) error {
	var (
		count int
		gap   time.Duration
	)
	if _, err := fmt.Sscan(order, &count, &gap); err != nil {
		return err
	}
	time.Sleep(mathrand.N(gap))
	ticks := time.Tick(gap)
	for range count {
		<-ticks
		chunk := &messages.AgentMessage{Text: fmt.Sprintf("word %d ", time.Now().UnixNano())}
		a.host.Report(id, driver.Update{Event: &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: chunk}}})
	}
	return nil
}

func scripted(kind string, n int) *messages.Event {
	const (
		sentence = "The test fails because the fixture is older than the schema, so I will read the migration. "
		title    = "Read internal/storage/migrations/0042_add_index.sql"
	)
	call := "word " + strconv.Itoa(n)
	switch {
	case kind == "text":
		return &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: call}}}
	case kind == "tools":
		return &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: call, Title: "Read"}}}
	case n%4 == 0:
		return &messages.Event{Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{Text: "Which file?"}}}
	case n%4 == 1:
		return &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: sentence + sentence}}}
	case n%4 == 2:
		return &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: call, Title: title, Kind: "read"}}}
	}
	done := &messages.ToolCall{Id: "word " + strconv.Itoa(n-1), Status: "completed"}
	return &messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: done}}
}
