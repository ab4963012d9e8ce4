package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/config"
	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// app is what the verbs share.
type app struct {
	stdin io.Reader
	// stdout and stderr are for the scripted agent and the server's log. All else uses the console.
	stdout, stderr io.Writer
	*terminal.Console

	collector collector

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
	root := a.verbsFor(args)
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

// loadConfig reads what configSource names.
func (a *app) loadConfig(demoSessions string) (agentruntime.Config, error) {
	source, err := a.configSource(demoSessions)
	if err != nil {
		return agentruntime.Config{}, err
	}
	file, err := source.Load()
	return file.Runtime, err
}
