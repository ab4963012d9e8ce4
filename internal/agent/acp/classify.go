package acp

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/messages"
)

// Codes of JSON-RPC and of the protocol.
const (
	authRequired     = -32000
	resourceNotFound = -32002
	methodNotFound   = -32601
	invalidParams    = -32602
	requestCancelled = -32800
)

// meaning is one row of the table that classifies the errors of all agents.
type meaning struct {
	failure messages.FailureCode
	// loadOnly says that the row is about a load, and means nothing in answer to another call.
	loadOnly bool
	// codes are the error's own, or an HTTP status in its data.
	codes []int64
	// tags are whole values in its data, in lower case.
	tags    []string
	phrases func() *regexp.Regexp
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
		codes:   []int64{402, 429},
		tags:    []string{"rate_limit", "rate_limit_error", "rate_limit_exceeded", "billing_error", "usage_limit_exceeded", "usagelimitexceeded", "insufficient_quota", "resource_exhausted"},
		phrases: anyOf(`(usage|rate|spend(ing)?|billing|budget|credit|plan|hourly|\d+[ -]hour|weekly|daily|monthly)[ _-](limit(s|ed)?|cap)`,
			`(hit|reached|exceeded) your ([\w-]+ ){0,3}(limit|allowance|budget)`, `(session|message|opus|sonnet) limit (\w+ ){0,2}(reached|hit|exceeded)`,
			`limits? (will )?resets?`, `out of (extra )?usage`, `payment required`, `too many requests`,
			`credit balance`, `(out of|insufficient) (credits?|balance)`,
			`(exceeded|exhausted|insufficient|out of|reached)[\w ]{0,24}quota`, `(api|usage|token|request) quota`, `^\W*(internal error: )?quota`, `quota (exhausted|reached|exceeded for)`,
			`resource[ _](has been )?exhausted`),
	},
	{
		failure: fault.LoginNeeded,
		codes:   []int64{authRequired, 401},
		tags:    []string{"authentication_failed", "authentication_error", "invalid_api_key", "unauthorized", "unauthenticated", "providerautherror"},
		phrases: anyOf(`(incorrect|invalid|missing|no) (x-)?api[ _-]key`, `api key (is )?(not valid|missing|invalid|expired)`, `unauthori[sz]ed`, `unauthenticated`,
			`authentication (is )?(required|failed)`, `invalid authentication`, `not (logged|signed) in`, `(log|sign) ?in (again|first|required)`,
			`please (log|sign) ?in`, `run /login`, `(access|oauth|refresh) token (has )?expired`),
	},
	{
		failure: fault.AgentUnavailable,
		codes:   []int64{503, 529},
		tags:    []string{"overloaded_error", "server_overloaded"},
		phrases: anyOf(`in use`, `(is|are) (locked|busy)`, `locked by`, `already (open|active|running|loaded)`, `overloaded`, `(temporarily|service) unavailable`, `timed out`, `time-?out`),
	},
	{
		failure: fault.ResumeFailed,
		codes:   []int64{resourceNotFound},
		phrases: anyOf(`(session|conversation|thread)( \S+)? (was |is )?(not found|does not exist|has expired)`, `(no such|unknown) (session|conversation|thread)`,
			`no (previous )?(sessions?|conversation|rollout) found`, `invalid session id(entifier)?`),
	},
	{
		failure: fault.ResumeFailed, loadOnly: true,
		codes:   []int64{methodNotFound},
		phrases: anyOf(`resource( \S+)? (was |is )?not found`, `opencode service failure`),
	},
}

func anyOf(phrases ...string) func() *regexp.Regexp {
	return lazy.Regexp(`(?m)(?:^|\b)(?:` + strings.Join(phrases, "|") + `)(?:\b|$)`)
}

// statusInText matches three digits where they are named as a status, or start a message, and
// the word after them. Digits in an id have other neighbours.
var statusInText = lazy.Regexp(`(?m)(?:^|\b(?:status|status[ _]?code|http|code|error|rejected)["':=( ]{1,4})(\d{3})(?:\.?$|[.,;:)}]? +(\w*)|[)}]|,")`)

func statusesIn(text string) (statuses []int64) {
	for _, match := range statusInText().FindAllStringSubmatch(text, -1) {
		if !slices.Contains([]string{"tokens", "bytes", "characters", "lines", "files", "items", "ms", "of"}, match[2]) {
			status, _ := strconv.ParseInt(match[1], 10, 64)
			statuses = append(statuses, status)
		}
	}
	return statuses
}

func (m meaning) hasCode(codes ...int64) bool {
	return slices.ContainsFunc(codes, func(code int64) bool { return slices.Contains(m.codes, code) })
}

// classify says what an agent's error means.
func classify(e *agentError, method string, phrases map[messages.FailureCode][]string) messages.FailureCode {
	loading := method == "session/load" || method == "session/resume"
	// An agent that has lost its session in mid-conversation is ended, and the next run loads again.
	possible := func(failure messages.FailureCode) bool {
		return failure != fault.ResumeFailed || loading || method == promptMethod || method == deleteMethod
	}
	text := strings.ToLower(strings.Join(e.texts, "\n"))
	for _, failure := range slices.Sorted(maps.Keys(phrases)) {
		for _, phrase := range phrases[failure] {
			if phrase != "" && strings.Contains(text, strings.ToLower(phrase)) && possible(failure) {
				return failure
			}
		}
	}
	if e.code == invalidParams && strings.HasPrefix(method, "session/set_") {
		// The words quote an option, which may be called "timeout" or "context_window".
		return fault.AgentError
	}
	for _, match := range []func(meaning) bool{
		func(m meaning) bool { return m.hasCode(e.code) },
		func(m meaning) bool {
			return m.hasCode(e.statuses...) ||
				slices.ContainsFunc(e.texts, func(value string) bool { return slices.Contains(m.tags, strings.ToLower(value)) })
		},
		func(m meaning) bool { return m.phrases().MatchString(text) },
		func(m meaning) bool { return m.hasCode(statusesIn(text)...) },
	} {
		for _, m := range meanings {
			if possible(m.failure) && (loading || !m.loadOnly) && match(m) {
				return m.failure
			}
		}
	}
	return fault.AgentError
}
