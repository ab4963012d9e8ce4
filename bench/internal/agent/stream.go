package main

import (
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
		flood(session+kind, count, func(n int) string { return chunk(inOrder, session, fmt.Sprintf("word %03d ", n)) })
	case "varied":
		texts := []string{`word \"é\"\n`, `word 日本語\t`, `word \ud83d\ude00\\`, `word \u00e9 🙂`}
		flood(session+kind, count, func(n int) string { return chunk(shuffled, session, texts[n%len(texts)]) })
	case "tools":
		flood(session+kind, count, func(n int) string {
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

// encoded is a block of updates.
type encoded struct {
	lines []byte
	// ends has where each line ends, and serials where each tool call's id has the number of its block.
	ends, serials []int
}

// blocks are kept from one prompt to the next. A thousand agents that each encoded
// theirs again would take more of the cores than the runtime does.
var blocks = map[string]*encoded{}

func encode(count int, line func(n int) string) *encoded {
	b := &encoded{ends: []int{0}}
	for n := range count {
		text := line(n)
		if at := strings.Index(text, "000000-"); at >= 0 {
			b.serials = append(b.serials, len(b.lines)+at)
		}
		b.lines = append(b.lines, text...)
		b.ends = append(b.ends, len(b.lines))
	}
	return b
}

func flood(name string, count int, line func(n int) string) {
	b := blocks[name]
	if b == nil || len(b.ends) <= min(count, block) {
		b = encode(min(count, block), line)
		blocks[name] = b
	}
	for sent := 0; sent < count; sent += block {
		// Each tool call has an id of its own.
		serial := fmt.Sprintf("%06d", sent/block%1_000_000)
		for _, at := range b.serials {
			copy(b.lines[at:], serial)
		}
		write(b.lines[:b.ends[min(count-sent, block)]])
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
