package wiring

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/node"
)

// machine is the host as a cluster sees it.
type machine struct{ *host }

func (m machine) Start(on node.Lease) node.Local { return m.startLocal(on) }

func (m machine) Limits() limits.Limits { return m.limits }

func (m machine) Logger() *slog.Logger { return m.config.Logger }

func (m machine) Check(ctx context.Context, agent, profile, cwd string) error {
	catalog, err := m.config.Catalog(ctx)
	if err != nil {
		return err
	}
	target, err := catalog.target(agent, profile)
	if err != nil {
		return err
	}
	if err := engine.CheckFolder(cwd); err != nil {
		return err
	}
	return m.installed(catalog, target.Agent, cwd)
}

func (m machine) installed(catalog Catalog, name, cwd string) error {
	agent, err := catalog.agent(name)
	if err != nil || agent.Provider != nil {
		return err
	}
	if _, err := process.Find(agent.Command[0], environ.With(m.inherited, agent.Env), cwd); err != nil {
		return fault.New(fault.LaunchFailed, "the agent %s cannot be started: %v; install it", name, err)
	}
	return nil
}

// wordStart turns a limit's field into its key in the configuration file.
var wordStart = lazy.Regexp(`\B[A-Z]`)

func (m machine) Describe(ctx context.Context) (agents []string, items map[string]string) {
	items = map[string]string{}
	for field, value := range reflect.ValueOf(m.limits).Fields() {
		items["limits."+strings.ToLower(wordStart().ReplaceAllString(field.Name, "_$0"))] = fmt.Sprint(value.Interface())
	}
	catalog, err := m.config.Catalog(ctx)
	if err != nil {
		items["configuration"] = "cannot be read"
		return nil, items
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(catalog.agentNames()))) {
		if m.installed(catalog, name, "") != nil {
			continue
		}
		// Of an environment, only the names: even a digest would let a short secret be guessed.
		a, _ := catalog.agent(name)
		agents, items["agents."+name] = append(agents, name), digest(a.Command, slices.Sorted(maps.Keys(a.Env)), a.MCPServers, a.UnlistedModels)
	}
	for name, p := range catalog.Profiles {
		items["profiles."+name] = fmt.Sprintf("agent=%s model=%s mode=%s options=%v permissions=%v fallback=%v mcp_servers=%v",
			p.Agent, p.Config.GetModel(), p.Config.GetMode(), p.Config.GetOptions(), p.Permissions, p.Fallbacks, p.MCPServers)
		if allow, deny := p.Rules.GetAllow(), p.Rules.GetDeny(); len(allow)+len(deny) > 0 {
			items["profiles."+name] += fmt.Sprintf(" allow=%q deny=%q", allow, deny)
		}
		if p.Instructions != "" || p.CarryOn || len(p.Delegates) > 0 {
			items["profiles."+name] += fmt.Sprintf(" instructions=(%s) carry_on=%t delegates=%v", digest(p.Instructions), p.CarryOn, p.Delegates)
		}
	}
	for name, c := range catalog.Checks {
		items["checks."+name] = digest(c.Command, c.Timeout)
	}
	for _, t := range m.config.Tools {
		items["tools."+t.Name] = digest(t.Description, t.Schema, t.Trusted)
	}
	for name, s := range catalog.MCPServers {
		items["mcp_servers."+name] = digest(s.Command, s.URL, slices.Sorted(maps.Keys(s.Env)), slices.Sorted(maps.Keys(s.Headers)))
	}
	if len(catalog.SkillDirs) > 0 {
		items["skills"] = strings.Join(catalog.SkillDirs, ", ")
	}
	if s := catalog.Sandbox; len(s.Read)+len(s.Write) > 0 {
		items["sandbox"] = fmt.Sprintf("read=%q write=%q", s.Read, s.Write)
	}
	if len(catalog.ErrorPhrases) > 0 {
		items["error_phrases"] = digest(catalog.ErrorPhrases)
	}
	return agents, items
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("digest %x", sum[:4])
}
