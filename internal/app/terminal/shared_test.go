package terminal

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANoticeHasItsOwnLineInAFileThatHasTheReplyToo(t *testing.T) {
	for errors, want := range map[string]string{"out": "Done.\n[warning]\n", "errors": "Done."} {
		dir := t.TempDir()
		open := func(name string) *os.File {
			file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, file.Close()) })
			return file
		}
		c := NewConsole(open("out"), open(errors))

		c.Out.Print("Done.")
		c.Say(Red, "[warning]")

		require.NoError(t, c.Flush())
		got, err := os.ReadFile(filepath.Join(dir, "out"))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}
