package guard

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOriginIsOneSiteAsABrowserNamesIt(t *testing.T) {
	for text, want := range map[string]string{
		"http://localhost:5173": "http://localhost:5173", "HTTPS://Board.Example:443/": "https://board.example", "http://[::1]:80": "http://[::1]",
		"*": "", "https://*.example": "", "null": "", "board.example": "", "": "", "file:///page": "", "https://board.example/app": "", "https://me@board.example": "",
	} {
		origin, err := ParseOrigin(" " + text)
		assert.Equal(t, want, origin, text)
		assert.Equal(t, want == "", err != nil, text)
	}
}

func TestOnlyAnAllowedOriginMayCallAndItStillNeedsTheToken(t *testing.T) {
	const board = "https://board.example"
	call := func(site Site, method, origin, token string) (status int, allowed string) {
		request := httptest.NewRequestWithContext(t.Context(), method, "http://localhost/", nil)
		request.Header.Set("Origin", origin)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Access-Control-Request-Method", http.MethodPost)
		request.Header.Set("Access-Control-Request-Headers", "authorization,connect-protocol-version,content-type")
		response := httptest.NewRecorder()
		site.Check(RequireToken("secret", accept)).ServeHTTP(response, request)
		return response.Code, response.Header().Get("Access-Control-Allow-Origin")
	}
	open := Site{Origins: []string{board}}
	for _, c := range []struct {
		site                  Site
		method, origin, token string
		status                int
		allowed               string
	}{
		{open, http.MethodOptions, board, "", http.StatusNoContent, board},
		{open, http.MethodPost, board, "secret", http.StatusOK, board},
		{open, http.MethodPost, board, "", http.StatusUnauthorized, board},
		{open, http.MethodOptions, "http://board.example", "", http.StatusForbidden, ""},
		{open, http.MethodPost, board + ":8443", "secret", http.StatusForbidden, ""},
		{Site{}, http.MethodPost, board, "secret", http.StatusForbidden, ""},
		{Site{}, http.MethodPost, "http://localhost", "secret", http.StatusOK, ""},
	} {
		status, allowed := call(c.site, c.method, c.origin, c.token)
		assert.Equal(t, c.status, status, c)
		assert.Equal(t, c.allowed, allowed, c)
	}
}
