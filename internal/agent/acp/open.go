package acp

import (
	"cmp"
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// NewSession implements [driver.Conn].
func (c *conn) NewSession(ctx context.Context) (string, error) {
	if err := c.checkFolder(); err != nil {
		return "", err
	}
	c.locked(func() { c.sessions.expect(false) })
	defer c.locked(c.sessions.settle)
	opened := make(chan string, 1)
	err := c.callLoggedIn(ctx, "session/new", c.opening(), func(result gjson.Result) error {
		id := str(result, "sessionId")
		if id == "" {
			return fault.New(fault.Protocol, "%s opened a session and gave it no id; check that its command starts it in ACP mode", c.agent.Name)
		}
		s := cmp.Or(c.sessions.early[id], &session{})
		c.sessions.put(id, s)
		s.catalog.merge(result)
		c.reportCatalog(id, s)
		opened <- id
		return nil
	})
	if err != nil {
		return "", err
	}
	return <-opened, nil
}

// LoadSession implements [driver.Conn].
func (c *conn) LoadSession(ctx context.Context, nativeID string) (driver.Loaded, error) {
	method := "session/load"
	if !c.can.load {
		method = "session/resume"
		if !c.can.resume {
			return driver.Loaded{}, fault.New(fault.ResumeFailed, "%s cannot load earlier sessions", c.agent.Name)
		}
	}
	tidy := c.guardFiles(nativeID)
	defer tidy()
	// If the load fails, the session stays muted, as the rest of its history may be on the way.
	var history *replay
	c.locked(func() { history = c.sessions.newReplay() })
	id, s := nativeID, &session{replay: history}
	c.locked(func() {
		c.tidy = tidy
		c.sessions.expect(true)
		c.sessions.put(id, s)
	})
	defer c.locked(c.sessions.settle)
	params := c.opening()
	params["sessionId"] = nativeID
	err := c.callLoggedIn(ctx, method, params, func(result gjson.Result) error {
		if renamed := str(result, "sessionId"); renamed != "" && renamed != id {
			if early := c.sessions.early[renamed]; early != nil && early.replay != nil && history.empty() {
				s, history = early, early.replay
			}
			c.sessions.retire(id)
			id = renamed
			c.sessions.put(id, s)
		}
		s.catalog.merge(result)
		c.reportCatalog(id, s)
		history.answered()
		return nil
	})
	if err == nil && c.can.load {
		err = c.awaitQuiet(ctx, history)
	}
	if err != nil {
		return driver.Loaded{}, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	var loaded driver.Loaded
	if id != nativeID {
		loaded.ID = id
	}
	if c.can.load {
		loaded.Replay = history.summary()
	}
	// The session stays muted, as the history may only have paused.
	history.users, history.speaking, history.lapses = nil, false, !c.known.lateReplay
	if !c.can.load {
		s.replay = nil
	}
	return loaded, nil
}

// opening returns the params that a new session and a load have in common.
func (c *conn) opening() object {
	params := object{"cwd": c.spec.Cwd, "mcpServers": c.servers}
	if len(c.spec.AdditionalDirectories) > 0 && c.can.directories {
		params["additionalDirectories"] = c.spec.AdditionalDirectories
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.instructions == "":
	case c.can.systemPrompt:
		params["systemPrompt"] = object{"mode": "append", "content": []object{{"type": "text", "text": c.instructions}}}
	case c.known.metaPrompt:
		params["_meta"] = object{"systemPrompt": object{"append": c.instructions}}
	}
	return params
}

// Instruct implements [driver.Instructable].
func (c *conn) Instruct(instructions string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.instructions = instructions; strings.TrimSpace(instructions) == "" {
		// Codex refuses a system prompt of white space.
		c.instructions = ""
	}
	return c.instructions != "" && (c.can.systemPrompt || c.known.metaPrompt)
}

// CloseSession implements [driver.Conn].
func (c *conn) CloseSession(ctx context.Context, nativeID string) error {
	c.locked(func() { c.sessions.retire(nativeID) })
	if !c.can.close {
		return nil
	}
	return c.call(ctx, "session/close", object{"sessionId": nativeID}, nil)
}

func (c *conn) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}
