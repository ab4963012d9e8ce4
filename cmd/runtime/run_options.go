package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/schema"
	"github.com/agentruntime/agentruntime/messages"
)

// runFlags holds the flags that say how far a run goes by itself.
type runFlags struct {
	carryOn           bool
	until, schemaFile string
	maxTurns          uint32
	checkTimeout      time.Duration
}

func (r *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&r.carryOn, "carry-on", false, "go on after a crash, a dead agent, a full window or a usage limit")
	flags.Var(word(&r.until), "until", "carry on until this shell `COMMAND`, or the configured check of that name, succeeds")
	flags.Var(count(&r.maxTurns), "max-turns", "fail if the check still fails after `N` turns (default 10)")
	flags.Var(duration(&r.checkTimeout), "check-timeout", "the `DURATION` that the check may take each time (default 10m)")
	flags.Var(word(&r.schemaFile), "schema", "print only the final message, which must be JSON that fits the JSON Schema in this `FILE`")
}

// options returns nil if none of the flags was given.
func (r *runFlags) options(ctx context.Context) (_ *messages.RunOptions, err error) {
	if r.until == "" && (r.maxTurns > 0 || r.checkTimeout > 0) {
		return nil, usageError("--max-turns and --check-timeout need --until")
	}
	options := &messages.RunOptions{CarryOn: r.carryOn, Until: r.until, MaxTurns: r.maxTurns}
	if r.checkTimeout > 0 {
		options.CheckTimeout = durationpb.New(r.checkTimeout)
	}
	if r.schemaFile != "" {
		if options.Schema, err = readText(ctx, "--schema", r.schemaFile); err != nil {
			return nil, err
		}
		// The server checks it too, but by then exec has started an agent.
		if err := schema.Check(options.GetSchema()); err != nil {
			return nil, fault.New(fault.Invalid, "--schema %s: %v", r.schemaFile, err)
		}
	}
	if proto.Size(options) == 0 {
		return nil, nil
	}
	return options, nil
}

// carriesOn reports whether a run with these options outlives its server.
func carriesOn(options *messages.RunOptions) bool {
	return options.GetCarryOn() || options.GetUntil() != "" || options.GetCheck() != ""
}
