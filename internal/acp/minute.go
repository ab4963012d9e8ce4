package acp

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/environ"
)

const minuteLayout = "2006-01-02T15-04"

// minuteFiles describes an agent that names a session's file by the clock minute, and starts such a
// file before it looks for the one to load. In the minute of the session's creation the two are the
// same, and the history is lost. The file's name is the only record of that minute that outlives the host.
type minuteFiles struct {
	// homeVariable moves the folder that pattern is relative to, which is otherwise the user's home.
	homeVariable string
	pattern      string
	// idLength is how much of the native id is in the name.
	idLength int
}

// fragileFor returns how long from now a load would destroy the session.
func (m *minuteFiles) fragileFor(env []string, nativeID string, now time.Time) time.Duration {
	home := cmp.Or(environ.Get(env, m.homeVariable), environ.Get(env, "HOME"), environ.Get(env, "USERPROFILE"))
	named := func(pattern, minute string) string {
		return strings.NewReplacer("{minute}", minute, "{id}", nativeID[:min(len(nativeID), m.idLength)]).Replace(pattern)
	}
	files, _ := fs.Glob(os.DirFS(home), named(m.pattern, "*"))
	for i, file := range files {
		files[i] = path.Base(file)
	}
	// Each load leaves a file of its own minute, so only the oldest holds the history.
	if len(files) == 0 || slices.Min(files) != named(path.Base(m.pattern), now.UTC().Format(minuteLayout)) {
		return 0
	}
	return now.Truncate(time.Minute).Add(time.Minute).Sub(now)
}

// awaitSafeMinute holds a load back for as long as it would do harm.
func (c *conn) awaitSafeMinute(ctx context.Context, nativeID string) error {
	if c.known.minuteFiles == nil {
		return nil
	}
	for {
		wait := c.known.minuteFiles.fragileFor(c.agent.Env, nativeID, time.Now())
		if wait == 0 {
			return nil
		}
		c.log.Info("waiting for the next clock minute, as a load in this one would destroy the native session", "wait", wait)
		select {
		case <-time.After(wait):
		case <-c.dead:
			return c.cause
		case <-ctx.Done():
			return fmt.Errorf("%s cannot load a session in the minute of its creation: %w", c.agent.Name, ctx.Err())
		}
	}
}
