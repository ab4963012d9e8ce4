package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// provider starts agents that count words. One that calls a model has the same shape.
type provider struct{}

func (provider) Start(_ context.Context, _ driver.Spec, host driver.Host) (driver.Conn, error) {
	return &counter{host: host}, nil
}

// counter is one running agent. It holds one conversation at a time, and saves none.
type counter struct {
	host driver.Host
	mode string
	// heard is all that the conversation has been sent: its context.
	heard []string
}

func (c *counter) NewSession(ctx context.Context) (string, error) {
	id := rand.Text()
	c.heard = nil
	return id, c.Set(ctx, id, driver.Setting{Field: "mode", Value: "quiet"})
}

// LoadSession says that the conversation is lost, so the runtime sends its transcript to a new one.
func (*counter) LoadSession(context.Context, string) (driver.Loaded, error) {
	return driver.Loaded{}, messages.FailureCode_FAILURE_CODE_RESUME_FAILED
}

// Set reports what is now in force. The runtime checks that, and sends only values that are offered.
func (c *counter) Set(_ context.Context, id string, setting driver.Setting) error {
	c.mode = setting.Value
	mode := &messages.Option{Id: "mode", Current: c.mode, Values: []string{"quiet", "loud"}}
	c.host.Report(id, driver.Update{Catalog: &messages.Catalog{Mode: mode}})
	return nil
}

// Prompt gets the user's message last, after any handoff.
func (c *counter) Prompt(_ context.Context, id string, content []*messages.Content) (driver.Turn, error) {
	for _, block := range content {
		c.heard = append(c.heard, block.GetText())
	}
	word := c.heard[len(c.heard)-1]
	reply := fmt.Sprintf("heard that %d time(s)", strings.Count(strings.Join(c.heard, "\n"), word))
	if c.mode == "loud" {
		reply = strings.ToUpper(reply)
	}
	piece := &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: reply}}
	c.host.Report(id, driver.Update{Event: &messages.Event{Payload: piece}})
	return driver.Turn{StopReason: "end_turn"}, nil
}

func (*counter) CloseSession(context.Context, string) error { return nil }

func (*counter) Close(context.Context) error { return nil }
