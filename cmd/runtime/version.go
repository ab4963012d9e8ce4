package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

// version is set by a release build, with -ldflags "-X main.version=…".
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}

func (a *app) versionVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  runtime version",
		Args:    takes(),
		RunE: a.alone(func(context.Context, []string) error {
			if a.json {
				return a.printJSON(&messages.GetServerResponse{Version: currentVersion()})
			}
			fmt.Fprintln(a.Out, "runtime", currentVersion())
			return nil
		}),
	}
}
