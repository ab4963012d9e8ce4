package acp

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Codes of JSON-RPC and of the protocol.
const (
	authRequired     = -32000
	resourceNotFound = -32002
	methodNotFound   = -32601
	requestCancelled = -32800
)

// meaning is one row of the table that classifies the errors of all agents.
type meaning struct {
	failure messages.FailureCode
	// codes are the error's own, or an HTTP status in its data.
	codes []int64
	// tags are whole values in its data, in lower case.
	tags    []string
	phrases *regexp.Regexp
}

var meanings = []meaning{
	{
		failure: fault.ContextExhausted,
		tags:    []string{"context_window_exceeded", "context_length_exceeded", "contextoverflowerror"},
		phrases: anyOf(`(prompt|input|conversation) (is )?too long`, `context[ _](window|length|overflow)`, `context (limit|size) (is )?(exceeded|reached)`,
			`context exceeds`, `exceeds? (the )?(available )?context`, `too large to compact`, `exceeds the maximum number of tokens`),
	},
	{
		failure: fault.UsageLimit,
		codes:   []int64{429},
		tags:    []string{"rate_limit", "rate_limit_error", "rate_limit_exceeded", "billing_error", "usage_limit_exceeded", "insufficient_quota", "resource_exhausted"},
		phrases: anyOf(`(usage|rate|spending|weekly|daily|monthly)[ _-]limit(s|ed)?`, `hit your limit`, `too many requests`, `credit balance`, `(out of|insufficient) (credits?|balance)`,
			`(exceeded|exhausted|insufficient|out of|reached)[\w ]{0,24}quota`, `(api|usage|token|request) quota`, `^\W*(internal error: )?quota`, `quota (exhausted|reached|exceeded for)`,
			`resource[ _](has been )?exhausted`, status("429")),
	},
	{
		failure: fault.LoginNeeded,
		codes:   []int64{authRequired, 401},
		tags:    []string{"authentication_failed", "authentication_error", "invalid_api_key", "unauthorized", "unauthenticated", "providerautherror"},
		phrases: anyOf(`(incorrect|invalid|missing|no) (x-)?api[ _-]key`, `api key (is )?(not valid|missing|invalid|expired)`, `unauthori[sz]ed`, `unauthenticated`,
			`authentication (is )?(required|failed)`, `invalid authentication`, `not (logged|signed) in`, `(log|sign) ?in (again|first|required)`,
			`please (log|sign) ?in`, `run /login`, `(access|oauth|refresh) token (has )?expired`, status("401")),
	},
	{
		failure: fault.AgentUnavailable,
		codes:   []int64{503, 529},
		tags:    []string{"overloaded_error", "server_overloaded"},
		phrases: anyOf(`in use`, `(is|are) (locked|busy)`, `locked by`, `already (open|active|running|loaded)`, `overloaded`, `(temporarily|service) unavailable`, `timed out`, `time-?out`),
	},
	{
		failure: fault.ResumeFailed,
		codes:   []int64{resourceNotFound, methodNotFound},
		phrases: anyOf(`(session|conversation|thread|resource)( \S+)? (was |is )?(not found|does not exist|has expired)`, `(no such|unknown) (session|conversation|thread)`,
			`no (previous )?(sessions?|conversation|rollout) found`, `invalid session id(entifier)?`, `opencode service failure`),
	},
}

func anyOf(phrases ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|\b)(?:` + strings.Join(phrases, "|") + `)(?:\b|$)`)
}

// status matches an HTTP status where it is named as one, and not the same digits in an id or a count.
func status(code string) string {
	return `(status|status[ _]?code|http|code|error|rejected)\W{1,3}` + code + `([\s,;:)}]|\.?$)\W*(\w*$|[^t\W]\w*|t[^o]\w*)|^` + code + ` status code`
}

// classify says what an agent's error means.
func classify(e *agentError, loading bool, phrases map[messages.FailureCode][]string) messages.FailureCode {
	text := strings.ToLower(strings.Join(e.texts, "\n"))
	for _, failure := range slices.Sorted(maps.Keys(phrases)) {
		for _, phrase := range phrases[failure] {
			if phrase != "" && strings.Contains(text, strings.ToLower(phrase)) && (loading || failure != fault.ResumeFailed) {
				return failure
			}
		}
	}
	for _, match := range []func(meaning) bool{
		func(m meaning) bool { return slices.Contains(m.codes, e.code) },
		func(m meaning) bool {
			return slices.ContainsFunc(e.statuses, func(code int64) bool { return slices.Contains(m.codes, code) }) ||
				slices.ContainsFunc(e.texts, func(value string) bool { return slices.Contains(m.tags, strings.ToLower(value)) })
		},
		func(m meaning) bool { return m.phrases.MatchString(text) },
	} {
		for _, m := range meanings {
			if (loading || m.failure != fault.ResumeFailed) && match(m) {
				return m.failure
			}
		}
	}
	return fault.AgentError
}
