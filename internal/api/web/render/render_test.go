package render

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outline writes nodes as tag(children), with a link's address after its tag.
func outline(nodes []node) (text string) {
	for _, n := range nodes {
		if inner := n.Text + outline(n.Children); n.Tag == "" {
			text += inner
		} else {
			text += strings.TrimSpace(n.Tag+" "+n.Href+n.Language+n.Align+n.Task) + "(" + inner + ")"
		}
	}
	return text
}

func TestMarkdownBecomesATree(t *testing.T) {
	for text, want := range map[string]string{
		"# A *b* **c** ~~d~~ `e<`":       "h1(A em(b) strong(c) del(d) code(e<))",
		"a\nb &amp; \\*":                 "p(a\nb & *)",
		"> - [x] a\n> - b\n\n---":        "blockquote(ul(li completed(p(a))li(p(b))))hr()",
		"```go\nx := 1\n```":             "pre go(x := 1\n)",
		"|a|\n|-:|\n|b|":                 "table(thead(tr(th right(a)))tbody(tr(td right(b))))",
		"see https://example.com/a.":     "p(see a https://example.com/a(https://example.com/a).)",
		"<ann@example.com>":              "p(a mailto:ann@example.com(ann@example.com))",
		"a <b>c</b>":                     "p(a <b>c</b>)",
		"<script>\nx\n</script>":         "p(<script>\nx\n</script>)",
		"![a](https://example.com/b)":    "p(a https://example.com/b([image: a]))",
		"[a](main.go) [b](javascript:x)": "p(a b)",
		"[a](https:x) [b](//x) [c](#x)":  "p(a b c)",
	} {
		blocks, err := markdown(text, false)
		require.NoError(t, err)
		assert.Equal(t, want, outline(blocks), text)
	}
}

func TestWholeMarkdownSpellsOutItsLinks(t *testing.T) {
	const text = "[a](b.go 'then push') ![c](https://example.com)\n\n[d]: e 'then delete'"
	_, results := call(t, source{Markdown: text, Whole: true}, source{Markdown: text})

	assert.Equal(t, `p(a (b.go "then push") a https://example.com([image: c]) (https://example.com))p([d]: e "then delete")`, outline(results[0].Blocks))
	assert.Equal(t, "p(a a https://example.com([image: c]))", outline(results[1].Blocks))
}

func FuzzMarkdownLinksOnlyToTheWebAndMail(f *testing.F) {
	for _, seed := range []string{"[a](java&#x09;script:x)", "[a]( HTTP://b )", "<data:x>", "[a][b]\n\n[b]: <\x00file:///c>", "![](blob:x)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		nodes, _ := markdown(text, false)
		for ; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Children...) {
			require.Regexp(t, "^(https?://|mailto:|$)", nodes[0].Href)
		}
	})
}

func call(t *testing.T, sources ...any) (*httptest.ResponseRecorder, []result) {
	body, err := json.Marshal(sources)
	require.NoError(t, err)
	response := httptest.NewRecorder()
	Handler().ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(string(body))))
	var results []result
	if response.Code == http.StatusOK {
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &results))
	}
	return response, results
}

func TestAPatchBecomesFilesOfNumberedLines(t *testing.T) {
	_, results := call(t, source{Patch: []byte(`diff --git "a/caf\303\251.go" "b/caf\303\251.go"
--- "a/caf\303\251.go"
+++ "b/caf\303\251.go"
@@ -7,2 +9,2 @@ func main() {
 kept
--- old
+++ new
\ No newline at end of file
diff --git a/logo.png b/logo.png
new file mode 100644
index 0000000..1234567
Binary files /dev/null and b/logo.png differ
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
`)})

	assert.Equal(t, []result{{Files: []file{
		{Path: "café.go", Lines: []line{{"@", "func main() {", 0}, {" ", "kept", 9}, {"-", "-- old", 8}, {"+", "++ new", 10}}},
		{Path: "logo.png", Note: "new, binary"},
		{Path: "run.sh", Note: "mode 100755"},
	}}}, results)
}

func TestAnEditBecomesItsChangedLines(t *testing.T) {
	_, results := call(t, json.RawMessage(`{"edits": [{"path": "a", "oldText": "x\n@y\n", "newText": "x\n\n", "linesOmitted": "40"}]}`))

	assert.Equal(t, []result{{Files: []file{{Path: "a", Lines: []line{{"@", "40 unchanged lines", 0}, {" ", "x", 0}, {"-", "@y", 0}, {"+", "", 0}}}}}}, results)
}

func TestWhatCannotBeRenderedSaysWhyAndSparesTheRest(t *testing.T) {
	_, results := call(t, source{Markdown: strings.Repeat("a", markdownBytes+1)}, source{Markdown: strings.Repeat("> ", 100) + "a"},
		source{Patch: []byte("--- a\n+++ b\n@@ -1 +1 @@\n?\n")}, source{Markdown: "fine"})

	require.Len(t, results, 4)
	for i, cause := range []string{"over 64 KiB", "nested", "cannot be read"} {
		assert.Contains(t, results[i].Problem, cause)
		assert.Empty(t, results[i].Blocks)
	}
	assert.Equal(t, "p(fine)", outline(results[3].Blocks))

	response, _ := call(t, source{Markdown: strings.Repeat("a", requestBytes)})
	assert.Equal(t, http.StatusTooManyRequests, response.Code)
	assert.Contains(t, response.Body.String(), "8 MiB")
	response, _ = call(t, "no source")
	assert.Equal(t, http.StatusBadRequest, response.Code)
}
