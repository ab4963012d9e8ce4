package acp

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

// listener is a connection past its handshake, with the session "s" open and no process.
func listener(host driver.Host, bounds limits.Limits) *conn {
	c := newConn(Agent{Name: "scripted", Command: []string{"scripted"}, Limits: bounds}, driver.Spec{}, host)
	c.out, c.greeted = newOutbox(io.Discard), true
	c.sessions.put("s", &session{})
	return c
}

func hear(t *testing.T, from io.Reader, bounds limits.Limits) (*recorder, error) {
	t.Helper()
	r := &recorder{}
	c := listener(r.host(), bounds)
	defer c.out.wait()
	return r, c.readFrom(from)
}

const damagedWarning = "warning: scripted sent a message that is not valid JSON, so some of its output is missing"

func unreadWarning(what string) string {
	return "warning: scripted sent " + what + " in a form that the runtime cannot read; it is kept among the session's events"
}

func chunkOf(content string) string {
	return notify(`{"sessionUpdate":"agent_message_chunk","content":` + content + `}`)
}

type wireCase struct{ wire, story []string }

var wireCases = map[string]wireCase{
	"text of one kind is merged": {
		[]string{say("a"), say(""), say("b"), chunk("agent_thought", `"c"`), user("echo"), say("d")},
		[]string{"say ab", "think c", "say d"},
	},
	"keys in any order, with space and escapes": {
		[]string{` { "params" : {"update":{"content":{"te\u0078t": "a\n\"\u00e9\ud83d\ude00" ,"type":"text"},"sessionUpdate":"agent_message_chunk"},"sessionId":"s"},"method":"session\/update"} `},
		[]string{"say a\n\"é😀"},
	},
	"a line that only starts and ends like the last is parsed": {
		[]string{say("a"), chunk("agent_message", `"b","extra":"c"`), chunk("agent_message", `"broken\"`), chunk("agent_message", `7`)},
		[]string{"say ab", damagedWarning, `other agent_message_chunk {"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":7}}`, unreadWarning("a part of its reply")},
	},
	"invalid Unicode": {
		[]string{chunk("agent_message", `"\ud83d\u0041`+"\xff"+`\udc00\\ud800"`), notify(`{"sessionUpdate":"x","y":"\uD800` + "\xc3" + `"}`)},
		[]string{"say \uFFFDA\uFFFD\uFFFD\\ud800", `other x {"sessionUpdate":"x","y":"\ufffd` + "\uFFFD" + `"}`},
	},
	"noise": {
		[]string{"Welcome {friend}", "", "\r", "\uFEFF" + say("a") + "\r", "\x1b[2K\x1b]0;{title}\x07" + say("b") + "\x1b[0m", "loading\r" + say("c"),
			"[1,2]", "null", `{"level":"info"}`, `{"method":"vendor/news"}`, `{"id":99,"result":{}}`, `{"cut":`},
		[]string{"say abc"},
	},
	"frames among stray words are used": {
		[]string{"Fetching... " + say("a"), say("b") + " done", `50% {of} {"level":"info"} ` + say("c"), say("d") + say("e"), "[" + say("f") + "," + say("g") + "]",
			say("h") + say("i"), say("j") + say("i")},
		[]string{"say abcdefghiji"},
	},
	"a frame inside a damaged one is not used": {
		[]string{`{"jsonrpc":"2.0","params":{"a":oops,"rawInput":` + say("forged") + `}}`, `{"jsonrpc":"2.0","params":{"a":1 ` + say("kept")},
		[]string{damagedWarning, "say kept"},
	},
	"content whose meaning is plain is read": {
		[]string{chunkOf(`[{"type":"text","text":"a"},"b"]`), chunkOf(`"c"`), chunkOf(`{"text":"d"}`), chunkOf(`{"type":"content","content":{"type":"text","text":"e"}}`),
			strings.Replace(say("f"), `"sessionId":"s",`, "", 1)},
		[]string{"say abcdef"},
	},
	"an error that answers nothing is shown": {
		[]string{`{"id":null,"error":{"code":-32700,"message":"Parse error"}}`, `{"level":"warn","error":{"message":"a log line"}}`},
		[]string{"warning: scripted sent an error that answers no request: Parse error"},
	},
	"notices and compaction are neither text nor tool calls": {
		[]string{notify(`{"sessionUpdate":"notice","severity":"_odd","title":"Slow","description":"Wait."}`), notify(`{"sessionUpdate":"compaction_update"}`)},
		[]string{"info: Slow: Wait.", `other compaction_update {"sessionUpdate":"compaction_update"}`},
	},
	"tool calls keep their JSON only if it has more": {
		[]string{
			notify(`{"sessionUpdate":"tool_call","toolCallId":"1","title":"Read","kind":"read","status":"pending","content":[]}`),
			notify(`{"sessionUpdate":"tool_call_update","toolCallId":"1","rawOutput":"x"}`),
		},
		[]string{"call 1|Read|read|pending|", `update 1||||{"sessionUpdate":"tool_call_update","toolCallId":"1","rawOutput":"x"}`},
	},
	"usage, commands and content": {
		[]string{
			notify(`{"sessionUpdate":"usage_update","used":5,"size":100,"cost":{"amount":0.5,"currency":"USD"}}`),
			notify(`{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"compact"},{"name":"/init"}]}`),
			notify(`{"sessionUpdate":"agent_message_chunk","content":{"type":"image","mimeType":"image/png","data":"cG5n"}}`),
			notify(`{"sessionUpdate":"agent_message_chunk","content":{"type":"resource","resource":{"uri":"file:///a","text":"b"}}}`),
		},
		[]string{"usage 5/100 0.5USD", "commands [compact init]", "content image/png png", "content file:///a b"},
	},
	"what cannot be read is kept as it came": {
		[]string{notify(`{"sessionUpdate":"plan", "entries":[]}`), notify(`{"sessionUpdate":"tool_call"}`), notify(`{"sessionUpdate":"usage_update","used":"many"}`)},
		[]string{`other plan {"sessionUpdate":"plan", "entries":[]}`, `other tool_call {"sessionUpdate":"tool_call"}`, unreadWarning("a tool call"), `other usage_update {"sessionUpdate":"usage_update","used":"many"}`},
	},
	"another session's text is not merged with ours": {
		[]string{say("a"), strings.Replace(say("b"), `"s"`, `"t"`, 1), say("c")},
		[]string{"say a", "t: say b", "say c"},
	},
}

