package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// probesAtOnce keeps the agents, which take up to 600 MB each, from crowding a small machine.
	probesAtOnce = 3
	// shownValues is how many of an option's values are printed. The JSON has them all.
	shownValues = 12
)

// support is what an agent said of itself. Its JSON is released.
type support struct {
	Version string              `json:"version"`
	Load    bool                `json:"load"`
	Resume  bool                `json:"resume"`
	Close   bool                `json:"close"`
	MCPHTTP bool                `json:"mcpHttp"`
	Images  bool                `json:"images"`
	Models  []string            `json:"models"`
	Modes   []string            `json:"modes"`
	Options map[string][]string `json:"options"`
}

// examineAgents reports in the order of the names, each as soon as those before it are done.
func (a *app) examineAgents(ctx context.Context, settings agentruntime.Config, named []string, found func(finding)) error {
	all := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(acp.KnownNames(), maps.Keys(settings.Agents)))))
	names := all
	if len(named) > 0 {
		names = named
	}
	reaper := acp.NewReaper()
	defer func() { _ = reaper.Close() }()
	results := make([]chan finding, len(names))
	for i := range results {
		results[i] = make(chan finding, 1)
	}
	go func() {
		var probes errgroup.Group
		probes.SetLimit(probesAtOnce)
		for i, name := range names {
			probes.Go(func() error {
				result := finding{Check: "agent", Agent: name, Status: findingFailed, Detail: "there is no such agent; the agents are: " + strings.Join(all, ", ")}
				if slices.Contains(all, name) {
					result = examineAgent(ctx, settings, name, len(named) > 0, reaper)
				}
				results[i] <- result
				return nil
			})
		}
	}()
	for i, next := range results {
		a.Progress("starting " + names[i])
		result := <-next
		a.EndProgress()
		found(result)
	}
	return ctx.Err()
}

func examineAgent(ctx context.Context, settings agentruntime.Config, name string, wanted bool, reaper *acp.Reaper) finding {
	configured := settings.Agents[name]
	agent := acp.Agent{
		Name: name, Command: configured.Command, Env: environ.With(environ.Inherited(home.AgentEnv()), configured.Env),
		ErrorPhrases: settings.ErrorPhrases, Limits: limits.Limits(settings.Limits).OrDefault(), Reaper: reaper,
	}
	result := finding{Check: "agent", Agent: name, Status: findingFailed}
	if install, missing := agent.Missing(); missing && !wanted && !mentions(settings, name) {
		result.Status, result.Detail = findingMissing, "install it with: "+install
		return result
	}
	scratch, err := os.MkdirTemp("", "runtime-doctor-")
	if err != nil {
		result.Detail = fmt.Sprintf("there is no scratch folder to start it in: %v; check TMPDIR", err)
		return result
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	ctx, cancel := context.WithTimeout(ctx, agent.Limits.StartTimeout)
	defer cancel()

	said, err := agent.Probe(ctx, scratch)
	if said != nil {
		result.support = supportOf(said)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		result.Detail = fmt.Sprintf("it was not ready within %v; check that its command starts it in ACP mode", agent.Limits.StartTimeout)
	case err != nil:
		result.Detail = err.Error()
	default:
		result.Status, result.Detail = findingOK, cmp.Or(said.Release, "it does not say its version")
	}
	return result
}

// mentions reports whether the configuration counts on an agent.
func mentions(settings agentruntime.Config, name string) bool {
	for _, profile := range settings.Profiles {
		if profile.Agent == name || slices.Contains(profile.Fallback, name) {
			return true
		}
	}
	_, configured := settings.Agents[name]
	return configured
}

func supportOf(said *acp.Support) *support {
	values := func(option *messages.Option) []string { return append([]string{}, option.GetValues()...) }
	s := &support{
		Version: said.Release, Load: said.Load, Resume: said.Resume, Close: said.Close, MCPHTTP: said.HTTP, Images: said.Images,
		Models: values(said.Catalog.GetModel()), Modes: values(said.Catalog.GetMode()), Options: map[string][]string{},
	}
	for _, option := range said.Catalog.GetOptions() {
		s.Options[option.GetId()] = values(option)
	}
	return s
}

func (s *support) lines() []string {
	if s == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("load: %s, resume: %s, close: %s, MCP over HTTP: %s, images: %s",
		yesNo(s.Load), yesNo(s.Resume), yesNo(s.Close), yesNo(s.MCPHTTP), yesNo(s.Images))}
	list := func(title string, values []string) {
		if more := len(values) - shownValues; more > 0 {
			values = append(values[:shownValues:shownValues], fmt.Sprintf("and %d more (see --json)", more))
		}
		if len(values) > 0 {
			lines = append(lines, title+": "+strings.Join(values, ", "))
		}
	}
	list("models", s.Models)
	list("modes", s.Modes)
	for _, id := range slices.Sorted(maps.Keys(s.Options)) {
		list("option "+id, s.Options[id])
	}
	return lines
}
