package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/app/config"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

// parsed is a flag that checks its own value, so that a bad one is a usage error.
type parsed func(string) error

func (p parsed) Set(value string) error { return p(value) }
func (parsed) String() string           { return "" }
func (parsed) Type() string             { return "value" }

// word refuses an empty value. That is usually a shell variable that is not set, and would be taken for no flag.
func word(to *string) parsed {
	return func(value string) error {
		if *to = value; value == "" {
			return errors.New("it is empty")
		}
		return nil
	}
}

// pair collects KEY=VALUE flags. Unlike pflag's own, it leaves commas and quotes alone.
func pair(to *map[string]string) parsed {
	return func(text string) error {
		key, value, found := strings.Cut(text, "=")
		if !found || key == "" {
			return errors.New(`it needs a name, "=" and a value`)
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = value
		return nil
	}
}

// folders collects paths, made absolute here because the server has another working folder.
func folders(to *[]string) parsed {
	return func(path string) error {
		if path == "" {
			return errors.New("it is empty")
		}
		path, err := home.Abs(path)
		*to = append(*to, path)
		return err
	}
}

// id refuses zero, which the API takes for "whichever is current".
func id(to *uint64) parsed {
	return func(text string) (err error) {
		if *to, err = strconv.ParseUint(text, 10, 64); err != nil || *to == 0 {
			return errors.New("an id is a whole number from 1")
		}
		return nil
	}
}

func count(to *uint32) parsed {
	return func(text string) error {
		n, err := strconv.ParseUint(text, 10, 32)
		if *to = uint32(n); err != nil || n == 0 {
			return errors.New("it must be a whole number from 1")
		}
		return nil
	}
}

// duration takes Go's form, which has fractions, and Prometheus's, which has days and weeks.
func duration(to *time.Duration) parsed {
	return func(text string) (err error) {
		if *to, err = time.ParseDuration(text); err != nil {
			var long model.Duration
			long, err = model.ParseDuration(text)
			*to = time.Duration(long)
		}
		if err != nil || *to <= 0 {
			return errors.New("it must be a time above zero with its unit, such as 90s, 10m or 30d")
		}
		return nil
	}
}

// settingsFlags adds --model, --mode and --option, and returns where they go.
func settingsFlags(cmd *cobra.Command) *messages.Settings {
	settings := new(messages.Settings)
	cmd.Flags().Var(word(&settings.Model), "model", "the agent's `MODEL`")
	cmd.Flags().Var(word(&settings.Mode), "mode", "the agent's permission `MODE`, such as plan")
	cmd.Flags().Var(pair(&settings.Options), "option", "another of the agent's options, as `ID=VALUE` (repeatable)")
	return settings
}

func permissionsFlag(cmd *cobra.Command, to *messages.PermissionPolicy) {
	choices := strings.Join(config.Policies(), ", ")
	cmd.Flags().Var(parsed(func(name string) error {
		policy, ok := config.Policy(name)
		if !ok {
			return errors.New("it must be one of: " + choices)
		}
		*to = policy
		return nil
	}), "permissions", "the `POLICY` for the agent's permission requests: "+choices)
	_ = cmd.RegisterFlagCompletionFunc("permissions", cobra.FixedCompletions(config.Policies(), cobra.ShellCompDirectiveNoFileComp))
}

// rulesFlags adds --allow and --deny. The rules stay nil if neither is given.
func rulesFlags(cmd *cobra.Command, to **messages.PermissionRules) {
	rules := new(messages.PermissionRules)
	add := func(patterns *[]string) parsed {
		return func(pattern string) error {
			*to, *patterns = rules, append(*patterns, pattern)
			return nil
		}
	}
	cmd.Flags().Var(add(&rules.Allow), "allow", "allow the commands, paths or MCP tools that match a `PATTERN`, such as 'go test *' (repeatable)")
	cmd.Flags().Var(add(&rules.Deny), "deny", "deny those that match a `PATTERN`, whatever else allows them (repeatable)")
}

// targetFlags adds --agent and --profile, of which one is required.
func targetFlags(cmd *cobra.Command, agent, profile *string) {
	cmd.Flags().Var(word(agent), "agent", "the `AGENT`: "+strings.Join(acp.KnownNames(), ", ")+", demo, or one from the configuration")
	cmd.Flags().Var(word(profile), "profile", "a `PROFILE` from the configuration")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *agent == "" && *profile == "" {
			return errors.New("--agent or --profile is missing")
		}
		return nil
	}
}
