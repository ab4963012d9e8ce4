package acp

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
)

func TestGeminiIsNotAskedToLoadInTheMinuteOfCreation(t *testing.T) {
	const thisMinute, earlier = "session-2000-01-01T00-00-1a32551b.jsonl", "session-1999-12-31T23-59-1a32551b.jsonl"
	for name, c := range map[string]struct {
		agent, variable string
		files           []string
		wait            time.Duration
	}{
		"made in this minute":   {"gemini", "HOME", []string{thisMinute}, 40 * time.Second},
		"in a home of its own":  {"gemini", "GEMINI_CLI_HOME", []string{thisMinute}, 40 * time.Second},
		"made earlier":          {"gemini", "HOME", []string{earlier}, 0},
		"loaded in this minute": {"gemini", "HOME", []string{earlier, thisMinute}, 0},
		"another session":       {"gemini", "HOME", []string{"session-2000-01-01T00-00-ffffffff.jsonl"}, 0},
		"another agent":         {"qwen", "HOME", []string{thisMinute}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			home := filepath.Join(t.TempDir(), "[home]")
			chats := filepath.Join(home, ".gemini", "tmp", "work", "chats")
			require.NoError(t, os.MkdirAll(chats, 0o700))
			for _, file := range c.files {
				require.NoError(t, os.WriteFile(filepath.Join(chats, file), nil, 0o600))
			}
			// A bubble's clock starts at midnight on the first day of 2000.
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(20 * time.Second)
				agent := newConn(Agent{Command: []string{c.agent}, Env: []string{c.variable + "=" + home}}, driver.Spec{}, driver.Host{})
				began := time.Now()
				require.NoError(t, agent.awaitSafeMinute(t.Context(), "1a32551b-b365-41a6-8364-a3703552b3a7"))
				require.Equal(t, c.wait, time.Since(began))
			})
		})
	}
}
