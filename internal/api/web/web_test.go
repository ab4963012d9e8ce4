package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func get(path string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header = header
	serveFile(response, request)
	return response
}

func TestEveryFileHasItsTypeAndThePolicy(t *testing.T) {
	names, err := fs.Glob(files, "static/*.*")
	require.NoError(t, err)
	nested, err := fs.Glob(files, "static/*/*")
	require.NoError(t, err)
	for _, name := range slices.Concat(names, nested, []string{""}) {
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
