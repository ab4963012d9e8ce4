package main

import (
	"bytes"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"time"
)

// block is how many updates are encoded once, and then sent over and over.
const block = 1000

// stream carries out one of these. Every update holds "word " once, so that a client can count them.
//
//	text N       N chunks of text
//	varied N     the same, each with its keys in a random order, and with escapes and Unicode
//	tools N      N tool calls, which cannot be merged
//	paced N GAP  N chunks, one every GAP nanoseconds, each with the time at which it was sent
func stream(session, order string) {
	var (
		kind  string
		count int
		gap   time.Duration
	)
	_, _ = fmt.Sscan(order, &kind, &count, &gap) // An order may have fewer words.
	switch kind {
	case "text":
		flood(count, func(n int) string { return chunk(inOrder, session, fmt.Sprintf("word %03d ", n)) })
	case "varied":
		texts := []string{`word \"é\"\n`, `word 日本語\t`, `word \ud83d\ude00\\`, `word \u00e9 🙂`}
		flood(count, func(n int) string { return chunk(shuffled, session, texts[n%len(texts)]) })
	case "tools":
		flood(count, func(n int) string {
			return update(inOrder, session, `"sessionUpdate":"tool_call"`, fmt.Sprintf(`"toolCallId":"word 000000-%03d"`, n), `"title":"Read"`)
		})
	case "paced":
		// Sessions that were prompted together do not speak in step.
		time.Sleep(mathrand.N(gap))
		ticks := time.Tick(gap)
		for range count {
			<-ticks
			write([]byte(chunk(inOrder, session, fmt.Sprintf("word %d ", time.Now().UnixNano()))))
		}
	default:
		write([]byte(chunk(inOrder, session, "word one")))
	}
}

func flood(count int, line func(n int) string) {
	var lines []byte
	ends := []int{0}
	for n := range min(count, block) {
		lines = append(lines, line(n)...)
		ends = append(ends, len(lines))
	}
	var serials []int
	for n := range len(ends) - 1 {
		if at := bytes.Index(lines[ends[n]:ends[n+1]], []byte("000000-")); at >= 0 {
			serials = append(serials, ends[n]+at)
		}
	}
	for sent := 0; sent < count; sent += block {
		// Each tool call has an id of its own.
		serial := fmt.Sprintf("%06d", sent/block%1_000_000)
		for _, at := range serials {
			copy(lines[at:], serial)
		}
		write(lines[:ends[min(count-sent, block)]])
	}
}

// object joins the members of a JSON object.
type object func(members ...string) string

func inOrder(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

func shuffled(members ...string) string {
	mathrand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return inOrder(members...)
}

func chunk(join object, session, text string) string {
	return update(join, session, `"sessionUpdate":"agent_message_chunk"`, `"content":`+join(`"type":"text"`, `"text":"`+text+`"`))
}

func update(join object, session string, members ...string) string {
	return join(`"jsonrpc":"2.0"`, `"method":"session/update"`, `"params":`+join(`"sessionId":"`+session+`"`, `"update":`+join(members...))) + "\n"
}
