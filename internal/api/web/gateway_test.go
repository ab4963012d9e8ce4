package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the home cannot be opened")
}

func post(path, token, body string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodPost, "http://127.0.0.1"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	Gateway("t", unreachable{}).Handler.ServeHTTP(response, request)
	return response
}

func TestGatewayTellsThePageWhyThereIsNoServer(t *testing.T) {
	response := post("/agentruntime.v1.RuntimeService/ListSessions", "t", "{}")

	assert.Equal(t, http.StatusServiceUnavailable, response.Code)
	assert.Contains(t, response.Body.String(), `"message":"the home cannot be opened"`)
}

func TestRenderingNeedsTheTokenAndNoServer(t *testing.T) {
	assert.Equal(t, http.StatusUnauthorized, post("/page/render", "guess", `[{"markdown": "a"}]`).Code)
	assert.JSONEq(t, `[{"blocks": [{"tag": "p", "children": [{"text": "a"}]}]}]`, post("/page/render", "t", `[{"markdown": "a"}]`).Body.String())
}
