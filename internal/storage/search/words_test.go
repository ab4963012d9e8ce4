package search

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHugeTextIsCutInStintsAndKeepsItsFirstWords(t *testing.T) {
	var text strings.Builder
	for i := range 2 * mostKept {
		fmt.Fprintf(&text, "w%06d ", i)
	}
	pauses := 0

	terms := PacedTerms(text.String(), func() { pauses++ })

	require.Len(t, terms, mostKept)
	require.Equal(t, term("w000000"), terms[0])
	require.Equal(t, term("w049999"), terms[mostKept-1])
	require.Equal(t, text.Len()/2/pauseBytes, pauses)
}
