package acp

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/messages"
)

// known is one kind of agent: how to get it, and how it departs from the protocol.
type known struct {
	name    string
	command []string
	// pkg is the npm package, at the newest version that the quirks were measured on.
	pkg string
	// info is the name that it gives in the handshake.
	info string
	// upTo is the last version that the row is for, if a later one has a row of its own with the same info.
	upTo  string
	login string
	// keyLogin is set if it ignores a key until it is told to log in with it.
	keyLogin *keyLogin
	// checkedKeys maps the methods that would delete a saved login to the variable of their key, which works without them.
	checkedKeys map[string]string

	// asking is a mode in which it asks before it changes anything, and unasking are those in which it does not.
	asking   string
	unasking []string
	// resets are its commands that clear the conversation.
	resets []string

	// grace is how long it may take to exit once its stdin is closed.
	grace time.Duration
	// replayQuiet is how long it must be silent after a load's response for the replay to be over.
	replayQuiet time.Duration
	// lateReplay says that all that it says between a load and the next prompt is history, however late.
	lateReplay bool
	// minuteFiles is set if a load would destroy the session's own file.
	minuteFiles *minuteFiles
	// preamble starts a replayed user message that the agent made up itself.
	preamble string
	// modeText starts a text chunk that is really a change of mode.
	modeText string
	// modeNotice and modelNotice are the methods of its own notifications of a change.
	modeNotice, modelNotice string
	// dropsBlobs says that it ignores an embedded file that is not text.
	dropsBlobs bool
	// dropsEmbedded says that it passes on only the name of any embedded file.
	dropsEmbedded bool
	// dropsImages says that it claims to take images, and ignores them.
	dropsImages bool
	// dropsPrograms says that it ignores an MCP server that is a program.
	dropsPrograms bool
	// filesHideImages says that it ignores a prompt's images if the prompt also embeds or links a file.
	filesHideImages bool
	// impatient says that it soon gives up on an MCP server over HTTP, silently, and waits longer for a program.
	impatient bool
	// onlyAsks says that a permission request may be its only word of a tool call's start.
	onlyAsks bool
	// questionsPath is where a permission request holds questions for the user, if it asks that way.
	questionsPath string
	// env has variables that it needs. The user's own values win.
	env map[string]string
	// state is what it writes of its own, and so may in a sandbox.
	state []place
	// confinedEnv is set in a sandbox, whatever the user's own values.
	confinedEnv map[string]string
	// runningTotals says that the token counts of a turn include those of the turns before it.
	runningTotals bool
	// requestTokens is where an update gives the tokens of one request to the model, if the turn's end gives none.
	requestTokens string
	// tokens and cost are what it reports of its spend.
	tokens messages.TokenReports
	cost   messages.CostReports
	// metaPrompt says that it adds to its system prompt from _meta, where it does not offer the protocol's way.
	metaPrompt bool
	// unlisted is its command that begins sessions which it can load, and does not list.
	unlisted string
	// sessionsIn is the folder of its own record of conversations, in the user's home.
	sessionsIn string
	// onlyArchives is its command that deletes a session, if the protocol's call leaves that on the disk.
	onlyArchives string
	disguise     disguise
	tools        toolNaming
}

// Known returns the command of an agent that needs no configuration.
func Known(name string) (command []string, ok bool) {
	if agent := find(func(k *known) bool { return k.name == name }); agent != nil {
		return slices.Clone(agent.command), true
	}
	return nil, false
}

// KnownNames lists those agents, sorted.
func KnownNames() []string {
	names := make([]string, len(knownAgents))
	for i, agent := range knownAgents {
		names[i] = agent.name
	}
	return slices.Compact(names)
}

// Unlisted returns an agent's command whose conversations can be adopted though it does not list them, or "".
// The command that starts the agent is empty unless it is configured.
func Unlisted(name string, command []string) string {
	if len(command) == 0 {
		command = []string{""}
	}
	return guess(name, command).unlisted
}

func (k *known) install() string { return "npm install -g " + k.pkg }

func (k *known) environment(env []string) []string {
	for name, value := range k.env {
		if environ.Get(env, name) == "" {
			env = environ.With(env, map[string]string{name: value})
		}
	}
	return env
}

// guess picks an agent's kind before it has said what it is.
func guess(name string, command []string) *known {
	if agent := find(func(k *known) bool { return k.command[0] == programName(command[0]) }); agent != nil {
		return agent
	}
	if agent := find(func(k *known) bool { return k.name == name }); agent != nil {
		return agent
	}
	return unknownAgent
}

func programName(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func byInfo(info, version string) *known {
	named := func(k *known) bool { return strings.EqualFold(k.info, info) }
	older := func(k *known) bool {
		return named(k) && semver.IsValid("v"+version) && semver.Compare("v"+version, "v"+k.upTo) <= 0
	}
	return cmp.Or(find(older), find(named))
}

func find(match func(*known) bool) *known {
	if i := slices.IndexFunc(knownAgents, match); i >= 0 {
		return knownAgents[i]
	}
	return nil
}
