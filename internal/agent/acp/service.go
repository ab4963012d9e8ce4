package acp

import (
	"slices"
	"strings"
)

var (
	unwellService = anyOf(`(server_?)?overloaded(_error)?`, `(temporarily|service)[ _]unavailable`, `internal[ _]?server[ _]?error`, `(api|server)_error`,
		`bad gateway`, `gateway time-?out`, `upstream (connect|error|request)`, `(at|over|no) capacity`, `high (demand|load)`, `(server|service|model)s? (is|are) (\w+ )?busy`,
		`e(conn(refused|reset|aborted)|notfound|timedout|ai_again|(net|host)unreach)`, `fetch failed`, `socket hang up`, `(network|dns|tls|connection)[ _]?(error|failure)`,
		`network is (unreachable|down)`, `connection (was )?(refused|reset|timed out)`, `(unable to|cannot|could not|failed to) (connect|reach|resolve host)`,
		`error sending request`, `stream[ _]?disconnected`, `(http|stream)_?connection_?failed`)
	timeOut = anyOf(`timed out`, `time-?out`, `deadline[ _]exceeded`)
	lock    = anyOf(`in use`, `lock(ed|file)?`)
)

// blamesService reports whether an error of no graver kind is the fault of the model's service, or of the way to it.
func blamesService(e *agentError, method string) bool {
	text := strings.ToLower(strings.Join(e.texts, "\n"))
	statuses := slices.Concat([]int64{e.code}, e.statuses, statusesIn(text))
	switch {
	case slices.ContainsFunc(statuses, func(status int64) bool { return status/100 == 5 || status == 408 }):
		return true
	case slices.ContainsFunc(statuses, func(status int64) bool { return status/100 == 4 }):
		// The service answered, and its words may quote the history that it refused.
		return false
	}
	// Only a prompt waits for the model.
	return unwellService().MatchString(text) || method == promptMethod && timeOut().MatchString(text) && !lock().MatchString(text)
}
