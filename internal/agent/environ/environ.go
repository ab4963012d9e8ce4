// Package environ decides which environment an agent gets. None of it is ever stored.
package environ

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"unique"
)

// allowed is what an agent inherits from a host that did not say: nothing that holds a key.
var allowed = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "TMPDIR", "TEMP", "TMP",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
}

// withheld are the runtime's own secrets.
var withheld = []string{"AGENTRUNTIME_TOKEN", "AGENTRUNTIME_STORE"}

// Sessions holds the environment that each session's agents inherit.
type Sessions struct {
	inherited []string
	// own maps a session to its caller's environment. Most are equal, and share their memory.
	own sync.Map
}

// New returns the environments of a runtime. With nil, agents inherit an allow-list of the host's.
func New(inherited []string) *Sessions {
	if inherited == nil {
		inherited = slices.DeleteFunc(os.Environ(), func(entry string) bool {
			key := strings.ToUpper(keyOf(entry))
			return !slices.Contains(allowed, key) && !strings.HasPrefix(key, "LC_") && !strings.HasPrefix(key, "XDG_")
		})
	}
	return &Sessions{inherited: slices.Clone(inherited)}
}

// Set replaces a session's environment. With none, it inherits the runtime's again.
func (s *Sessions) Set(session string, env []string) {
	if len(env) == 0 {
		s.own.Delete(session)
	} else {
		s.own.Store(session, unique.Make(strings.Join(env, "\x00")))
	}
}

// Of returns a copy of a session's environment.
func (s *Sessions) Of(session string) []string {
	env := slices.Clone(s.inherited)
	if stored, ok := s.own.Load(session); ok {
		if joined, ok := stored.(unique.Handle[string]); ok {
			env = strings.Split(joined.Value(), "\x00")
		}
	}
	return slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(withheld, keyOf(entry)) })
}

// With returns an environment with some variables added or replaced.
func With(env []string, extra map[string]string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		_, replaced := extra[keyOf(entry)]
		return replaced
	})
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		env = append(env, key+"="+extra[key])
	}
	return env
}

// Get returns the last value of a variable, or "".
func Get(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

func keyOf(entry string) string {
	key, _, _ := strings.Cut(entry, "=")
	return key
}
