package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/messages"
)

// builder fills in a File, one section at a time.
type builder struct {
	reader
	File
	// agents is every name that needs no command, and then every name that has one.
	agents map[string]bool
}

func newBuilder(source Source) *builder {
	b := &builder{reader: reader{file: source.Path}, agents: map[string]bool{}}
	b.Runtime = agentruntime.Config{
		Agents:       map[string]agentruntime.Agent{},
		Profiles:     map[string]agentruntime.Profile{},
		MCPServers:   map[string]agentruntime.MCPServer{},
		ErrorPhrases: map[messages.FailureCode][]string{},
	}
	for _, name := range acp.KnownNames() {
		b.agents[name] = true
	}
	for name, command := range source.Builtin {
		b.agents[name] = true
		b.Runtime.Agents[name] = agentruntime.Agent{Command: command}
	}
	return b
}

func (b *builder) document(root *node) {
	b.table(root, keys{
		"skills":      func(n *node) { b.Runtime.SkillDirs = b.list(n, b.path) },
		"agents":      b.each(b.agent),
		"profiles":    b.each(b.profile),
		"mcp_servers": b.each(b.server),
		"checks":      b.each(b.check),
		"errors":      b.phrases,
		"sandbox":     b.sandbox,
		"limits":      b.limits,
		"cluster":     b.cluster,
	})
	for _, check := range b.references {
		check()
	}
	// Exiting sooner would end idle agents before their time.
	parkAfter := limits.Limits(b.Runtime.Limits).OrDefault().ParkAfter
	b.ExitAfter = cmp.Or(b.ExitAfter, max(parkAfter, 15*time.Minute))
}

func (b *builder) each(read func(*node)) func(*node) {
	return func(section *node) {
		for _, entry := range b.entries(section) {
			if strings.TrimSpace(entry.key) == "" {
				b.fail(entry, "a name in %s is empty", section.path)
			}
			read(entry)
		}
	}
}

func (b *builder) agent(table *node) {
	agent := b.Runtime.Agents[table.key]
	b.table(table, keys{
		"command":         func(n *node) { agent.Command = b.command(n) },
		"env":             func(n *node) { agent.Env = b.dictionary(n, b.text) },
		"mcp_servers":     func(n *node) { agent.MCPServers = b.list(n, b.serverName) },
		"unlisted_models": func(n *node) { agent.UnlistedModels = b.flag(n) },
	})
	if agent.Command == nil && !b.agents[table.key] {
		b.fail(table, `%s has no command; add one, such as: command = ["my-agent", "--acp"]`, table.path)
	}
	b.agents[table.key] = true
	b.Runtime.Agents[table.key] = agent
}

func (b *builder) profile(table *node) {
	var profile agentruntime.Profile
	instructed := 0
	b.table(table, keys{
		"agent":       func(n *node) { profile.Agent = b.agentName(n) },
		"model":       func(n *node) { profile.Model = b.trimmed(n) },
		"mode":        func(n *node) { profile.Mode = b.trimmed(n) },
		"options":     func(n *node) { profile.Options = b.dictionary(n, b.trimmed) },
		"permissions": func(n *node) { profile.Permissions = b.policy(n) },
		"allow":       func(n *node) { profile.Allow = b.list(n, b.pattern) },
		"deny":        func(n *node) { profile.Deny = b.list(n, b.pattern) },
		"fallback":    func(n *node) { profile.Fallback = b.list(n, b.word) },
		"mcp_servers": func(n *node) { profile.MCPServers = b.list(n, b.serverName) },
		"worktree":    func(n *node) { profile.Workspace.Worktree = b.flag(n) },
		"base":        func(n *node) { profile.Workspace.Base = b.word(n) },
		"checkpoints": func(n *node) { profile.Workspace.Checkpoints = b.flag(n) },
		"sandbox":     func(n *node) { profile.Workspace.Sandbox = b.flag(n) },
		"setup":       func(n *node) { profile.Setup = b.word(n) },

		"instructions":      func(n *node) { profile.Instructions, instructed = b.word(n), instructed+1 },
		"instructions_file": func(n *node) { profile.Instructions, instructed = b.contents(n), instructed+1 },
		"carry_on":          func(n *node) { profile.CarryOn = b.flag(n) },
		"delegates":         func(n *node) { profile.Delegates = b.list(n, b.profileName) },
	})
	if instructed > 1 {
		b.fail(table, "%s has both instructions and instructions_file; keep one of them", table.path)
	}
	if profile.Workspace.Base != "" && !profile.Workspace.Worktree {
		b.fail(table, "%s has a base, which is for a worktree; add: worktree = true", table.path)
	}
	if profile.Agent == "" {
		b.fail(table, `%s names no agent; add one, such as: agent = "opencode"`, table.path)
	}
	b.Runtime.Profiles[table.key] = profile
}

func (b *builder) check(table *node) {
	var check agentruntime.Check
	b.table(table, keys{
		"command": func(n *node) { check.Command = b.word(n) },
		"timeout": func(n *node) { check.Timeout = b.duration(n) },
	})
	if check.Command == "" {
		b.fail(table, `%s has no command; add one for the shell, such as: command = "make test"`, table.path)
	}
	if b.Runtime.Checks == nil {
		b.Runtime.Checks = map[string]agentruntime.Check{}
	}
	b.Runtime.Checks[table.key] = check
}

