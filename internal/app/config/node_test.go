package config

import (
	"errors"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"
)

func TestADocumentIsRefusedAtTheLineWhereTheDecoderRefusesIt(t *testing.T) {
	lines := []string{
		"[a]", "[a.b]", "[a.b.c]", "a = 1", "b = {}", "a.b = 1", "b.c = 1", "b.d = 1", "b.c.d = 1", "c = [{ d = 1, d = 2 }]",
		"a = { b.c = 1, b.d = 2 }", "c = 010", "c = 'open", "c = [", "c = “d”",
	}
	for _, first := range lines {
		for _, second := range lines {
			for _, third := range lines {
				document, want := []byte(strings.Join([]string{first, second, third}, "\n")), 0
				if refused, ok := errors.AsType[*toml.DecodeError](toml.Unmarshal(document, new(map[string]any))); ok {
					want, _ = refused.Position()
				}
				_, line, err := parse(document)
				require.Equal(t, want, line, "%s\n%v", document, err)
				require.Equal(t, want != 0, err != nil, "%s", document)
			}
		}
	}
}
