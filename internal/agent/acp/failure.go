package acp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const (
	// An error can quote a whole prompt. This much of each string is read, and this much of the whole is shown.
	readBytes  = 16 << 10
	shownBytes = 2000
	readValues = 32
)

// agentError is a JSON-RPC error, flattened.
type agentError struct {
	code int64
	// texts are the message, and then the strings in the data.
	texts []string
	// statuses are the numbers in the data that are called a status or a code.
	statuses []int64
	// fields are the values in the data that may say when to try again, as "name: value".
	fields []string
}

// cancelled is the error with which an agent may answer a request that it was asked to stop.
type cancelled struct{ error }

func (e cancelled) Unwrap() error { return e.error }

func readError(failure gjson.Result) *agentError {
	e := &agentError{code: failure.Get("code").Int()}
	if !failure.IsObject() {
		e.collect("", failure)
	}
	e.collect("", failure.Get("message"))
	e.collect("", failure.Get("data"))
	return e
}

func (e *agentError) collect(key string, value gjson.Result) {
	key = strings.ToLower(key)
	if value.Type != gjson.JSON && len(e.fields) < readValues && (strings.Contains(key, "retry") || strings.Contains(key, "reset")) {
		e.fields = append(e.fields, clip(key+": "+value.String(), shownBytes))
	}
	switch {
	case value.Type == gjson.String && value.Str != "":
		e.texts = append(e.texts, clip(value.Str, readBytes))
	case value.Type == gjson.Number && (key == "code" || strings.Contains(key, "status")):
		e.statuses = append(e.statuses, value.Int())
	case value.Type == gjson.JSON:
		value.ForEach(func(key, member gjson.Result) bool {
			e.collect(key.Str, member)
			return len(e.texts)+len(e.statuses) < readValues
		})
	}
}

// words is the message, and what the data adds to it.
func (e *agentError) words() string {
	var parts []string
	for _, text := range e.texts {
		if !slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, text) }) {
			parts = append(parts, text)
		}
	}
	switch len(parts) {
	case 0:
		return fmt.Sprintf("error %d", e.code)
	case 1:
		return parts[0]
	}
	return parts[0] + " (" + strings.Join(parts[1:], "; ") + ")"
}

func (c *conn) agentFailure(method string, failure gjson.Result) error {
	return c.failure(method, readError(failure))
}

func (c *conn) failure(method string, e *agentError) error {
	// Whatever the agent makes of a missing folder, it must not pass for a lost session.
	if err := c.checkFolder(); err != nil && e.code != requestCancelled {
		return err
	}
	code := classify(e, method, c.agent.ErrorPhrases)
	name, words := c.agent.Name, c.quote(e.words())
	switch {
	case e.code == requestCancelled:
		return cancelled{fault.New(code, "%s cancelled %s: %s", name, method, words)}
	case code == fault.LoginNeeded:
		return fault.New(code, "%s needs you to log in: %s\n%s", name, words, c.loginAdvice())
	case code == fault.UsageLimit:
		limit := fault.New(code, "%s reached a usage limit: %s", name, words)
		if when := retryTime(e, c.localTime()); !when.IsZero() {
			limit.RetryTime = timestamppb.New(when)
		}
		return limit
	case code == fault.ContextExhausted:
		return fault.New(code, "the context window of %s is full: %s", name, words)
	case code == fault.ResumeFailed && method == promptMethod:
		return fault.New(code, "%s no longer knows its session: %s\nsend the message again, and the conversation is restored first", name, words)
	case code == fault.ResumeFailed:
		return fault.New(code, "%s could not load its session: %s", name, words)
	}
	ordinary := fault.New(code, "%s failed %s: %s", name, method, words)
	ordinary.ServiceFault = blamesService(e, method)
	return ordinary
}

// quote makes an agent's words fit for an error message.
func (c *conn) quote(words string) string {
	return clip(strings.TrimSpace(c.redactor().clean(words)), shownBytes)
}

// clip returns a short text as it is, and a copy of the start of a long one.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
