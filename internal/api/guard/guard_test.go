package guard

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentruntime/agentruntime/internal/api/guard/certtest"
)

var accept = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func status(t *testing.T, handler http.Handler, host, header, value string) int {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
	request.Host = host
	request.Header.Set(header, value)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response.Code
}

func TestOnlyTheWholeTokenPasses(t *testing.T) {
	for header, passes := range map[string]bool{
		"Bearer secret": true, "bearer  secret": true,
		"": false, "Bearer": false, "Bearer secre": false, "Bearer secrets": false, "Bearer SECRET": false, "Basic secret": false, "secret": false,
	} {
		assert.Equal(t, passes, status(t, RequireToken("secret", accept), "localhost", "Authorization", header) == http.StatusOK, header)
	}
	assert.Equal(t, http.StatusUnauthorized, status(t, RequireToken("", accept), "localhost", "Authorization", "Bearer "))
}

func TestOnlyTheServersOwnNamesAndPagesPass(t *testing.T) {
	site := Site{Names: []string{"agents.example"}, Own: []string{"box", ""}, Certificate: &x509.Certificate{DNSNames: []string{"*.nodes.example"}}}
	for call, passes := range map[string]bool{
		"localhost:7000": true, "127.0.0.1:7000": true, "[::1]:7000": true, "192.0.2.1": true,
		"Agents.Example.": true, "box:7000": true, "a.nodes.example:443": true,
		"other.example": false, "localhost.other.example": false, "127.0.0.1.other.example:7000": false, "": false,

		"localhost:7000 http://localhost:7000": true, "127.0.0.1:7000 https://agents.example": true,
		"localhost:7000 http://localhost:3000": false, "box:7000 http://box:3000": false, "localhost:7000 null": false,
		"localhost:7000 https://other.example": false, "other.example http://other.example": false,
	} {
		host, origin, _ := strings.Cut(call, " ")
		assert.Equal(t, passes, status(t, site.Check(accept), host, "Origin", origin) == http.StatusOK, call)
	}
}

func TestATokenIsMadeOnceAndMayBeEdited(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	made, err := KeptToken(path)
	require.NoError(t, err)
	again, err := KeptToken(path)
	require.NoError(t, err)
	assert.Equal(t, made, again)

	require.NoError(t, os.WriteFile(path, []byte("\uFEFFmine\r\n"), 0o600))
	edited, err := KeptToken(path)
	require.NoError(t, err)
	assert.Equal(t, "mine", edited)

	require.NoError(t, os.WriteFile(path, []byte("hush\nhush"), 0o600))
	_, err = KeptToken(path)
	require.ErrorContains(t, err, path)
	assert.NotContains(t, err.Error(), "hush")
}

func TestCertificatesAreReadHoweverTheyWereSaved(t *testing.T) {
	files := certtest.Write(t)
	for _, path := range []string{files.CA, files.Cert, files.Key} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(string(text), "\n", "\r\n"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
	}
	roots, err := Authorities(files.CA)
	require.NoError(t, err)
	pair, err := KeyPair(files.Cert, files.Key)
	require.NoError(t, err)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots})
	require.NoError(t, err)

	_, err = Authorities(files.Key)
	assert.ErrorContains(t, err, "holds no certificate")
}
