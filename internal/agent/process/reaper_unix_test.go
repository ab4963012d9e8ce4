//go:build unix

package process

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestReaperKillsAtTheDeadlineWithNoHelpFromTheHost(t *testing.T) {
	reaper := &Reaper{}
	reaper.KeepUntil(time.Now().Add(time.Hour))
	p := start(t, Config{Command: []string{"cat"}, Env: hostPath(), Reaper: reaper})

	reaper.KeepUntil(time.Now().Add(10 * time.Millisecond))

	<-p.Exited()
	require.Equal(t, "signal: killed", p.Exit().Status)
	_, err := Start(Config{Command: []string{"cat"}, Env: hostPath(), Dir: t.TempDir(), Reaper: reaper})
	require.ErrorContains(t, err, "lease has run out")
	require.NoError(t, reaper.Close())
}

func TestReaperForgetsADeadlineThatWasMoved(t *testing.T) {
	moved, witness := &Reaper{}, &Reaper{}
	spared := start(t, Config{Command: []string{"cat"}, Env: hostPath(), Reaper: moved})
	killed := start(t, Config{Command: []string{"cat"}, Env: hostPath(), Reaper: witness})

	for range 20 {
		moved.KeepUntil(time.Now().Add(time.Second))
		moved.KeepUntil(time.Now().Add(time.Hour))
	}
	witness.KeepUntil(time.Now().Add(2 * time.Second))
	<-killed.Exited()

	spared.Stop(context.Background(), termWait)
	require.Equal(t, 0, spared.Exit().Code)
	require.NoError(t, moved.Close())
	require.NoError(t, witness.Close())
}
