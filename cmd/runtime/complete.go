package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/messages"
)

// completeNames teaches the shell what each verb takes, going by its usage line and its flags.
func (a *app) completeNames(root *cobra.Command) {
	flags := map[string]cobra.CompletionFunc{
		"agent":   a.configured(func(c agentruntime.Config) []string { return slices.AppendSeq(acp.KnownNames(), maps.Keys(c.Agents)) }),
		"profile": a.configured(func(c agentruntime.Config) []string { return slices.Collect(maps.Keys(c.Profiles)) }),
		"mcp":     a.configured(func(c agentruntime.Config) []string { return slices.Collect(maps.Keys(c.MCPServers)) }),
		"model":   a.offered((*messages.Catalog).GetModel),
		"mode":    a.offered((*messages.Catalog).GetMode),
		"cwd":     cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	for _, verb := range root.Commands() {
		for name, complete := range flags {
			if verb.Flags().Lookup(name) != nil {
				_ = verb.RegisterFlagCompletionFunc(name, complete)
			}
		}
		if verb.ValidArgsFunction == nil {
			verb.ValidArgsFunction = a.completeArgument
		}
	}
	mendBuiltIns(root)
}

// mendBuiltIns makes cobra's own two verbs fail on a wrong argument, as all others do.
func mendBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if verb, _, err := root.Find([]string{"help"}); err == nil {
		verb.Example = "  runtime help prompt"
		verb.Args = func(_ *cobra.Command, args []string) error {
			_, _, err := root.Find(args)
			return err
		}
	}
	root.InitDefaultCompletionCmd()
	if verb, _, err := root.Find([]string{"completion"}); err == nil {
		verb.Short = "Print a script that completes verbs, flags and names in your shell"
		verb.Example = "  source <(runtime completion bash)\n  runtime completion fish > ~/.config/fish/completions/runtime.fish"
		verb.Args = cobra.ArbitraryArgs
		verb.RunE = func(*cobra.Command, []string) error { return usageError("name a shell: bash, zsh, fish or powershell") }
	}
}

func (a *app) completeArgument(verb *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	var words []string
	switch usage := append(strings.Fields(verb.Use), ""); {
	case usage[min(len(args)+1, len(usage)-1)] == "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) == 0 && strings.Trim(usage[1], "[]") == "NAME" && verb.Name() != "new":
		a.quietly(verb, func(ctx context.Context) error {
			sessions, err := a.sessions(ctx, new(messages.ListSessionsRequest))
			for _, session := range sessions {
				words = append(words, session.GetName())
			}
			return err
		})
	case len(args) == 1 && verb.Name() == "permit":
		words = []string{"allow", "deny"}
	}
	return matching(words, begun)
}

func (a *app) configured(names func(agentruntime.Config) []string) cobra.CompletionFunc {
	return func(verb *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
		var config agentruntime.Config
		a.quietly(verb, func(context.Context) error {
			source, err := a.configSource("")
			if err != nil {
				return err
			}
			file, err := source.Load()
			config = file.Runtime
			return err
		})
		return matching(names(config), begun)
	}
}

// offered completes to what the session's live agent offers.
func (a *app) offered(option func(*messages.Catalog) *messages.Option) cobra.CompletionFunc {
	return func(verb *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		var values []string
		if len(args) > 0 && verb.Name() == "set" {
			a.quietly(verb, func(ctx context.Context) error {
				response, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: args[0]})
				values = option(response.GetSession().GetCatalog()).GetValues()
				return err
			})
		}
		return matching(values, begun)
	}
}

// quietly does the work of a completion, which has no place for an error and must not hold up the shell.
func (a *app) quietly(verb *cobra.Command, work func(context.Context) error) {
	_ = a.atHome(func(ctx context.Context, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return work(ctx)
	})(verb, nil)
}

// matching leaves out a word with a line break, which the shell would take for two.
func matching(words []string, begun string) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, begun) || strings.Contains(word, "\n") })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}
