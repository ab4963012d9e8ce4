package agentruntime

import (
	"context"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Config configures a runtime. Only one of Dir, Store and Cluster is required.
type Config struct {
	// Dir is the folder of the embedded SQLite database. It is made if it is missing.
	Dir string
	// Store is used in place of Dir. The caller closes it, after the runtime.
	Store store.Store
	// Cluster makes the runtime a node of a cluster, whose database is its store.
	Cluster *Cluster
	// WorkspaceDir is the folder of this machine's worktrees and checkpoints. By default it is
	// "workspaces" in Dir. With Store or Cluster, no session can have either until it is set.
	WorkspaceDir string

	// Agents adds to, or changes, the agents that are known without configuration:
	// claude, cline, codex, copilot, gemini, kilo, opencode and qwen.
	Agents map[string]Agent
	// Profiles are named sets of settings. A session takes a copy when it starts on one.
	Profiles map[string]Profile
	// MCPServers are the servers that agents, profiles and sessions may name.
	MCPServers map[string]MCPServer
	// ErrorPhrases extends the table by which agents' errors are classified. An error that
	// holds one of the phrases, in any case, gets its code.
	ErrorPhrases map[messages.FailureCode][]string
	// SkillDirs are searched for skills after the working folder and the user's home.
	SkillDirs []string
	// Sandbox changes what the agents of sandboxed sessions can reach.
	Sandbox Sandbox
	// Checks are what [UntilCheck] may name.
	Checks map[string]Check
	// Reload, if set, is called whenever one of the seven fields above is needed, and those
	// of its result are used instead. No other field of the result ever is.
	Reload func(context.Context) (Config, error)

	// HomeSkills lets sessions use the skills in the user's home.
	HomeSkills bool
	// Env is the environment that agents inherit, as KEY=VALUE. If it is nil they get only
	// the host's paths, locale, proxy and certificate settings, and so none of its keys.
	Env []string
	// Launch, if set, is called before each start of an agent's process, and may change how it starts:
	// to add a tenant's credentials, say, or its MCP servers. Nothing that it sets is stored.
	Launch func(context.Context, *Launch) error
	// Tools are the host's own, which the agent of every session can call. They
	// are fixed when the runtime opens, so the model's prompt cache holds.
	Tools []Tool
	// BeforeRun, if set, is called before a run's message goes to the agent, and may be called again after
	// a crash. An error, a panic or Limits.HookTimeout fails the run with [ErrRefused].
	BeforeRun func(context.Context, Call, *messages.UserMessage) error
	// Permit, if set, is asked about each permission request, unless a deny rule stops it or
	// its tool is trusted. An error, a panic or Limits.HookTimeout denies the request.
	Permit func(context.Context, Call, *messages.ToolCall) (Decision, error)

	// Limits changes the runtime's numbers.
	Limits Limits
	// TenantLabel is the key of the label that says whose a session is. Runs that wait for
	// room are admitted in turn by its value, and Limits.TenantProcesses applies to each value.
	TenantLabel string

	// Logger gets no prompts and no secrets. By default nothing is logged.
	Logger *slog.Logger
	// Metrics gets the runtime's metrics until it is closed. Two runtimes that share a registry
	// need a label each, from [prometheus.WrapRegistererWith]. By default there are none.
	Metrics prometheus.Registerer
	// TracerProvider gets a span for each run and attempt. By default there are none.
	TracerProvider trace.TracerProvider
	// ActorSystem hosts the runtime's actors. By default the runtime has one of its own.
	ActorSystem *actor.ActorSystem
	// Clock drives every time-out of the actors. By default it is the system's.
	Clock Clock
}

// Cluster is the way into a cluster. Package cluster makes it.
type Cluster = node.Cluster

// Agent says how to start an agent.
type Agent struct {
	// Command is a program that speaks ACP on its standard input and output, and its
	// arguments. A known agent has a default.
	Command []string
	// Env adds to the environment that the program inherits.
	Env map[string]string
	// Provider is an agent written in Go, in place of Command.
	Provider driver.Provider
	// MCPServers names servers that each of its sessions gets.
	MCPServers []string
	// UnlistedModels permits models that the agent accepts but does not list.
	UnlistedModels bool
}

// Profile is an agent with settings. Empty fields are left to the agent.
type Profile struct {
	Agent       string
	Model       string
	Mode        string
	Options     map[string]string
	Permissions Policy
	// Allow and Deny are permission rules, which a new session gets beside its own.
	// A session that moves to the profile gets only Deny, since a move never allows more.
	Allow, Deny []string
	// Workspace applies to a session that starts on the profile.
	Workspace Workspace
	// Setup is a shell command that prepares a new worktree. It ends before the agent starts.
	Setup string
	// Fallback names the profiles or agents to move to at a usage limit, in order.
	Fallback []string
	// MCPServers names servers that a session gets when it starts on this profile, or moves to it.
	MCPServers []string
	// Instructions are the standing instructions of a session that starts on the profile, and has none of its own.
	Instructions string
	// CarryOn gives every run the option [CarryOn].
	CarryOn bool
	// Delegates names the profiles that the agent may hand tasks to. Only with some does it get the tools for that.
	Delegates []string
}

// MCPServer is a server of tools for agents: a program, or else an HTTP address.
// Sessions store only its name.
type MCPServer struct {
	// Command is the program and its arguments, and Env adds to its environment.
	Command []string
	Env     map[string]string
	// URL is the address, and Headers go with each request to it.
	URL     string
	Headers map[string]string
}

// Launch describes one start of an agent's process.
type Launch struct {
	// These five say what is being started, with the name and labels as they are now. Changing them has no effect.
	SessionID   string
	SessionName string
	Labels      map[string]string
	Cwd         string
	Agent       string

	// Command is the program and its arguments. The program is looked up on the PATH in Env.
	Command []string
	// Env is the whole environment, as KEY=VALUE.
	Env []string
	// MCPServers begins empty, and takes more servers for this process, by name.
	// One replaces a configured server of that name.
	MCPServers map[string]MCPServer
	// SkillDirs takes more folders of skills for this session, which are searched before Config.SkillDirs.
	// They hold until its agent next starts, so a parked session keeps them. A runtime that
	// has not yet started the session's agent does not know them: until the first prompt,
	// [Session.Skills] leaves them out, and [Session.ReloadSkills] takes them for removed.
	SkillDirs []string
}

// Policy says who answers an agent's permission requests. It sees only what the
// agent asks, so it is not a sandbox.
type Policy = messages.PermissionPolicy

// The permission policies. A session's default is PolicyAsk.
const (
	PolicyAsk   = messages.PermissionPolicy_PERMISSION_POLICY_ASK
	PolicyReads = messages.PermissionPolicy_PERMISSION_POLICY_READS
	PolicyAllow = messages.PermissionPolicy_PERMISSION_POLICY_ALLOW
	PolicyDeny  = messages.PermissionPolicy_PERMISSION_POLICY_DENY
)

// Limits holds the runtime's numbers. Zero means the default.
//
// These fields are of type int:
//
//   - Processes is how many agents may be live. Default 64.
//   - Starting is how many processes of one agent may be starting. Default 8.
//   - TenantProcesses is how many of them may have one value of Config.TenantLabel. By default there is no such cap.
//   - Queue is how many runs may wait in one session. Default 64.
//   - PromptBytes is the largest prompt. Default 32 MiB.
//   - LineBytes is the longest line from an agent. Default 64 MiB.
//   - OutputBytes is the memory for what all agents have sent and is not yet stored. A line counts three times its size. Default 256 MiB.
//   - SkillBytes is the largest skill file. Default 1 MiB.
//   - Nesting is the deepest JSON from an agent, and YAML in a skill. Default 200.
//   - HandoffBytes is the largest handoff. Default 64,000.
//   - Window is the context window, in tokens, of an agent that does not report its own. Default 128,000.
//   - Depth is how many levels of children a session may have. Default 2.
//   - Children is how many children of one session may be at work. Default 8.
//
// These are of type [time.Duration]:
//
//   - StartTimeout bounds starting an agent and restoring its settings. Default 1 minute.
//   - StopTimeout is how long a stopped turn may go on before its agent is killed. Default 5 seconds.
//   - StallAfter is the silence in a turn after which a notice is published. Default 2 minutes.
//   - ParkAfter is how long an idle agent stays live. Default 15 minutes.
//   - BackgroundWork is how long a silent tool call outside a turn keeps its agent from being parked. Default 1 hour.
//   - UnloadAfter is how long an idle session with no agent stays in memory. Default 1 minute.
//   - HookTimeout bounds a call of BeforeRun, of Permit, and of a tool that has no Timeout. Default 1 minute.
//   - RequestTimeout is for sessions that have none of their own. By default a request waits for ever.
//   - StoreRetry is how long a failing write is tried again. Default 5 seconds, and on a node its lease.
type Limits limits.Limits

// Clock is a source of time, which a test can replace.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f, which does not block, once d has passed. Like [time.Timer.Stop],
	// stop reports whether it prevented the call.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}
