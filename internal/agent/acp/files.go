package acp

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
)

const (
	minuteLayout = "2006-01-02T15-04"
	// A larger file than this is no stray, and is not read.
	strayBytes = 1 << 20
)

// minuteFiles describes an agent that names a session's file by the clock minute, and starts such a
// file before it looks for the one to load. That destroys the session in one of two ways. In the
// minute of its creation the two files are the same, and the history is overwritten. In any other,
// the empty file stays, and the agent's next start takes it for damage and deletes all the files of that id.
type minuteFiles struct {
	// homeVariable moves the folder that pattern is relative to, which is otherwise the user's home.
	homeVariable string
	pattern      string
	// idLength is how much of the native id is in the name.
	idLength int
}

// guardFiles makes a load safe, and returns what to do once it is over. Where the files cannot be
// reached, as in a container, the agent loses the session, and recovery carries the conversation over.
func (c *conn) guardFiles(nativeID string) (after func()) {
	m := c.known.minuteFiles
	if m == nil {
		return func() {}
	}
	note := func(err error) {
		if err != nil {
			c.log.Warn("the agent may lose its native session, as its files could not be put in order", "error", err)
		}
	}
	note(m.backdate(c.agent.Env, nativeID, time.Now()))
	return func() { note(m.removeStrays(c.agent.Env, nativeID)) }
}

func (m *minuteFiles) name(pattern, nativeID, minute string) string {
	return strings.NewReplacer("{minute}", minute, "{id}", nativeID[:min(len(nativeID), m.idLength)]).Replace(pattern)
}

// find takes the id for a name, and never for a pattern: it is the agent's, or an imported one.
func (m *minuteFiles) find(env []string, nativeID, minute string) []string {
	home := cmp.Or(environ.Get(env, m.homeVariable), environ.Get(env, "HOME"), environ.Get(env, "USERPROFILE"))
	if home == "" || strings.ContainsAny(nativeID, `*?[\/`) {
		return nil
	}
	files, _ := fs.Glob(os.DirFS(home), m.name(m.pattern, nativeID, minute))
	for i, file := range files {
		files[i] = filepath.Join(home, file)
	}
	return files
}

// backdate gives a file of this minute the name of an earlier one. The agent goes by what is inside.
func (m *minuteFiles) backdate(env []string, nativeID string, now time.Time) (err error) {
	for _, file := range m.find(env, nativeID, now.UTC().Format(minuteLayout)) {
		for minute := now.UTC(); ; {
			minute = minute.Add(-time.Minute)
			earlier := filepath.Join(filepath.Dir(file), m.name(path.Base(m.pattern), nativeID, minute.Format(minuteLayout)))
			if _, taken := os.Lstat(earlier); taken != nil {
				err = errors.Join(err, os.Rename(file, earlier))
				break
			}
		}
	}
	return err
}

func (m *minuteFiles) removeStrays(env []string, nativeID string) (err error) {
	for _, file := range m.find(env, nativeID, "*") {
		if isStray(file, nativeID) {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}

// isStray reports whether a file certainly has nothing but the session's header and the agent's own preamble.
func isStray(file, nativeID string) bool {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > strayBytes {
		return false
	}
	data, err := os.ReadFile(file)
	if err != nil || gjson.GetBytes(data, "sessionId").Str != nativeID {
		return false
	}
	for line := range strings.Lines(string(data)) {
		record := gjson.Parse(line)
		said := firstOf(record, "$set.messages", "messages").Array()
		known := record.Get("sessionId").Exists() || record.Get("$set").Exists()
		if !known || len(said) > 1 || len(said) == 1 && !strings.HasPrefix(said[0].Get("content.0.text").Str, geminiPreamble) {
			return false
		}
	}
	return true
}
