package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// completeNames teaches the shell what each verb takes, going by its usage line and its flags.
func (a *app) completeNames(root *cobra.Command) {
	flags := map[string]cobra.CompletionFunc{
		"agent":   a.configured(func(c agentruntime.Config) []string { return slices.AppendSeq(acp.KnownNames(), maps.Keys(c.Agents)) }),
		"profile": a.configured(func(c agentruntime.Config) []string { return slices.Collect(maps.Keys(c.Profiles)) }),
		"mcp":     a.configured(func(c agentruntime.Config) []string { return slices.Collect(maps.Keys(c.MCPServers)) }),
		"until":   a.configured(func(c agentruntime.Config) []string { return slices.Collect(maps.Keys(c.Checks)) }),
		"model":   a.offered((*messages.Catalog).GetModel),
		"mode":    a.offered((*messages.Catalog).GetMode),
		"cwd":     cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"add-dir": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"unlabel": a.ofSession(func(s *messages.SessionInfo) []string { return slices.Collect(maps.Keys(s.GetLabels())) }),
		"remove-rule": a.ofSession(func(s *messages.SessionInfo) []string {
			return slices.Concat(s.GetRules().GetAllow(), s.GetRules().GetDeny())
		}),
		"request":  a.ofSession(func(s *messages.SessionInfo) []string { return ids(s.GetRequests()) }),
		"question": a.ofSession(func(s *messages.SessionInfo) []string { return ids(s.GetQuestions()) }),
	}
	for _, name := range []string{
		"allow", "deny", "base", "run", "key", "label", "cursor", "limit", "instructions", "budget-tokens", "budget-cost",
		"timeout", "request-timeout", "check-timeout", "older-than", "max-turns",
	} {
		flags[name] = cobra.NoFileCompletions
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
	case len(args) == 0 && strings.Trim(usage[1], "[]") == "NAME" && verb.Name() != "new", strings.Trim(usage[1], "[]") == "NAME...":
		a.quietly(verb, func(ctx context.Context) error {
			sessions, err := a.sessions(ctx, new(messages.ListSessionsRequest))
			for _, session := range sessions {
				if !slices.Contains(args, session.GetName()) {
					words = append(words, session.GetName())
				}
			}
			return err
		})
	case len(args) == 1 && verb.Name() == "permit":
		words = []string{"allow", "deny"}
	case len(args) > 0 && verb.Name() == "answer":
		return a.ofSession(possibleAnswers)(verb, args, begun)
	}
	return matching(words, begun)
}

func (a *app) configured(names func(agentruntime.Config) []string) cobra.CompletionFunc {
	return func(verb *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
		var config agentruntime.Config
		a.quietly(verb, func(context.Context) (err error) {
			config, err = a.loadConfig("")
			return err
		})
		return matching(names(config), begun)
	}
}

// offered completes to what the session's live agent offers.
func (a *app) offered(option func(*messages.Catalog) *messages.Option) cobra.CompletionFunc {
	values := a.ofSession(func(s *messages.SessionInfo) []string { return option(s.GetCatalog()).GetValues() })
	return func(verb *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if verb.Name() != "set" {
			return matching(nil, begun)
		}
		return values(verb, args, begun)
	}
}

// ofSession completes to words from the session that the first argument names.
func (a *app) ofSession(find func(*messages.SessionInfo) []string) cobra.CompletionFunc {
	return func(verb *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		var words []string
		if len(args) > 0 {
			a.quietly(verb, func(ctx context.Context) error {
				response, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: args[0]})
				words = find(response.GetSession())
				return err
			})
		}
		return matching(words, begun)
	}
}

func ids[T interface{ GetId() uint64 }](open []T) (words []string) {
	for _, one := range open {
		words = append(words, strconv.FormatUint(one.GetId(), 10))
	}
	return words
}

// quietly does the work of a completion, which has no place for an error and must not hold up the shell.
func (a *app) quietly(verb *cobra.Command, work func(context.Context) error) {
	_ = a.atHome(func(ctx context.Context, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return work(ctx)
	})(verb, nil)
}

// matching leaves out a word with a control character, which would act on the shell or the terminal.
func matching(words []string, begun string) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, begun) || terminal.Line(word) != word })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}
