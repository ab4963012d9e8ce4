package acp

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// The texts follow the formats in Claude Code's, Codex's and Gemini CLI's own code, and the usual words of the vendors' services.
func TestAUsageLimitEndsWhenItsErrorSays(t *testing.T) {
	// The agent's zone is an hour ahead of UTC.
	now := time.Date(2026, 12, 25, 14, 0, 20, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"You've hit your session limit · resets 3pm (America/New_York)":         "2026-12-25T20:00:00Z",
		"You've hit your limit · resets 12:30am (Asia/Calcutta)":                "2026-12-25T19:00:00Z",
		"You've hit your weekly limit · resets Dec 28, 9am (UTC)":               "2026-12-28T09:00:00Z",
		"You've hit your weekly limit · resets Jan 1, 2027 at 12pm (Etc/GMT+5)": "2027-01-01T17:00:00Z",
		"Weekly limit reached ∙ resets Jan 2":                                   "2027-01-01T23:00:00Z",
		"You've hit your session limit, which resets at 9am":                    "2026-12-26T08:00:00Z",
		"Claude AI usage limit reached|1798250400":                              "2026-12-26T02:00:00Z",
		"You will regain access on 2027-01-01 at 00:00 UTC.":                    "2027-01-01T00:00:00Z",
		"You've hit your usage limit. Upgrade to Pro, or try again at 3:45 PM.": "2026-12-25T14:45:00Z",
		"You've hit your usage limit. Try again at Dec 31st, 2026 12:05 AM.":    "2026-12-30T23:05:00Z",
		"Access resets at 5:00\u202fPM GMT+1.":                                  "2026-12-25T16:00:00Z",
		"Access resets at 9:00 AM PST.":                                         "2026-12-25T17:00:00Z",
		"Your quota has been exhausted. It will reset at 12-27 09:25:00 UTC.":   "2026-12-27T09:25:00Z",
		"Your limit will reset at 2026-12-26 08:23:14 +0800 CST":                "2026-12-26T00:23:14Z",
		"the usage limit is reached until 2026-12-26T01:02:03.5+05:30":          "2026-12-25T19:32:03Z",
		"It will reset tomorrow at 15:00.":                                      "2026-12-26T14:00:00Z",
		"resets Monday 3pm":                                                     "2026-12-28T14:00:00Z",
		"resets Mon, Dec 28 at 3pm":                                             "2026-12-28T14:00:00Z",
		"usage limit reached; try again in 2 seconds":                           "2s",
		"Rate limit reached for requests. Please try again in 1s.":              "1s",
		"Limit 200, Used 200. Please try again in 7m12.5s. Visit our site.":     "7m12.5s",
		"Please try again in 20ms.":                                             "20ms",
		"You've hit your usage limit. Try again in 4 days 3 hours 2 minutes.":   "99h2m",
		"Your quota will reset after 2h3m4s.":                                   "2h3m4s",
		"Please retry in 34.074s.\nSuggested retry after 34s.":                  "34.074s",
		"Please wait 1 hour and 5 minutes for your limit to reset.":             "1h5m",
		"Usage limit reached. Resets in 3hr 20min":                              "3h20m",
		"Try again in a minute":                                                 "1m",
		"429 Too Many Requests, Retry-After: 30":                                "30s",
		`{"error":{"type":"usage_limit_reached","resets_in_seconds":13872}}`:    "3h51m12s",
		`{"details":[{"@type":"google.rpc.RetryInfo","retryDelay":"59s"}]}`:     "59s",
		`{"metadata":{"quotaResetTimeStamp":"2026-12-26T07:00:00Z"}}`:           "2026-12-26T07:00:00Z",
		"You exceeded your current quota. It will reset tomorrow.":              "",
		"exceeded retry limit, last status: 429 Too Many Requests":              "",
		"Credit balance is too low. Try again later, or wait and see.":          "",
		"Please retry after the reset time; retry 3 of 5 failed at 10:00":       "",
		"Retrying 5 more times":                                                 "",
		"resets 2pm":                                                            "",
		"resets Dec 24, 9am":                                                    "",
		"resets 3pm (Mars/Olympus)":                                             "",
		"resets 3pm XYZT":                                                       "",
		"resets at 25:61":                                                       "",
		"try again in 99999999999999999999 days":                                "",
	} {
		got := retryTime(&agentError{texts: []string{text}}, now)
		expected, _ := time.Parse(time.RFC3339, want)
		if delay, err := time.ParseDuration(want); err == nil {
			expected = now.Add(delay)
		}
		assert.WithinDuration(t, expected, got, time.Microsecond, text)
	}
}

func TestOnlyAUsageLimitHasTheTimeInItsData(t *testing.T) {
	c := newConn(Agent{Command: []string{"mine"}, Env: []string{"TZ=Asia/Tokyo"}}, driver.Spec{Cwd: t.TempDir()}, driver.Host{})
	retry := func(failure string) time.Time {
		return fault.From(c.agentFailure(promptMethod, gjson.Parse(failure)), fault.Internal).GetRetryTime().AsTime()
	}
	soon := time.Now().Add(time.Hour)
	for _, data := range []string{
		`{"resetsAt":` + strconv.FormatInt(soon.Unix(), 10) + `}`, `{"limit":{"reset_at":` + strconv.FormatInt(soon.UnixMilli(), 10) + `}}`,
		`{"retryDelayMs":3600000}`, `{"headers":{"retry-after":"3600"}}`,
		`"try again at ` + soon.UTC().Add(9*time.Hour).Format("15:04:05") + `"`,
	} {
		require.WithinDuration(t, soon, retry(`{"code":429,"data":`+data+`}`), time.Minute, data)
	}
	require.Zero(t, retry(`{"code":500,"message":"try again in 5s"}`).Unix())
}
