package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
)

func TestInstructionsDelegatesChecksAndTenantsAreRead(t *testing.T) {
	s := source(t, `
[profiles.lead]
agent = "demo"
instructions = """
Be brief.
Say why."""
carry-on = true
delegates = ["helper", "lead"]

[profiles.helper]
agent = "demo"
instructions_file = "rules.md"

[checks.tests]
command = "make test && make lint"
timeout = "20 min"

[limits]
tenant_processes = 4
tenant_label = "team"
request_timeout = "1 hour"
depth = 1
children = 3
`)
	rules := filepath.Join(filepath.Dir(s.Path), "rules.md")
	require.NoError(t, os.WriteFile(rules, []byte("\ufeffRépondez.\n"), 0o600))
	file, err := s.Load()
	require.NoError(t, err)

	assert.Equal(t, map[string]agentruntime.Profile{
		"lead":   {Agent: "demo", Instructions: "Be brief.\nSay why.", CarryOn: true, Delegates: []string{"helper", "lead"}},
		"helper": {Agent: "demo", Instructions: "Répondez."},
	}, file.Runtime.Profiles)
	assert.Equal(t, map[string]agentruntime.Check{"tests": {Command: "make test && make lint", Timeout: 20 * time.Minute}}, file.Runtime.Checks)
	assert.Equal(t, "team", file.Runtime.TenantLabel)
	assert.Equal(t, agentruntime.Limits{TenantProcesses: 4, RequestTimeout: time.Hour, Depth: 1, Children: 3}, file.Runtime.Limits)

	require.NoError(t, os.WriteFile(rules, []byte("Answer."), 0o600))
	reloaded, err := file.Runtime.Reload(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "Answer.", reloaded.Profiles["helper"].Instructions)
}

func TestAMistakeInThoseIsNamedWithItsLine(t *testing.T) {
	const profile = "[profiles.p]\nagent = 'demo'\n"
	for text, want := range map[string]string{
		profile + "delegates = ['demo']":                                  `:3: profiles.p.delegates names the unknown profile "demo"; those in [profiles] are: p`,
		profile + "instructions_file = 'none.md'":                         ":3: profiles.p.instructions_file cannot be read",
		profile + "instructions_file = '.'":                               ":3: profiles.p.instructions_file cannot be read",
		profile + "instructions = 'a'\ninstructions_file = 'config.toml'": ":1: profiles.p has both instructions and instructions_file",
		profile + "carry_on = 'sure'":                                     ":3: profiles.p.carry_on must be true or false",
		"[checks.c]\ntimeout = '1s'":                                      ":1: checks.c has no command",
		"[checks.c]\ncommand = ['make', 'test']":                          ":2: checks.c.command must be text in quotes, but is a list",
		"[checks.c]\ncommand = 'true'\ntimeout = 5":                       ":3: checks.c.timeout must be a time above zero",
		"[limits]\ntenant_processes = 2":                                  ":2: limits.tenant_processes needs the label",
	} {
		_, err := source(t, text).Load()
		assert.ErrorContains(t, err, want)
	}
}