func (b *builder) sandbox(table *node) {
	b.table(table, keys{
		"read":  func(n *node) { b.Runtime.Sandbox.Read = b.list(n, b.path) },
		"write": func(n *node) { b.Runtime.Sandbox.Write = b.list(n, b.path) },
	})
}

func (b *builder) policy(n *node) agentruntime.Policy {
	policy, ok := Policy(b.word(n))
	if !ok {
		b.fail(n, "%s is %q, but must be one of: %s", n.path, n.text, strings.Join(Policies(), ", "))
	}
	return policy
}

func (b *builder) pattern(n *node) string {
	pattern := b.word(n)
	if err := permission.Validate(pattern); err != nil {
		b.fail(n, "%s: %v", n.path, err)
	}
	return pattern
}

// Policies lists the names of the permission policies.
func Policies() []string { return []string{"ask", "reads", "allow", "deny"} }

// Policy returns the permission policy of a name, in any case.
func Policy(name string) (agentruntime.Policy, bool) {
	name = fold(name)
	value := messages.PermissionPolicy_value["PERMISSION_POLICY_"+strings.ToUpper(name)]
	return agentruntime.Policy(value), slices.Contains(Policies(), name)
}

func (b *builder) server(table *node) {
	var server agentruntime.MCPServer
	b.table(table, keys{
		"command": func(n *node) { server.Command = b.command(n) },
		"env":     func(n *node) { server.Env = b.dictionary(n, b.text) },
		"url":     func(n *node) { server.URL = b.address(n) },
		"headers": func(n *node) { server.Headers = b.dictionary(n, b.trimmed) },
	})
	switch {
	case (server.Command == nil) == (server.URL == ""):
		b.fail(table, "%s needs either a command or a url", table.path)
	case server.URL != "" && len(server.Env) > 0:
		b.fail(table, "%s has a url, so it takes headers and not env", table.path)
	case server.Command != nil && len(server.Headers) > 0:
		b.fail(table, "%s has a command, so it takes env and not headers", table.path)
	}
	b.Runtime.MCPServers[table.key] = server
}

func (b *builder) address(n *node) string {
	address := b.word(n)
	if u, err := url.Parse(address); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		b.fail(n, "%s must be an address that starts with http:// or https://", n.path)
	}
	return address
}

func (b *builder) phrases(table *node) {
	known := keys{}
	for _, code := range []messages.FailureCode{
		fault.ContextExhausted, fault.UsageLimit, fault.LoginNeeded, fault.ResumeFailed, fault.AgentUnavailable,
	} {
		known[fold(code.Error())] = func(n *node) { b.Runtime.ErrorPhrases[code] = b.list(n, b.word) }
	}
	b.table(table, known)
}

func (b *builder) limits(table *node) {
	l := &b.Runtime.Limits
	var capped *node
	b.table(table, keys{
		"processes":       func(n *node) { l.Processes = b.count(n) },
		"starting":        func(n *node) { l.Starting = b.count(n) },
		"queue":           func(n *node) { l.Queue = b.count(n) },
		"nesting":         func(n *node) { l.Nesting = b.count(n) },
		"window":          func(n *node) { l.Window = b.count(n) },
		"start_timeout":   func(n *node) { l.StartTimeout = b.duration(n) },
		"stop_timeout":    func(n *node) { l.StopTimeout = b.duration(n) },
		"stall_after":     func(n *node) { l.StallAfter = b.duration(n) },
		"park_after":      func(n *node) { l.ParkAfter = b.duration(n) },
		"background_work": func(n *node) { l.BackgroundWork = b.duration(n) },
		"unload_after":    func(n *node) { l.UnloadAfter = b.duration(n) },
		"store_retry":     func(n *node) { l.StoreRetry = b.duration(n) },
		"exit_after":      func(n *node) { b.ExitAfter = b.duration(n) },
		"prompt_bytes":    func(n *node) { l.PromptBytes = b.size(n) },
		"line_bytes":      func(n *node) { l.LineBytes = b.size(n) },
		"output_bytes":    func(n *node) { l.OutputBytes = b.size(n) },
		"skill_bytes":     func(n *node) { l.SkillBytes = b.size(n) },
		"handoff_bytes":   func(n *node) { l.HandoffBytes = b.size(n) },

		"request_timeout":  func(n *node) { l.RequestTimeout = b.duration(n) },
		"depth":            func(n *node) { l.Depth = b.count(n) },
		"children":         func(n *node) { l.Children = b.count(n) },
		"tenant_label":     func(n *node) { b.Runtime.TenantLabel = b.word(n) },
		"tenant_processes": func(n *node) { l.TenantProcesses, capped = b.count(n), n },
	})
	if capped != nil && b.Runtime.TenantLabel == "" {
		b.fail(capped, `%s needs the label that says whose a session is; add one, such as: tenant_label = "team"`, capped.path)
	}
}
