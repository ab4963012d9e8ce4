// Command host embeds the runtime, as another module would. Usage: host DIR AGENT-COMMAND...
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/agentruntime/agentruntime"
)

func main() {
	ctx, dir := context.Background(), os.Args[1]
	rt := must(agentruntime.Open(ctx, agentruntime.Config{
		Dir:    dir,
		Agents: map[string]agentruntime.Agent{"mine": {Command: os.Args[2:]}},
	}))
	s := must(rt.NewSession(ctx, agentruntime.SessionOptions{Name: "main", Agent: "mine", Cwd: dir, Mode: "plan"}))
	run := must(s.Prompt(ctx, agentruntime.Text("Remember MARKER-apple.")))
	result := must(run.Wait(ctx))
	fmt.Printf("%s in %s mode: %s\n", result.Status, must(s.Info(ctx)).GetConfig().GetMode(), result.Reply)
	if err := rt.Close(ctx); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
