package acp

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
)

func TestGeminisLoadLeavesItsHistoryWhole(t *testing.T) {
	const (
		id      = "1a32551b-b365-41a6-8364-a3703552b3a7"
		stray   = `{"sessionId":"` + id + `"}` + "\n" + `{"$set":{"messages":[{"type":"user","content":[{"text":"<session_context>today"}]}]}}` + "\n"
		history = stray + `{"id":"1","type":"user","content":[{"text":"hello"}]}` + "\n"
		summed  = stray + `{"$set":{"messages":[{"type":"user","content":[{"text":"a summary"}]}]}}` + "\n"
		another = `{"sessionId":"1a32551b-of-another"}`

		// A bubble's clock starts at midnight on the first day of 2000.
		now, earlier, earliest = "session-2000-01-01T00-00-1a32551b.jsonl", "session-1999-12-31T23-59-1a32551b.jsonl", "session-1999-12-31T23-58-1a32551b.jsonl"
	)
	type files = map[string]string
	for name, c := range map[string]struct {
		agent, variable string
		before, after   files
	}{
		"made in this minute":  {"gemini", "HOME", files{now: history}, files{earlier: history}},
		"in a home of its own": {"gemini", "GEMINI_CLI_HOME", files{now: history}, files{earlier: history}},
		"made earlier":         {"gemini", "HOME", files{earliest: summed, earlier: stray}, files{earliest: summed}},
		"beside another":       {"gemini", "HOME", files{now: history, earlier: another}, files{earliest: history, earlier: another}},
		"another agent":        {"qwen", "HOME", files{earlier: history}, files{earlier: history, now: stray}},
	} {
		t.Run(name, func(t *testing.T) {
			home := filepath.Join(t.TempDir(), "[home]")
			chats := filepath.Join(home, ".gemini", "tmp", "work", "chats")
			require.NoError(t, os.MkdirAll(chats, 0o700))
			for file, text := range c.before {
				require.NoError(t, os.WriteFile(filepath.Join(chats, file), []byte(text), 0o600))
			}
			synctest.Test(t, func(t *testing.T) {
				agent := newConn(Agent{Command: []string{c.agent}, Env: []string{c.variable + "=" + home}}, driver.Spec{}, driver.Host{})
				defer agent.guardFiles(id)()
				require.NoError(t, os.WriteFile(filepath.Join(chats, now), []byte(stray), 0o600))
			})
			left := files{}
			entries, err := os.ReadDir(chats)
			require.NoError(t, err)
			for _, entry := range entries {
				text, err := os.ReadFile(filepath.Join(chats, entry.Name()))
				require.NoError(t, err)
				left[entry.Name()] = string(text)
			}
			require.Equal(t, c.after, left)
		})
	}
}