func TestWireIsReadHoweverItIsCut(t *testing.T) {
	for name, c := range wireCases {
		t.Run(name, func(t *testing.T) {
			wire := strings.Join(c.wire, "\n")
			for _, from := range []io.Reader{strings.NewReader(wire), iotest.OneByteReader(strings.NewReader(wire))} {
				r, err := hear(t, from, limits.Limits{})
				require.NoError(t, err)
				require.Equal(t, c.story, r.story())
			}
		})
	}
}

func TestOneReadIsOneReport(t *testing.T) {
	r, err := hear(t, strings.NewReader(strings.Repeat(say("a")+"\n", 10)+notify(`{"sessionUpdate":"plan"}`)+"\n"), limits.Limits{})
	require.NoError(t, err)
	require.Equal(t, 1, r.reports)
	require.Len(t, r.updates, 2)
}

func TestStrangersLeaveNoState(t *testing.T) {
	var wire strings.Builder
	for i := range 100 {
		fmt.Fprintln(&wire, notifyFor(fmt.Sprint(i), `{"sessionUpdate":"config_option_update","configOptions":[]}`))
	}
	c := listener((&recorder{}).host(), limits.Limits{})
	c.sessions.expect(false)
	require.NoError(t, c.readFrom(strings.NewReader(wire.String())))
	require.Len(t, c.sessions.early, maxEarly)
	require.Len(t, c.sessions.open, 1)
}

func TestLimitsAreExact(t *testing.T) {
	nested := func(depth int) string {
		return notify(`{"sessionUpdate":"x","y":` + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + `}`)
	}
	line := say(strings.Repeat("[", 9000))
	for wire, complaint := range map[string]string{
		line: "", line + " ": fmt.Sprintf("%d bytes", len(line)), nested(200): "", nested(201): "nesting deeper than 200",
	} {
		for _, from := range []io.Reader{strings.NewReader(wire + "\r\n"), iotest.OneByteReader(strings.NewReader(wire + "\r\n"))} {
			r, err := hear(t, from, limits.Limits{LineBytes: len(line)})
			if complaint == "" {
				require.NoError(t, err)
				require.Len(t, r.updates, 1)
			} else {
				require.ErrorIs(t, err, fault.Limit)
				require.ErrorContains(t, err, complaint)
			}
		}
	}
}

