// Command provider hosts an agent written in Go. The agent forgets everything when it is
// ended, and its session keeps the mode and the conversation all the same.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/agentruntime/agentruntime"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "provider")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	rt, err := agentruntime.Open(ctx, agentruntime.Config{
		Dir:    dir,
		Agents: map[string]agentruntime.Agent{"counter": {Provider: provider{}}},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(ctx)) }()

	s, err := rt.NewSession(ctx, agentruntime.SessionOptions{Agent: "counter", Mode: "loud"})
	if err != nil {
		return err
	}
	for range 3 {
		run, err := s.Prompt(ctx, agentruntime.Text("apple"))
		if err != nil {
			return err
		}
		result, err := run.Wait(ctx)
		if err != nil {
			return err
		}
		fmt.Println(result.Reply)
		if err := s.Park(ctx); err != nil { // ends the agent
			return err
		}
	}
	return nil
}
