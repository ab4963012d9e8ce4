//go:build unix

package wiring

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func checkerOf(checks map[string]Check) *launcher {
	return &launcher{host: &host{inherited: []string{"PATH=" + os.Getenv("PATH")}, config: Config{
		Logger:  slog.New(slog.DiscardHandler),
		Catalog: func(context.Context) (Catalog, error) { return Catalog{Checks: checks}, nil },
	}}}
}

func checking(cwd, until string) *state.State {
	return &state.State{Created: &messages.SessionCreated{Id: "s", Cwd: cwd}, Run: &state.Run{Options: &messages.RunOptions{Until: until}}}
}

func TestACheckRunsInTheFolderWithTheCallersEnvironmentAndNoInput(t *testing.T) {
	cwd := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(cwd, "here"), []byte("here\n"), 0o600))
	caller := mail.CallerOf(&messages.PromptRequest{Env: []string{"WHO=me", "PATH=" + os.Getenv("PATH")}})

	ended, err := checkerOf(nil).Check(t.Context(), checking(cwd, `cat; cat here; echo "$WHO" >&2; echo last; exit 3`), caller)

	require.NoError(t, err)
	require.Equal(t, []any{false, int32(3), "here\nme\nlast\n"}, []any{ended.GetPassed(), ended.GetExitCode(), ended.GetOutput()})
}

func TestOnlyTheEndOfAChecksOutputIsKept(t *testing.T) {
	ended, err := checkerOf(nil).Check(t.Context(), checking(t.TempDir(), `yes €€€ | head -c 3000000; printf '\377end!!!!!'`), mail.Caller{})

	require.NoError(t, err)
	require.True(t, ended.GetPassed())
	require.True(t, utf8.ValidString(ended.GetOutput()))
	require.True(t, strings.HasSuffix(ended.GetOutput(), "\uFFFDend!!!!!"))
	require.Equal(t, 1, strings.Count(ended.GetOutput(), "\uFFFD"))
	require.InDelta(t, 3_000_009-checkBytes, ended.GetOutputOmitted(), 3)
}

func TestNothingOfACheckOutlivesItsEndOrAStop(t *testing.T) {
	for _, then := range []string{"exit", "wait"} {
		cwd := t.TempDir()
		require.NoError(t, syscall.Mkfifo(filepath.Join(cwd, "alive"), 0o600))
		ctx, stop := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() {
			_, err := checkerOf(nil).Check(ctx, checking(cwd, "exec 3>alive; sleep 600 & "+then), mail.Caller{})
			result <- err
		}()
		alive, err := os.Open(filepath.Join(cwd, "alive"))
		require.NoError(t, err)

		if then == "wait" {
			stop()
		}

		require.ErrorIs(t, <-result, ctx.Err())
		_, err = alive.Read(make([]byte, 1))
		require.ErrorContains(t, err, "EOF")
		require.NoError(t, alive.Close())
		stop()
	}
}

func TestANamedCheckFailsByItsErrorOrItsTimeLimit(t *testing.T) {
	never := make(chan struct{})
	defer close(never)
	h := checkerOf(map[string]Check{
		"slow":   {Command: "sleep 600", Timeout: 10 * time.Millisecond},
		"hangs":  {Func: func(context.Context, *messages.SessionInfo, uint64) error { <-never; return nil }, Timeout: time.Millisecond},
		"red":    {Func: func(context.Context, *messages.SessionInfo, uint64) error { return errors.New("two fail") }},
		"panics": {Func: func(context.Context, *messages.SessionInfo, uint64) error { panic("oops") }},
		"empty":  {},
	})
	for name, want := range map[string][]any{"slow": {false, true, ""}, "hangs": {false, true, ""}, "red": {false, false, "two fail"}} {
		ended, err := h.Check(t.Context(), checking(t.TempDir(), name), mail.Caller{})
		require.NoError(t, err)
		require.Equal(t, want, []any{ended.GetPassed(), ended.GetTimedOut(), ended.GetOutput()}, name)
	}
	_, err := h.Check(t.Context(), checking(t.TempDir(), "panics"), mail.Caller{})
	require.ErrorIs(t, err, errPanicked)
	require.ErrorContains(t, h.Known(t.Context(), &messages.RunOptions{Check: "empty"}), "either a command or a function")
	require.ErrorContains(t, h.Known(t.Context(), &messages.RunOptions{Check: "true"}), "there is no check")
}
