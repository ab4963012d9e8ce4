package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// TokenVariable is the environment variable that holds the token.
const TokenVariable = "AGENTRUNTIME_TOKEN"

// NewToken returns a token of 130 random bits.
func NewToken() string { return rand.Text() }

// TokenFromEnv returns the token in AGENTRUNTIME_TOKEN, which may be empty.
func TokenFromEnv() (string, error) {
	return cleanToken(os.Getenv(TokenVariable), TokenVariable)
}

// KeptToken returns the token in a file, and first makes one if there is none.
func KeptToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the token cannot be read: %w; remove the file, or set %s", err, TokenVariable)
	}
	token, err := cleanToken(string(text), path)
	if err != nil {
		return "", err
	}
	if token == "" {
		token = NewToken()
		if err = os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
			// A token that a full disk cut short would be a weak one at the next start.
			_ = os.Remove(path)
		}
	}
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("the token cannot be kept: %w; set %s instead", err, TokenVariable)
	}
	return token, nil
}

// cleanToken drops what an editor or a shell puts round a token.
func cleanToken(text, source string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("the token in %s cannot be sent in a header; use one line of printable ASCII", source)
	}
	return token, nil
}
