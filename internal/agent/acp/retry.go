package acp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

const (
	// longestWait is beyond any quota's period, so a later time was misread.
	longestWait = 400 * 24 * time.Hour
	// justPassed is how far a time of day may lie in the past and still mean today. Agents leave out the seconds.
	justPassed = 10 * time.Minute

	units    = `(?:weeks?|days?|hours?|hrs?|minutes?|mins?|milliseconds?|seconds?|secs?|ms|[wdhms])`
	amount   = `(\d+(?:\.\d+)?|\ban? ) ?`
	retrying = `\b(?:try again|retry(?:ing)?|resets?|renews?|refreshes|available again|regain access|wait|until)\b`
)

// The patterns are for text in lower case, but for the name of a zone.
var (
	// A field of an error's data is read as "name: value", which also finds one that its message quotes as JSON.
	momentField = lazy.Regexp(`(?:resets?[_-]?(?:at|time(?:stamp)?)[\\"]*: ?[\\"]*|limit reached\|)(\d{13}|\d{10}|\d{4}-\d\d-\d\dt[\d:.]+(?:z|[+-]\d\d:\d\d))\b`)
	delayField  = lazy.Regexp(`(?:retry[_-]?(?:after|delay)|resets?[_-]?(?:in|after|delay))[_-]?(ms|seconds)?[\\"]*: ?[\\"]*(\d[\d.hms]*)(?:$|[^\w.: -])`)
	delayPhrase = lazy.Regexp(retrying + `(?: in| after| for)?:?(?: about| approximately)? ~?((?:` + amount + units + `(?:,? and |,? )?)+)\b`)
	delayPart   = lazy.Regexp(amount + `(` + units + `)`)
	timePhrase  = lazy.Regexp(`(?i)` + retrying + `(?: at| on| after|:)? (?:(?P<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,? (?:at )?)?` +
		`(?:(?P<tomorrow>tomorrow)|(?:(?P<year>\d{4})-)?(?P<month>\d\d)-(?P<day>\d\d)|(?P<name>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:,? (?P<year>\d{4}))?)?` +
		`(?:,? at |,? |T)?(?:(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?[ \x{202f}]?(?P<half>[ap]m\b)?)?` +
		`(?: ?\(?(?P<zone>(?-i:[A-Z][A-Za-z]+(?:/[\w+-]+)+|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|Z\b|[A-Z]{1,4}T\b)))?`)
)

var unitLengths = map[byte]time.Duration{'w': 7 * 24 * time.Hour, 'd': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}

// zoneNames are the abbreviations that vendors use and the zone database lacks.
var zoneNames = map[string]string{
	"Z": "UTC", "PT": "America/Los_Angeles", "PST": "Etc/GMT+8", "PDT": "Etc/GMT+7", "ET": "America/New_York", "EDT": "Etc/GMT+4", "CEST": "Etc/GMT-2",
}

// localTime is now, in the zone in which the agent writes a time that names none.
func (c *conn) localTime() time.Time {
	if name := strings.TrimPrefix(environ.Get(c.agent.Env, "TZ"), ":"); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			return time.Now().In(zone)
		}
	}
	return time.Now()
}

// retryTime returns when an error says that its usage limit ends. If it names no time that is still to come, that is the zero time.
func retryTime(e *agentError, now time.Time) time.Time {
	text := strings.Join(slices.Concat(e.fields, e.texts), "\n")
	lower := strings.ToLower(text)
	var named []time.Time
	for _, match := range momentField().FindAllStringSubmatch(lower, -1) {
		named = append(named, readMoment(match[1]))
	}
	for _, match := range delayField().FindAllStringSubmatch(lower, -1) {
		delay := strings.TrimSuffix(match[2], ".")
		if !strings.ContainsAny(delay, "hms") {
			delay += cmp.Or(match[1], "s")
		}
		named = append(named, now.Add(readDelay(delay)))
	}
	for _, match := range timePhrase().FindAllStringSubmatch(text, -1) {
		named = append(named, readTime(match, now))
	}
	for _, match := range delayPhrase().FindAllStringSubmatch(lower, -1) {
		named = append(named, now.Add(readDelay(match[1])))
	}
	for _, when := range named {
		if when.After(now) && when.Sub(now) < longestWait {
			return when
		}
	}
	return time.Time{}
}

func readMoment(text string) time.Time {
	number, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		when, _ := time.Parse(time.RFC3339, strings.ToUpper(text))
		return when
	case len(text) == 13:
		return time.UnixMilli(number)
	}
	return time.Unix(number, 0)
}

// readDelay reads "6m0s" as well as "4 days, 3 hours and a minute".
func readDelay(text string) time.Duration {
	var sum float64
	for _, part := range delayPart().FindAllStringSubmatch(text, -1) {
		number, err := strconv.ParseFloat(part[1], 64)
		if err != nil {
			number = 1
		}
		length := unitLengths[part[2][0]]
		if part[2] == "ms" || strings.HasPrefix(part[2], "milli") {
			length = time.Millisecond
		}
		sum += number * float64(length)
	}
	return time.Duration(min(sum, float64(longestWait)))
}

// readTime reads a match of timePhrase. What it leaves out is the next that fits.
func readTime(match []string, now time.Time) time.Time {
	parts := map[string]string{}
	for i, name := range timePhrase().SubexpNames() {
		parts[name] = cmp.Or(parts[name], match[i])
	}
	number := func(name string) int { n, _ := strconv.Atoi(parts[name]); return n }
	dated, timed := parts["day"] != "", parts["minute"] != "" || parts["half"] != ""
	zone := readZone(parts["zone"], now.Location())
	if zone == nil || !dated && !timed {
		return time.Time{}
	}
	now = now.In(zone)
	year, month, day := now.Date()
	if dated {
		year, month, day = cmp.Or(number("year"), year), time.Month(number("month")), number("day")
		if named, err := time.Parse("Jan", parts["name"]); err == nil {
			month = named.Month()
		}
	}
	hour := 0
	if timed {
		hour = number("hour")
	}
	if hour > 23 || number("minute") > 59 || month < time.January || month > time.December || day > 31 {
		return time.Time{}
	}
	switch strings.ToLower(parts["half"]) {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	when := time.Date(year, month, day, hour, number("minute"), number("second"), 0, zone)
	switch ago := now.Sub(when); {
	case !dated && parts["weekday"] != "":
		for !strings.EqualFold(when.Format("Mon"), parts["weekday"]) || now.Sub(when) > justPassed {
			when = when.AddDate(0, 0, 1)
		}
	case parts["tomorrow"] != "", !dated && ago > justPassed:
		return when.AddDate(0, 0, 1)
	case dated && parts["year"] == "" && ago > longestWait/2:
		return when.AddDate(1, 0, 0)
	}
	return when
}

// readZone returns nil for a zone that it does not know.
func readZone(name string, local *time.Location) *time.Location {
	if name == "" {
		return local
	}
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "UTC"), "GMT")
	if digits, _, _ := strings.Cut(offset, ":"); len(digits) == 2 && strings.ContainsAny(offset[:1], "+-") {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if at, err := time.Parse(layout, offset); err == nil {
			_, seconds := at.Zone()
			return time.FixedZone(name, seconds)
		}
	}
	zone, _ := time.LoadLocation(cmp.Or(zoneNames[name], name))
	return zone
}
