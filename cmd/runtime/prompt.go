package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) promptVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prompt NAME TEXT",
		Short: "Send a message, and stream the reply",
		Long: `Send a message, and stream the reply to stdout. All else goes to stderr.

A TEXT of "-" reads stdin. Ctrl-C stops this run and waits for its end; a second one leaves at once.
On a terminal you answer the agent's permission requests and questions.
Otherwise they wait for "runtime permit" and "runtime answer".

With --carry-on or --until the run outlives a crash of the server, and this command starts another and goes on.`,
		Example: `  runtime prompt fix-ci "Why is CI red?"
  git diff | runtime prompt review - --timeout 10m
  runtime prompt fix-ci "What is wrong here?" --file screenshot.png
  runtime prompt fix-ci "Run the tests" --key nightly-42 --no-wait
  runtime prompt fix-ci "Fix the tests" --until 'go test ./...' --max-turns 5
  runtime prompt review "Is it safe to merge?" --schema verdict.json`,
		Args: takes("NAME", "[TEXT]"),
	}
	message := messageFlags(cmd)
	var key string
	cmd.Flags().Var(word(&key), "key", "a `KEY` that makes the command safe to repeat: it gives the same run")
	noWait := cmd.Flags().Bool("no-wait", false, "print the run's id once the message is stored, and leave")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request, err := message.request(ctx, a, args[1:])
		if err != nil {
			return err
		}
		request.Session, request.Key = args[0], key
		response, err := a.send(ctx, request)
		switch {
		case err != nil:
			return err
		case response.GetReloaded() != nil:
			return a.printReload(response.GetReloaded())
		case !*noWait && a.inDrawnChat():
			return a.inChat().follow(ctx, response.GetRun())
		case !*noWait || ctx.Err() != nil:
			run := a.newFollower(args[0], response.GetRun())
			run.carriesOn = carriesOn(request.GetOptions())
			return run.follow(ctx, run.stop)
		case a.json:
			return a.printJSON(response)
		default:
			fmt.Fprintln(a.Out, response.GetRun())
			return nil
		}
	})
	return cmd
}

// message holds the flags that prompt and exec share.
type message struct {
	files   []string
	timeout time.Duration
	run     runFlags
}

func messageFlags(cmd *cobra.Command) *message {
	m := new(message)
	cmd.Flags().StringArrayVar(&m.files, "file", nil, "an image or another `FILE` to send along (repeatable)")
	cmd.Flags().Var(duration(&m.timeout), "timeout", "stop the run after this `DURATION`, such as 10m, and exit 3")
	m.run.add(cmd)
	return m
}

func (m *message) request(ctx context.Context, a *app, text []string) (*messages.PromptRequest, error) {
	options, err := m.run.options(ctx)
	if err != nil {
		return nil, err
	}
	content, err := a.content(ctx, text, m.files)
	request := &messages.PromptRequest{Content: content, Env: home.AgentEnv(), Options: options}
	if m.timeout > 0 {
		request.Timeout = durationpb.New(m.timeout)
	}
	return request, err
}

// send sees the call through in spite of Ctrl-C, since only its answer says which run to stop.
func (a *app) send(ctx context.Context, request *messages.PromptRequest) (*messages.PromptResponse, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if request.GetKey() == "" && carriesOn(request.GetOptions()) {
		// The client then sends it again if the server dies before it has answered.
		request.Key = rand.Text()
	}
	return a.api.Prompt(context.WithoutCancel(ctx), request)
}