// FuzzWire holds that all that is reported can be stored, and that the short cut for text
// chunks, which a read of one byte never takes, changes nothing.
func FuzzWire(f *testing.F) {
	for _, c := range wireCases {
		f.Add(strings.Join(c.wire, "\n"))
	}
	f.Add(`{"id":"a","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"1"},"options":[{"optionId":"y"}]}}`)
	f.Add(notify(`{"sessionUpdate":"config_option_update","configOptions":[{"id":"mode","type":"select","options":[{"options":[{"value":"a"}]}]}]}`))
	f.Fuzz(func(t *testing.T, wire string) {
		whole, wholeErr := hear(t, strings.NewReader(wire), limits.Limits{})
		bytewise, bytewiseErr := hear(t, iotest.OneByteReader(strings.NewReader(wire)), limits.Limits{})
		require.Equal(t, wholeErr == nil, bytewiseErr == nil)
		require.Equal(t, ownText(bytewise), ownText(whole))
		for _, update := range whole.updates {
			for _, message := range []proto.Message{update.Event, update.Catalog} {
				_, err := proto.Marshal(message)
				require.NoError(t, err)
			}
			if other := update.Event.GetOtherUpdate(); other != nil {
				require.True(t, json.Valid([]byte(other.GetJson())), other.GetJson())
			}
		}
	})
}

func ownText(r *recorder) (text string) {
	for _, update := range r.updates {
		text += update.Event.GetAgentMessage().GetText() + update.Event.GetAgentThought().GetText()
	}
	return text
}

// FuzzText holds that text is decoded as the standard library decodes it.
func FuzzText(f *testing.F) {
	f.Add(`a\n\u0000\ud83d\ude00\ud83d\ud83d\ude00\\\/é`)
	f.Fuzz(func(t *testing.T, inner string) {
		var want string
		if !utf8.ValidString(inner) || strings.Contains(inner, "\n") || json.Unmarshal([]byte(`"`+inner+`"`), &want) != nil {
			return
		}
		r, err := hear(t, strings.NewReader(strings.Repeat(chunk("agent_message", `"`+inner+`"`)+"\n", 2)), limits.Limits{})
		require.NoError(t, err)
		require.Equal(t, want+want, ownText(r))
	})
}

func BenchmarkUpdates(b *testing.B) {
	for name, form := range map[string]string{
		"text":    chunk("agent_message", `"word %03d "`),
		"escapes": `{"params":{"update":{"content":{"text":"\"%03d\"\n\u00e9\ud83d\ude00","type":"text"},"sessionUpdate":"agent_message_chunk"},"sessionId":"s"},"method":"session/update","jsonrpc":"2.0"}`,
		"varying": notify(`{"sessionUpdate":"agent_message_chunk","messageId":"m%03d","content":{"type":"text","text":"word "}}`),
		"tools":   notify(`{"sessionUpdate":"tool_call","toolCallId":"call %03d","title":"Read"}`),
	} {
		b.Run(name, func(b *testing.B) {
			const lines = 20_000
			var wire strings.Builder
			for i := range lines {
				fmt.Fprintf(&wire, form+"\n", i%1000)
			}
			c := listener(driver.Host{Report: func(string, ...driver.Update) {}}, limits.Limits{})
			b.SetBytes(int64(wire.Len()))
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, c.readFrom(strings.NewReader(wire.String())))
			}
			b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "updates/s")
		})
	}
}

func TestTwoMessagesKeepTheirIDs(t *testing.T) {
	var wire strings.Builder
	for _, id := range []string{"m1", "m1", "m2"} {
		fmt.Fprintln(&wire, notify(`{"sessionUpdate":"agent_message_chunk","messageId":"`+id+`","content":{"type":"text","text":"a"}}`))
	}
	r, err := hear(t, strings.NewReader(wire.String()), limits.Limits{})
	require.NoError(t, err)
	var got []string
	for _, update := range r.updates {
		got = append(got, update.Event.GetAgentMessage().GetMessageId()+" "+update.Event.GetAgentMessage().GetText())
	}
	require.Equal(t, []string{"m1 aa", "m2 a"}, got)
}
