package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func source(t *testing.T, text string) Source {
	t.Helper()
	s := Source{Path: filepath.Join(t.TempDir(), "config.toml"), Builtin: map[string][]string{"demo": {"self"}}}
	require.NoError(t, os.WriteFile(s.Path, []byte(text), 0o600))
	return s
}

func TestEverySectionIsReadHoweverTheFileWasSaved(t *testing.T) {
	user := t.TempDir()
	t.Setenv("HOME", user)
	data, err := os.ReadFile("testdata/full.toml")
	require.NoError(t, err)
	plain := string(data)
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain": plain, "BOM and CRLF": "\ufeff" + crlf, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"case and spacing": strings.NewReplacer(`"reads"`, `" Reads "`, "[limits]", "[ Limits ]", "park_after", "Park-After",
			`"large"`, `"large "`, "8 MiB", "8mib", "processes = 16", `processes = "16"`).Replace(plain),
	} {
		t.Run(name, func(t *testing.T) {
			s := source(t, text)
			dir := filepath.Dir(s.Path)
			file, err := s.Load()
			require.NoError(t, err)
			file.Runtime.Reload = nil
			assert.Equal(t, 90*time.Minute, file.ExitAfter, "the server outlasts its idle agents")
			assert.Equal(t, Cluster{
				Lease: 20 * time.Second, DrainTimeout: 2 * time.Minute, Listen: "0.0.0.0:7001",
				CA: "/etc/ca.pem", Cert: filepath.Join(dir, "node.pem"), Key: filepath.Join(user, "node.key"),
			}, file.Cluster)
			assert.Equal(t, agentruntime.Config{
				SkillDirs: []string{"/srv/skills", filepath.Join(user, "skills"), filepath.Join(dir, "team/skills")},
				Agents: map[string]agentruntime.Agent{
					"demo":  {Command: []string{"self"}},
					"codex": {Env: map[string]string{"RUST_LOG": "warn"}},
					"mine": {
						Command: []string{filepath.Join(dir, "bin/my-agent"), "--acp", filepath.Join(user, "rules.md"), "./as-is"},
						Env:     map[string]string{"MY_FLAG": "1", "GREETING": "héllo"}, MCPServers: []string{"docs"}, UnlistedModels: true,
					},
				},
				Profiles: map[string]agentruntime.Profile{
					"review": {
						Agent: "mine", Model: "large", Mode: "plan", Permissions: agentruntime.PolicyReads,
						Options: map[string]string{"effort": "high", "temperature": "0.70", "budget": "10000", "fast": "true"},
						Allow:   []string{"go test *", "src/**"}, Deny: []string{"*.env"},
						Fallback: []string{"review-on-codex", "demo"}, MCPServers: []string{"files"},
					},
					"review-on-codex": {Agent: "codex", Model: "5.10"},
					"isolated": {
						Agent: "codex", Setup: "npm ci",
						Workspace: agentruntime.Workspace{Worktree: true, Base: "main", Checkpoints: true, Sandbox: true},
					},
				},
				Sandbox: agentruntime.Sandbox{Read: []string{filepath.Join(user, "go"), "/opt"}, Write: []string{filepath.Join(dir, "cache")}},
				MCPServers: map[string]agentruntime.MCPServer{
					"docs":  {URL: "https://docs.example.com/mcp", Headers: map[string]string{"Authorization": "Bearer secret"}},
					"files": {Command: []string{"mcp-files", "."}, Env: map[string]string{"DEPTH": "3"}},
				},
				ErrorPhrases: map[messages.FailureCode][]string{fault.UsageLimit: {"out of credits"}},
				Limits: agentruntime.Limits{
					Processes: 16, ParkAfter: 90 * time.Minute, StopTimeout: 500 * time.Millisecond, PromptBytes: 8 << 20, HandoffBytes: 32_000,
				},
			}, file.Runtime)
		})
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nskils = []":                                              `:2: unknown key "skils"; the keys here are: agents, checks, cluster, errors,`,
		"[agents.a]\ncomand = ['x']":                                `:2: unknown key "agents.a.comand"`,
		"agents = { a = { command = ['x'], evn = {} } }":            `:1: unknown key "agents.a.evn"`,
		"\n[agents.a]\nenv = {}":                                    ":2: agents.a has no command",
		"[agents.a]\ncommand = 'x --acp'":                           ":2: agents.a.command must be a list of the program and each argument",
		"[agents.a]\ncommand = []":                                  ":2: agents.a.command must be a list",
		"[agents.a]\ncommand = [\n'x',\n1979-05-27]":                ":4: agents.a.command must be text in quotes, but is a date",
		"[agents.a]\ncommand = ['x']\nCommand = ['y']":              ":3: agents.a.Command is also set on line 2",
		"[agents.a]\ncommand = ['x']\ncommand = ['y']":              ":3: this is not valid TOML",
		"[[agents]]\nname = 'a'":                                    ":1: agents must be a table",
		"[[agents]]\nname = 'a'\n[[agents]]\nname = 'b'":            ":1: agents must be a table",
		"\n\n[agents.a\n":                                           ":3: this is not valid TOML",
		"# ok\nskills = ['caf\xe9']":                                ":2: this is not valid TOML",
		"[agents.qwen]\nunlisted_models = 'maybe'":                  ":2: agents.qwen.unlisted_models must be true or false",
		"[agents.qwen]\nmcp_servers = ['x']":                        `:2: agents.qwen.mcp_servers names the unknown MCP server "x"`,
		"[profiles.p]\nmodel = 'm'":                                 ":1: profiles.p names no agent",
		"[profiles.p]\nagent = 'codx'":                              `:2: profiles.p.agent names the unknown agent "codx"; the agents are: claude, cline, codex, copilot, demo,`,
		"[profiles.p]\nagent = 'demo'\npermissions = 'yolo'":        `:3: profiles.p.permissions is "yolo", but must be one of: ask, reads, allow, deny`,
		"[profiles.p]\nagent = 'demo'\noptions.a = [1]":             ":3: profiles.p.options.a must be text in quotes, but is a list",
		"[profiles.p]\nagent = 'demo'\ndeny = [\n'rm *',\n'a | b']": ":5: profiles.p.deny: ",
		"[profiles.p]\nagent = 'demo'\nbase = 'main'":               ":1: profiles.p has a base, which is for a worktree",
		"[mcp_servers.s]":                                           ":1: mcp_servers.s needs either a command or a url",
		"[mcp_servers.s]\nurl = 'localhost:1'":                      ":2: mcp_servers.s.url must be an address",
		"[errors]\nusage_limit = [' ']":                             ":2: errors.usage_limit is empty",
		"[errors]\nquota = ['x']":                                   `:2: unknown key "errors.quota"`,
		"\n[cluster]\ncert = 'a.pem'":                               ":2: cluster needs all of ca, cert and key",
		"[cluster]\nlisten = 7001":                                  ":2: cluster.listen must be a host and a port",
		"[limits]\nqueue = 0":                                       ":2: limits.queue must be a whole number",
		"[limits]\npark_after = 15":                                 ":2: limits.park_after must be a time above zero with its unit",
		"[limits]\nprompt_bytes = '1,5 MB'":                         ":2: limits.prompt_bytes must be a size",
	} {
		s := source(t, text)
		_, err := s.Load()
		require.ErrorIs(t, err, agentruntime.ErrInvalid, text)
		assert.ErrorContains(t, err, s.Path+want, text)
	}
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	s := Source{Path: filepath.Join(t.TempDir(), "none.toml")}
	_, err := s.Load()
	require.ErrorContains(t, err, s.Path+" does not exist")

	s.Optional = true
	file, err := s.Load()
	require.NoError(t, err)
	assert.Equal(t, 15*time.Minute, file.ExitAfter)
}

func TestReloadSeesTheFileAsItIsNow(t *testing.T) {
	s := source(t, "")
	file, err := s.Load()
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(s.Path, []byte("[profiles.new]\nagent = 'demo'"), 0o600))
	reloaded, err := file.Runtime.Reload(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "demo", reloaded.Profiles["new"].Agent)
}
