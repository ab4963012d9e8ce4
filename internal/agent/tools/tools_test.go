package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func blocked(reading chan struct{}) transcript.Log {
	return func(ctx context.Context, _ store.Range) ([]*messages.Event, error) {
		close(reading)
		<-ctx.Done()
		return nil, ctx.Err()
	}
}

func read(t *testing.T, client *mcp.ClientSession, in args) historyPage {
	t.Helper()
	text := call(t, client, historyRead, in)
	require.Less(t, len(text), 2*pageBytes)
	var page historyPage
	require.NoError(t, json.Unmarshal([]byte(text), &page))
	return page
}

// readAll follows the cursors, and joins the parts of each item.
func readAll(t *testing.T, client *mcp.ClientSession, in args) []string {
	t.Helper()
	var texts []string
	for {
		page := read(t, client, in)
		for _, item := range page.Items {
			if item.Part == "" || item.Cursor != "" || strings.HasPrefix(item.Part, "bytes 0 ") {
				texts = append(texts, "")
			}
			texts[len(texts)-1] += item.Text
		}
		if in["cursor"] = page.NextCursor; page.NextCursor == "" {
			return texts
		}
	}
}

func TestSkillsAreReadFromDiskAtEachCall(t *testing.T) {
	eachWay(t, func(t *testing.T, h *host, via way) {
		client := h.connect("a", via)
		require.Equal(t, "No skills are installed.", call(t, client, skillsList, nil))
		large := strings.Repeat("x", 1<<20)
		h.write("a/deploy/SKILL.md", "Ships it.")
		h.write("a/deploy/docs/large.md", large)
		h.write("a/secret", "SECRET")
		require.Equal(t, "Ships it.", call(t, client, skillView, args{"name": "deploy"}))
		require.Equal(t, large, call(t, client, skillView, args{"name": "deploy", "path": "docs/large.md"}))
		_, err := try(t, client, skillView, args{"name": "deploy", "path": "../secret"})
		require.ErrorContains(t, err, "outside")
		_, err = try(t, client, skillView, nil)
		require.ErrorContains(t, err, "name")
	})
}

func TestALongListOfSkillsIsPaged(t *testing.T) {
	h := newHost(t)
	for i := range 100 {
		h.write(fmt.Sprintf("a/s%02d/SKILL.md", i), strings.Repeat("word ", 150))
	}
	client, listed := h.connect("a", overHTTP), 0
	for more := []string{"", ""}; more != nil; {
		text := call(t, client, skillsList, args{"after": more[1]})
		require.Less(t, len(text), pageBytes+200)
		listed += strings.Count(text, " — ")
		more = regexp.MustCompile(`after set to "(.*)"`).FindStringSubmatch(text)
	}
	require.Equal(t, 100, listed)
}

func TestHistoryIsWhatWasSentSinceTheReset(t *testing.T) {
	h := newHost(t)
	client := h.connect("a", overHTTP)
	for seed := range uint64(20) {
		c := logtest.Random(seed)
		h.sessions.Store("a", stored{c.Log(50), c.State().GetTranscript().GetResetSeq()})
		var want []string
		for _, item := range c.Items {
			want = append(want, item.Text)
		}
		require.Equal(t, want, readAll(t, client, args{"limit": 5 * seed}), "seed %d", seed)
		require.Empty(t, readAll(t, client, args{"query": logtest.Hidden}), "seed %d", seed)
	}
}

func TestLongItemsAreFoundAndReadInFull(t *testing.T) {
	h, s := newHost(t), logtest.New()
	long := strings.Repeat("世", 30_000) + "Größe (x)" + strings.Repeat("é", 30_000)
	s.Turn("größe (x)?", long[:90_002], long[90_002:])
	s.Turn(long[:15_000], long[:15_000])
	h.store("a", s)
	client := h.connect("a", overHTTP)
	require.Equal(t, []string{"größe (x)?", long, long[:15_000], long[:15_000]}, readAll(t, client, args{}))

	found := read(t, client, args{"query": "GRÖßE (X"})
	require.Len(t, found.Items, 2)
	require.Contains(t, found.Items[1].Text, "世Größe (x)é")
	require.Equal(t, long, readAll(t, client, args{"cursor": found.Items[1].Cursor})[0])
}

func TestNoCursorLeadsBehindAReset(t *testing.T) {
	h, s := newHost(t), logtest.New()
	s.Turn("old", "older")
	h.store("a", s)
	client := h.connect("a", overHTTP)
	old := read(t, client, args{"limit": 1}).NextCursor
	s.Reset()
	h.store("a", s)
	for _, cursor := range []string{old, transcript.After(0).Token(nil), "0"} {
		_, err := try(t, client, historyRead, args{"cursor": cursor})
		require.ErrorContains(t, err, "start again")
	}
	require.JSONEq(t, `{"items":[]}`, call(t, client, historyRead, nil))
}

func TestInputsDiffsAndOutputAreFoundAndReadInFull(t *testing.T) {
	h, s := newHost(t), logtest.New()
	s.Ask("go")
	s.Accept()
	s.Work(`{"sessionUpdate":"tool_call","toolCallId":"1","title":"Fetch","rawInput":{"url":"the-input"}}`)
	s.Work(`{"sessionUpdate":"tool_call","toolCallId":"2","content":[{"type":"diff","path":"a.go","oldText":"old\n","newText":"the-diff\n"}]}`)
	s.Work(`{"sessionUpdate":"tool_call","toolCallId":"3","rawInput":{"command":"make"}}`)
	var output strings.Builder
	for i := range 100 {
		piece := fmt.Sprint("piece-", i, strings.Repeat(".", 1000))
		output.WriteString(piece)
		s.Work(`{"toolCallId":"3","_meta":{"terminal_output_delta":{"data":"` + piece + `"}}}`)
	}
	s.Update("3", "", "failed")
	s.Say("It fails.")
	s.Complete()
	h.store("a", s)
	client := h.connect("a", overHTTP)

	all := read(t, client, args{}).Items
	require.Equal(t, "It fails.", all[4].Text, "long output does not push the messages off the page")
	require.Equal(t, []string{"Fetch (pending)\ninput: {\"url\":\"the-input\"}"}, readAll(t, client, args{"query": "the-input"}))
	require.Contains(t, readAll(t, client, args{"query": "the-diff"})[0], "changes to a.go:\n  -old\n  +the-diff")
	found := read(t, client, args{"query": "piece-57"}).Items
	require.Len(t, found, 1)
	require.Contains(t, found[0].Text, "piece-57")
	for _, cursor := range []string{found[0].Cursor, all[3].Cursor} {
		require.Equal(t, []string{"make (failed)\ncommand: make\noutput:\n" + output.String(), "It fails."}, readAll(t, client, args{"cursor": cursor}))
	}
}
