// Package fileurl turns paths into file URLs.
package fileurl

import (
	"net/url"
	"path/filepath"
	"strings"
)

// Of returns the URL of an absolute path.
func Of(path string) *url.URL {
	// A Windows path has no leading slash, and a URL needs one.
	return &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
}
