package charset

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBytesBecomeTextHoweverTheyWereSaved(t *testing.T) {
	for saved, want := range map[string]struct{ exact, lossy string }{
		"":                    {"", ""},
		"é":                   {"é", "é"},
		"\ufeffé":             {"é", "é"},
		"\xff\xfe\xe9\x00":    {"é", "é"},
		"\xfe\xff\x00\xe9":    {"é", "é"},
		"caf\xe9":             {"caf\xe9", "caf\ufffd"},
		"\xef\xbb\xbfcaf\xe9": {"caf\xe9", "caf\ufffd"},
	} {
		exact, err := io.ReadAll(Decode(iotest.OneByteReader(strings.NewReader(saved))))
		require.NoError(t, err)
		assert.Equal(t, want.exact, string(exact), "%q", saved)
		lossy, err := io.ReadAll(DecodeLossy(iotest.OneByteReader(strings.NewReader(saved))))
		require.NoError(t, err)
		assert.Equal(t, want.lossy, string(lossy), "%q", saved)
	}
}
