package archive

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// sample is a real log with every kind of event.
func sample(t testing.TB) []*messages.Event {
	t.Helper()
	file, err := os.ReadFile("../../../testdata/format1/session.jsonl")
	require.NoError(t, err)
	log, err := Read(bytes.NewReader(file), MaxBytes)
	require.NoError(t, err)
	return log
}

func written(t testing.TB, log []*messages.Event) string {
	t.Helper()
	var file strings.Builder
	require.NoError(t, Write(&file, func(yield func(*messages.Event, error) bool) {
		for _, event := range log {
			if !yield(event, nil) {
				return
			}
		}
	}))
	return file.String()
}

// sealed gives lines the right checksum, as anyone who forges a file can.
func sealed(body string) string {
	sum := sha256.Sum256([]byte(body))
	return body + trailer(sum[:]) + "\n"
}

func bodyOf(file string) string { return file[:strings.LastIndex(file, trailerStart)] }

func same(a, b []*messages.Event) bool {
	return slices.EqualFunc(a, b, func(a, b *messages.Event) bool { return proto.Equal(a, b) })
}

func TestAnExportImportsHoweverItWasSaved(t *testing.T) {
	log := sample(t)
	log[0].GetSessionCreated().Name = "é 世界 😀 \u2028\u202e\ufeff\x7f\x1b \\u00e9"
	file := written(t, log)
	assert.Regexp(t, `^[ -~\n]*$`, file, "no code page can change it")

	crlf := strings.ReplaceAll(file, "\n", "\r\n")
	variants := map[string]string{
		"as it is": file, "BOM": "\ufeff" + file, "CRLF": crlf, "no last newline": strings.TrimSpace(file),
		"blank lines and spaces": "\n" + strings.ReplaceAll(file, "\n", " \n\n"),
	}
	for name, order := range map[string]unicode.Endianness{"LE": unicode.LittleEndian, "BE": unicode.BigEndian} {
		variants["UTF-16"+name], _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		unmarked, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(crlf)
		_, err := Read(strings.NewReader(unmarked), MaxBytes)
		require.ErrorContains(t, err, "saved as UTF-8", "with no byte-order mark, the encoding is not guessed")
	}
	for name, variant := range variants {
		got, err := Read(iotest.HalfReader(strings.NewReader(variant)), MaxBytes)
		require.NoError(t, err, name)
		assert.True(t, same(log, got), name)
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	file := []byte(strings.TrimSpace(written(t, sample(t)[:4])))
	for i := range file {
		_, err := Read(bytes.NewReader(file[:i]), MaxBytes)
		require.ErrorIs(t, err, fault.Invalid, "cut at %d", i)
		changed := slices.Clone(file)
		changed[i] ^= 1
		_, err = Read(bytes.NewReader(changed), MaxBytes)
		require.ErrorIs(t, err, fault.Invalid, "changed at %d", i)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	file := written(t, sample(t))
	body := bodyOf(file)
	lines := strings.SplitAfter(file, "\n")
	for cause, text := range map[string]string{
		"is empty":       " \n",
		"not an export":  "SQLite format 3\x00",
		"cut short":      body,
		"does not match": strings.Join(slices.Delete(lines, 5, 6), ""),
		"more follows":   file + file,
		"has format 3":   strings.Replace(file, `"version":2`, `"version":3`, 1),
		"does not know":  sealed(body + `{"seq":"9999","somethingNew":{}}` + "\n"),
	} {
		_, err := Read(strings.NewReader(text), MaxBytes)
		assert.ErrorContains(t, err, cause)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func endless(text string) io.Reader {
	return readerFunc(func(p []byte) (int, error) { return copy(p, text), nil })
}

func TestAnEndlessOrInflatingFileIsRefused(t *testing.T) {
	const limit = 1 << 20
	_, err := Read(endless("\x00\x00\x00\x00"), MaxBytes)
	require.ErrorContains(t, err, "not an export")

	start := bodyOf(written(t, nil))
	for name, rest := range map[string]io.Reader{
		"one line": endless("xxxx"), "blank lines": endless("\n\n\n\n"), "events": endless("{}\n"),
		"blocks": strings.NewReader(`{"userMessage":{"content":[{}` + strings.Repeat(",{}", 20_000) + "]}}\n"),
	} {
		_, err := Read(io.MultiReader(strings.NewReader(start), rest), limit)
		require.ErrorIs(t, err, fault.Limit, name)
	}
}

func TestAnExportThatFailsHasNoChecksum(t *testing.T) {
	var file strings.Builder
	err := Write(&file, func(yield func(*messages.Event, error) bool) { yield(nil, io.ErrUnexpectedEOF) })
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.NotContains(t, file.String(), "sha256")
}
