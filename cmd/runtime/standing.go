package main

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/messages"
)

// standing holds what applies to every run of a session. Each is nil unless its flag was given.
type standing struct {
	instructions   *string
	budget         *messages.Budget
	requestTimeout *durationpb.Duration

	instructionsFile string
}

// standingFlags adds the flags that set shares with the verbs that make a session.
func standingFlags(cmd *cobra.Command) *standing {
	s, flags := new(standing), cmd.Flags()
	flags.Var(parsed(func(text string) error {
		if text == "" && cmd.Name() != "set" {
			return errors.New("it is empty")
		}
		s.instructions = new(validText(text))
		return nil
	}), "instructions", "standing instructions for the agent, as `TEXT`")
	flags.Var(word(&s.instructionsFile), "instructions-file", "read the standing instructions from a `FILE`")
	cmd.MarkFlagsMutuallyExclusive("instructions", "instructions-file")
	flags.Var(parsed(s.setTokens), "budget-tokens", "fail runs once the session has used `N` tokens (0 for no bound)")
	flags.Var(parsed(s.setCost), "budget-cost", "fail runs once the session has cost this `AMOUNT`, in the agent's currency (0 for no bound)")
	flags.Var(parsed(s.setRequestTimeout), "request-timeout", "deny a request or a question that has no answer after this `DURATION` (0 for never)")
	return s
}

func (s *standing) changedBudget() *messages.Budget {
	if s.budget == nil {
		s.budget = new(messages.Budget)
	}
	return s.budget
}

func (s *standing) setTokens(text string) error {
	tokens, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return errors.New("it must be a whole number from 0 in digits alone, such as 200000")
	}
	s.changedBudget().Tokens = &tokens
	return nil
}

func (s *standing) setCost(text string) error {
	cost, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || cost < 0 || math.IsNaN(cost) || math.IsInf(cost, 0) {
		return errors.New("it must be a number from 0 with no currency, such as 2.50")
	}
	s.changedBudget().Cost = &cost
	return nil
}

func (s *standing) setRequestTimeout(text string) error {
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout != 0 {
		err = duration(&timeout)(text)
	}
	s.requestTimeout = durationpb.New(timeout)
	return err
}

// read takes the instructions from their file, if one is named.
func (s *standing) read(ctx context.Context) error {
	if s.instructionsFile == "" {
		return nil
	}
	text, err := readText(ctx, "--instructions-file", s.instructionsFile)
	s.instructions = &text
	return err
}

// addTo completes the request for a new session.
func (s *standing) addTo(ctx context.Context, request *messages.CreateSessionRequest) error {
	if err := s.read(ctx); err != nil {
		return err
	}
	if s.instructions != nil {
		request.Instructions = *s.instructions
	}
	if s.requestTimeout.AsDuration() > 0 {
		request.RequestTimeout = s.requestTimeout
	}
	request.Budget = s.budget
	return nil
}
