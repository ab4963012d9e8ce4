package agentruntime_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// echo is an agent written in Go. It has two modes, starts in "auto" every time, and repeats what it is told.
type echo struct {
	host driver.Host
	mode string
}

func (echo) Start(_ context.Context, _ driver.Spec, host driver.Host) (driver.Conn, error) {
	return &echo{host: host}, nil
}

func (e *echo) NewSession(ctx context.Context) (string, error) {
	return "", e.Set(ctx, "", driver.Setting{Field: "mode", Value: "auto"})
}

func (e *echo) Set(_ context.Context, id string, setting driver.Setting) error {
	e.mode = setting.Value
	mode := &messages.Option{Id: "mode", Current: e.mode, Values: []string{"auto", "plan"}}
	e.host.Report(id, driver.Update{Catalog: &messages.Catalog{Mode: mode}})
	return nil
}

func (e *echo) Prompt(_ context.Context, id string, content []*messages.Content) (driver.Turn, error) {
	reply := &messages.AgentMessage{Text: "(" + e.mode + ") " + content[len(content)-1].GetText()}
	e.host.Report(id, driver.Update{Event: &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: reply}}})
	return driver.Turn{StopReason: "end_turn"}, nil
}

func (*echo) LoadSession(context.Context, string) (driver.Loaded, error) {
	return driver.Loaded{}, messages.FailureCode_FAILURE_CODE_RESUME_FAILED
}
func (*echo) CloseSession(context.Context, string) error { return nil }
func (*echo) Close(context.Context) error                { return nil }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// open returns a runtime in a scratch folder, and the function that removes both.
func open(ctx context.Context) (*agentruntime.Runtime, func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	rt, err := agentruntime.Open(ctx, agentruntime.Config{
		Dir:    dir,
		Agents: map[string]agentruntime.Agent{"echo": {Provider: echo{}}},
	})
	check(err)
	return rt, func() { check(errors.Join(rt.Close(ctx), os.RemoveAll(dir))) }
}

// A reset gives the agent a fresh context. The agent falls back to its default mode, and the session puts "plan" back.
func Example() {
	ctx := context.Background()
	rt, cleanUp := open(ctx)
	defer cleanUp()

	s, err := rt.NewSession(ctx, agentruntime.SessionOptions{Name: "fix-ci", Agent: "echo", Mode: "plan"})
	check(err)
	check(s.Reset(ctx))

	run, err := s.Prompt(ctx, agentruntime.Text("Why is CI red?"))
	check(err)
	result, err := run.Wait(ctx)
	check(err)
	fmt.Println(result.Reply)
	// Output: (plan) Why is CI red?
}

func ExampleRun_Events() {
	ctx := context.Background()
	rt, cleanUp := open(ctx)
	defer cleanUp()
	s, err := rt.NewSession(ctx, agentruntime.SessionOptions{Agent: "echo"})
	check(err)

	run, err := s.Prompt(ctx, agentruntime.Text("hello"))
	check(err)
	for event, err := range run.Events(ctx) {
		check(err)
		switch payload := event.GetPayload().(type) {
		case *messages.Event_AgentMessage:
			fmt.Println(payload.AgentMessage.GetText())
		case *messages.Event_RunEnded:
			fmt.Println(payload.RunEnded.GetStatus().String())
		}
	}
	// Output:
	// (auto) hello
	// RUN_STATUS_COMPLETED
}

func ExampleError() {
	ctx := context.Background()
	rt, cleanUp := open(ctx)
	defer cleanUp()

	_, err := rt.NewSession(ctx, agentruntime.SessionOptions{Agent: "echo", Mode: "yolo"})

	if failure, ok := errors.AsType[*agentruntime.Error](err); ok && errors.Is(err, agentruntime.ErrSettingRefused) {
		setting := failure.GetSetting()
		fmt.Println(setting.GetField(), setting.GetValue(), setting.GetOffered())
	}
	// Output: mode yolo [auto plan]
}
