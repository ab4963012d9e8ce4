// Package tilde finds the paths that start with "~".
package tilde

import (
	"os"
	"path/filepath"
	"strings"
)

// Expand replaces a leading "~" with the user's home, which a shell does not do in a file, in quotes or after "=".
func Expand(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(user, path[1:]), nil
}
