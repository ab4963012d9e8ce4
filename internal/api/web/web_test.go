package web

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func get(path string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header = header
	Handler().ServeHTTP(response, request)
	return response
}

func TestEveryFileHasItsTypeAndThePolicy(t *testing.T) {
	names, err := fs.Glob(files, "static/*")
	require.NoError(t, err)
	for _, name := range append(names, "") {
		response := get("/"+name, nil)
		header := response.Header()
		require.Equal(t, http.StatusOK, response.Code, name)
		assert.Regexp(t, "^(text|image)/", header.Get("Content-Type"), name)
		assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
		assert.Regexp(t, "^default-src 'none';.* frame-ancestors 'none'", header.Get("Content-Security-Policy"))
		assert.NotRegexp(t, `unsafe|\*|data:|http`, header.Get("Content-Security-Policy"))
		assert.Equal(t, http.StatusNotModified, get("/"+name, http.Header{"If-None-Match": {header.Get("ETag")}}).Code)
	}
}

func TestNothingButThePagesFilesIsServed(t *testing.T) {
	for _, path := range []string{"/static", "/static/", "/static/missing.js", "/static/../web.go", "/web.go", "//static/main.js"} {
		assert.Equal(t, http.StatusNotFound, get(path, nil).Code, path)
	}
}

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the home cannot be opened")
}

func TestGatewayTellsThePageWhyThereIsNoServer(t *testing.T) {
	request, response := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/agentruntime.v1.RuntimeService/ListSessions", nil), httptest.NewRecorder()
	request.Header = http.Header{"Authorization": {"Bearer t"}, "Content-Type": {"application/json"}}
	Gateway("t", unreachable{}).Handler.ServeHTTP(response, request)

	assert.Equal(t, http.StatusServiceUnavailable, response.Code)
	assert.Contains(t, response.Body.String(), `"message":"the home cannot be opened"`)
}
