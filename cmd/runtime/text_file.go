package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

// readText reads the file that a flag names. What it cannot read exactly it refuses, as the agent would act on it.
func readText(ctx context.Context, flag, path string) (string, error) {
	limit := int64(limits.Limits{}.OrDefault().PromptBytes)
	data, err := interruptible(ctx, func() ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		return io.ReadAll(io.LimitReader(charset.Decode(file), limit+1))
	})
	text := strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", flag, err)
	case int64(len(data)) > limit:
		return "", fmt.Errorf("%s: %s is over %s; name a shorter file", flag, path, limits.Size(limit))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s: %s is not UTF-8, or UTF-16 with a byte-order mark; save it as plain text in UTF-8", flag, path)
	case text == "":
		return "", fmt.Errorf("%s: %s is empty", flag, path)
	}
	return text, nil
}
