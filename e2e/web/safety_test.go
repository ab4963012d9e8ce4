//go:build e2e && linux

package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func markupStaysText(t *testing.T, b *browser) {
	const markup = `<img id=made src=x onerror=alert(1)><script>alert(2)</script><b>&amp;</b>`
	site := newSite(t)
	s := site.NewSession(agentruntime.SessionOptions{Name: markup, Labels: map[string]string{"note": markup}})
	input, err := json.Marshal(object{"rawOutput": markup, "content": []any{nil, 7, object{"type": "diff", "path": object{}}, object{"type": "diff", "path": markup, "newText": markup}}})
	require.NoError(t, err)
	site.Agent.Next(testkit.Prompt, testkit.Say(markup), testkit.Send(&messages.ToolCall{Id: "1", Title: markup, Kind: markup, Json: string(input)}))
	s.Prompt(markup).RequireCompleted()
	site.Agent.Next(testkit.Prompt, testkit.Fail(errors.New(markup)))
	s.Prompt("fail").RequireFailed(fault.AgentError)
	require.NoError(t, s.Park(site.Context()))
	site.Agent.ForgetSessions()
	site.Agent.Next(testkit.Prompt, testkit.Ask("edit", markup))
	s.Prompt("ask")
	s.Expect(&messages.PermissionRequested{})

	p := site.visit(t, b, s)
	p.click(".tool summary", "")
	p.click(".moment summary", "")
	for _, place := range []string{"#sessions", "#name", "#settings", ".user", ".tool .title", ".tool .output", ".tool .path", ".tool ins", ".notice", ".card", ".moment .text"} {
		p.sees(place, markup)
	}
	p.sees(".agent .markdown", "<img id=made src=x onerror=alert(1)><script>alert(2)</script><b>")
	p.sees(".moment pre", "onerror=alert(1)")
	p.until(`!document.querySelector("#made, b, body script")`)
	require.Empty(t, b.takeComplaints(p.tab))

	// The policy would stop a mistake in the page's own code, and these tests would hear of it.
	p.until(`(() => { try { document.body.innerHTML = "<b>x</b>" } catch { return true } })()`)
	p.until(`(document.body.setAttribute("style", "color: red"), true)`)
	p.sees("#name", markup)
	assert.NotEmpty(t, b.takeComplaints(p.tab))
}

func markdownBringsInNothing(t *testing.T, b *browser) {
	var fetched atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer remote.Close()
	site := newSite(t)
	s := site.NewSession(named("s"))
	text := strings.ReplaceAll(strings.Join([]string{
		`<img src="REMOTE/a.png" onerror="alert(1)">`,
		`A <b onclick="alert(2)">tag</b>, &lt;i&gt; and <script>alert(3)</script>`,
		`[one](javascript:alert(4)) [two](JaVa&#83;cript:alert(5)) <javascript:alert(6)> [three][ref] [four](data:text/html,x) [five](#token=x) [six](//REMOTE)`,
		`![a chart](REMOTE/b.png) [![inner](REMOTE/c.png)](vbscript:x)`,
		`[ref]: javascript:alert(7)`,
		"```\"><img src=REMOTE/d.png>\n</pre>\n```",
		`**end**`,
	}, "\n\n"), "REMOTE", remote.URL)
	site.Agent.Next(testkit.Prompt, testkit.Say(text), testkit.AskAbout(&messages.ToolCall{Id: "1", Plan: text}))
	s.Prompt("go")
	p := site.visit(t, b, s)

	for _, place := range []string{".agent", ".card"} {
		p.shows(place+" strong", "end")
		p.sees(place, `A <b onclick="alert(2)">tag</b>, <i> and <script>`)
		p.shows(place+" .markdown a", "[image: a chart]", "[image: inner]")
	}
	p.until(`!document.querySelector(".markdown :is(img, script, b, i, [src], [onclick], a:not([href^='http://127']))")`)
	assert.Zero(t, fetched.Load())
}

func nothingShowsWithoutTheToken(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.SessionWithHistory()
	p := b.open(t, site.URL+"/#token=wrong")
	p.sees("#login", "refused that token")
	p.until(`!location.href.includes("wrong") && !document.body.textContent.includes(%s)`, s.Name())
	p.photograph("login")

	p = b.open(t, site.URL+"/#session="+s.ID())
	p.sees("#token:focus", "")
	p.enter("ключ")
	p.sees("#login", "not a token")
	p.enter(token)
	p.sees(".user", "remember #apple")

	// The same tab needs no token again.
	p.load(site.URL + "/?again#session=" + s.ID())
	p.until(`location.search && shown(".user", "remember #apple").length`)
}
