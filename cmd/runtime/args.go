package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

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
			hint := ""
			if len(names) > 0 && strings.Contains(names[len(names)-1], "TEXT") {
				hint = "; text with spaces needs quotes"
			}
			return fmt.Errorf("%q is one argument too many%s", args[len(names)], hint)
		}
		for i, arg := range args {
			if arg == "" && !strings.Contains(names[i], "TEXT") {
				return fmt.Errorf("%s is empty", names[i])
			}
		}
		return nil
	}
}
