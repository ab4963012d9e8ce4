package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/config"
	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// Within a group, the verbs stay in the order of their use.
func init() { cobra.EnableCommandSorting = false }

// app is what the verbs share.
type app struct {
	stdin io.Reader
	// stdout and stderr are for the scripted agent and the server's log. All else uses the console.
	stdout, stderr io.Writer
	*terminal.Console

	homeFlag, configFlag string
	addrFlag             []string
	caFlag               string
	json                 bool

	// These are set before a verb's work begins.
	home   home.Dir
	config string
	api    *client.Client
	// working is set once a verb's work begins. An error before that is cobra's, and about usage.
	working bool
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{stdin: stdin, stdout: stdout, stderr: stderr, Console: terminal.NewConsole(stdout, stderr)}
}

// run carries out a command line, and returns its exit status.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if a.api != nil {
		a.api.Close()
	}
	if err == nil {
		err = a.flush()
	}
	status := a.report(ctx, cmd, err)
	_ = a.Flush()
	return status
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "runtime",
		Short: "Host AI coding agents in sessions that keep their settings and their conversation",
		Long: `Host AI coding agents in sessions that keep their settings and their conversation.

Each verb talks to the server of its home, and starts one in the background if there is none.
NAME is a session's name or its id.

Exit status: 0 done, 1 failed, 2 usage, 3 timed out, 4 no such session, 130 interrupted.`,
		Example: `  runtime demo
  runtime new fix-ci --agent opencode --mode plan
  runtime prompt fix-ci "Why is CI red?"
  runtime reset fix-ci`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	flags := root.PersistentFlags()
	flags.Var(word(&a.homeFlag), "home", "`DIR` of the database and the socket (default $AGENTRUNTIME_HOME, else agentruntime in $XDG_STATE_HOME or ~/.local/state)")
	flags.Var(word(&a.configFlag), "config", "configuration `FILE` (default config.toml in the home)")
	flags.Var(parsed(a.addAddresses), "addr", "the `URL` of a remote server, or of several with commas between; the token is $AGENTRUNTIME_TOKEN")
	flags.Var(word(&a.caFlag), "ca", "a PEM `FILE` of the authorities to trust for --addr (default the system's)")
	flags.BoolVar(&a.json, "json", false, "print the API's messages as JSON, one to a line")

	group := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, verb := range verbs {
			verb.GroupID = title
			root.AddCommand(verb)
		}
	}
	group("Start a session:", a.chatVerb(), a.newVerb(), a.execVerb(), a.adoptVerb(), a.forkVerb())
	group("Work with its agent:", a.promptVerb(), a.steerVerb(), a.permitVerb(), a.answerVerb(), a.waitVerb(), a.stopVerb())
	group("Change a session:", a.setVerb(), a.switchVerb(), a.resetVerb(), a.rewindVerb(), a.reloadSkillsVerb(), a.renameVerb(), a.parkVerb(), a.deleteVerb())
	group("Find sessions:", a.listVerb(), a.searchVerb(), a.watchVerb())
	group("Look at one:", a.showVerb(), a.historyVerb(), a.diffVerb(), a.runsVerb(), a.skillsVerb(), a.eventsVerb())
	group("Work from a browser or an editor:", a.webVerb(), a.acpVerb())
	group("Move and back up:", a.exportVerb(), a.importVerb(), a.backupVerb())
	group("Run the server:", a.serveVerb(), a.shutdownVerb(), a.nodesVerb())
	const setUp = "Try it and set it up:"
	group(setUp, a.demoVerb(), a.doctorVerb(), a.versionVerb())
	root.SetHelpCommandGroupID(setUp)
	root.SetCompletionCommandGroupID(setUp)
	root.AddCommand(a.demoAgentVerb())
	a.completeNames(root)
	return root
}

// action is a verb's work.
type action func(ctx context.Context, args []string) error

// alone adapts the work of a verb that needs no home.
func (a *app) alone(work action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.working = true
		return work(cmd.Context(), args)
	}
}

// atHome adapts the work of a verb that needs the home or its server.
func (a *app) atHome(work action) func(*cobra.Command, []string) error {
	return a.alone(func(ctx context.Context, args []string) error {
		if err := a.connect(); err != nil {
			return err
		}
		return work(ctx, args)
	})
}

// connect sets the client, of the servers that --addr names or else of the home's.
func (a *app) connect() error {
	if len(a.addrFlag) > 0 {
		return a.connectRemote()
	}
	if a.caFlag != "" {
		return usageError("--ca is for a remote server; name one with --addr")
	}
	if err := a.findHome(); err != nil {
		return err
	}
	a.api = client.New(client.Options{Home: a.home, Config: a.config, Version: currentVersion()})
	return nil
}

func (a *app) findHome() (err error) {
	if a.home, err = home.Find(a.homeFlag); err == nil && a.configFlag != "" {
		a.config, err = home.Abs(a.configFlag)
	}
	return err
}

// configSource is the configuration, with the scripted agent keeping its sessions in the given folder.
func (a *app) configSource(demoSessions string) (config.Source, error) {
	program, err := os.Executable()
	if err != nil {
		return config.Source{}, fmt.Errorf("this program cannot find its own file: %w", err)
	}
	source := config.Source{Path: a.config, Builtin: map[string][]string{demo.Name: {program, demoAgentVerb, demoSessions}}}
	if source.Path == "" {
		source.Path, source.Optional = a.home.Config(), true
	}
	return source, nil
}

// takesNames accepts any number of sessions, from least on.
func takesNames(least int) cobra.PositionalArgs {
	return func(_ *cobra.Command, names []string) error {
		if len(names) < least {
			return errors.New("NAME is missing")
		}
		if slices.Contains(names, "") {
			return errors.New("NAME is empty")
		}
		return nil
	}
}

// takes accepts the named arguments. Those in brackets may be left out.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		if len(args) > len(names) {
			return fmt.Errorf("%q is one argument too many; text with spaces needs quotes", args[len(names)])
		}
		for i, arg := range args {
			if arg == "" && !strings.Contains(names[i], "TEXT") {
				return fmt.Errorf("%s is empty", names[i])
			}
		}
		return nil
	}
}
