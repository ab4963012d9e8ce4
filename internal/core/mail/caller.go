package mail

import (
	"cmp"
	"strings"
	"unique"

	"github.com/agentruntime/agentruntime/messages"
)

// Caller is what callers have brought for a session's agents. It is never stored, and can be compared.
type Caller struct {
	// env is joined by NUL. Most sessions' are equal, and share their memory.
	env unique.Handle[string]
	// Servers is nil if no caller has named any.
	Servers *messages.CallerServers
}

// CallerOf returns what a request brings. Most bring nothing.
func CallerOf(request any) (c Caller) {
	if r, ok := request.(interface {
		GetEnv() []string
		GetCallerServers() *messages.CallerServers
	}); ok {
		if c.Servers = r.GetCallerServers(); len(r.GetEnv()) > 0 {
			c.env = unique.Make(strings.Join(r.GetEnv(), "\x00"))
		}
	}
	return c
}

// With returns the caller with each part that a later one brings replaced.
func (c Caller) With(later Caller) Caller {
	return Caller{env: cmp.Or(later.env, c.env), Servers: cmp.Or(later.Servers, c.Servers)}
}

// Env returns a copy of the environment, as KEY=VALUE, or nil if no caller has brought one.
func (c Caller) Env() []string {
	if c.env == (unique.Handle[string]{}) {
		return nil
	}
	return strings.Split(c.env.Value(), "\x00")
}

// Remember gives the supervisor what a session's next actor is to start with.
type Remember struct {
	Private
	Session string
	Caller  Caller
}
