//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// webPort is a running web verb.
type webPort struct {
	*running
	address, token string
}

func (u *user) web() *webPort {
	p := &webPort{running: u.start("web").until("/#token=").until("\n")}
	u.Cleanup(func() {
		require.NoError(u, p.Process.Signal(os.Interrupt))
		p.exits(0)
	})
	printed, err := url.Parse(regexp.MustCompile(`http://\S+`).FindString(string(p.seen)))
	require.NoError(u, err)
	p.address, p.token = printed.Host, strings.TrimPrefix(printed.Fragment, "token=")
	return p
}

// call makes a request as the page does, but for the headers given as name and value.
func (p *webPort) call(method, body string, headers ...string) (int, string) {
	request, err := http.NewRequest(http.MethodPost, "http://"+p.address+"/agentruntime.v1.RuntimeService/"+method, strings.NewReader(body))
	require.NoError(p.t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + p.token}, "Origin": {"http://" + p.address}}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	require.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, string(answer)
}

func TestWebServesOnlyItsOwnPageWithItsToken(t *testing.T) {
	u := withSession(t)
	u.env = append(u.env, "AGENTRUNTIME_TOKEN=a+b/c &#%=")
	p := u.web()
	require.Equal(t, "a+b/c &#%=", p.token)

	const prompt = `{"session": "s", "content": [{"text": "hello"}]`
	for name, refused := range map[string]struct {
		status  int
		fields  string
		headers []string
	}{
		"no token":       {status: http.StatusUnauthorized, headers: []string{"Authorization", ""}},
		"wrong token":    {status: http.StatusUnauthorized, headers: []string{"Authorization", "Bearer guess"}},
		"other origin":   {status: http.StatusForbidden, headers: []string{"Origin", "http://site.example"}},
		"other host":     {status: http.StatusForbidden, headers: []string{"Host", "site.example", "Origin", ""}},
		"environment":    {status: http.StatusBadRequest, fields: `, "env": ["PATH=/tmp"]`},
		"caller servers": {status: http.StatusBadRequest, fields: `, "callerServers": {"servers": [{"name": "x", "command": ["true"]}]}`},
	} {
		status, answer := p.call("Prompt", prompt+refused.fields+"}", refused.headers...)
		assert.Equal(t, refused.status, status, "%s: %s", name, answer)
	}
	assert.NotContains(t, u.ok("history", "s"), "hello")

	status, answer := p.call("Prompt", prompt+"}")
	require.Equal(t, http.StatusOK, status, answer)
	assert.Contains(t, u.ok("history", "s"), "hello")
}

func TestWebStartsAnotherServerWhenItsOwnHasGone(t *testing.T) {
	u := withSession(t)
	p := u.web()
	u.ok("shutdown")

	status, answer := p.call("GetSession", `{"session": "s"}`)
	assert.Equal(t, http.StatusOK, status, answer)
	assert.NotEqual(t, p.token, u.web().token)
	assert.Contains(t, u.fails(exitFailed, "web", "--listen", p.address), "choose another port")
}

// Node's fetch fails on a "100 Continue" that it has not asked for.
func TestWebSendsContinueOnlyWhenAsked(t *testing.T) {
	p := withSession(t).web()
	for expect, want := range map[string][]int{"": nil, "100-continue": {http.StatusContinue}} {
		var early []int
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(status int, _ textproto.MIMEHeader) error {
			early = append(early, status)
			return nil
		}})
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+p.address+"/agentruntime.v1.RuntimeService/GetSession", strings.NewReader(`{"session": "s"}`))
		require.NoError(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + p.token}, "Expect": {expect}}
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, http.StatusOK, response.StatusCode)
		assert.Equal(t, want, early)
	}
}

func TestWebListensOnLoopbackAlone(t *testing.T) {
	u := newUser(t)
	for _, address := range []string{"0.0.0.0:0", ":0"} {
		assert.Contains(t, u.fails(exitUsage, "web", "--listen", address), "not on loopback")
	}
}
