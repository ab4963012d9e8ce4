// Package environ decides which environment an agent gets. None of it is ever stored.
package environ

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// allowed is what an agent inherits from a host that did not say: nothing that holds a key.
var allowed = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "TMPDIR", "TEMP", "TMP",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
}

// withheld are the runtime's own secrets.
var withheld = []string{"AGENTRUNTIME_TOKEN", "AGENTRUNTIME_STORE"}

// Inherited returns the environment of an agent whose caller brought none. With nil, that is an allow-list of the host's.
func Inherited(given []string) []string {
	if given != nil {
		return Safe(given)
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		key := strings.ToUpper(keyOf(entry))
		return !slices.Contains(allowed, key) && !strings.HasPrefix(key, "LC_") && !strings.HasPrefix(key, "XDG_")
	})
}

// Safe returns a copy of an environment without the runtime's own secrets.
func Safe(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(withheld, keyOf(entry)) })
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
