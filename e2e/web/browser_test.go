//go:build e2e && linux

package web

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = map[string]any

// browser speaks the DevTools protocol to Chromium over a pair of pipes. The dozen calls that
// the tests need do not justify a driver, whose generated bindings every user would have to fetch.
type browser struct {
	commands *os.File

	mu      sync.Mutex
	nextID  int
	waiting map[int]chan reply
	// complaints are the uncaught exceptions and the violations of the page's policy, by tab.
	complaints map[string][]string
	gone       chan struct{}
}

type reply struct {
	ID        int
	SessionID string
	Method    string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     *struct{ Message string }
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	require.NoError(t, err, "these tests need Chromium on PATH; on Debian: apt-get install chromium")
	root, err := os.MkdirTemp("", "web") //nolint:usetesting // The path of t.TempDir is too long for Chromium's socket.
	require.NoError(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(root, "profile"),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-extensions", "--disable-dev-shm-usage", "--hide-scrollbars", "--disable-background-timer-throttling",
		"--disable-renderer-backgrounding", "--disable-backgrounding-occluded-windows")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "TMPDIR=" + root, "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, errors.Join(cmd.Start(), theirCommands.Close(), theirReplies.Close()))

	b := &browser{commands: commands, waiting: map[int]chan reply{}, complaints: map[string][]string{}, gone: make(chan struct{})}
	go b.read(replies)
	t.Cleanup(func() {
		assert.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait()
		assert.NoError(t, errors.Join(commands.Close(), replies.Close()))
		<-b.gone
		// A child that is still dying may add a file.
		_ = os.RemoveAll(root)
	})
	return b
}

func (b *browser) read(replies *os.File) {
	defer close(b.gone)
	for frames := bufio.NewReader(replies); ; {
		frame, err := frames.ReadBytes(0)
		var r reply
		if err != nil || json.Unmarshal(frame[:len(frame)-1], &r) != nil {
			return
		}
		var logged struct{ Entry struct{ Source string } }
		_ = json.Unmarshal(r.Params, &logged)
		b.mu.Lock()
		if waiter := b.waiting[r.ID]; waiter != nil {
			waiter <- r
			delete(b.waiting, r.ID)
		}
		// The network's entries are the failed calls that the tests bring about.
		if r.Method == "Runtime.exceptionThrown" || r.Method == "Log.entryAdded" && logged.Entry.Source != "network" && logged.Entry.Source != "recommendation" {
			b.complaints[r.SessionID] = append(b.complaints[r.SessionID], string(r.Params))
		}
		b.mu.Unlock()
	}
}

// call makes a call in a tab, or with none in the browser itself. The result may be nil.
func (b *browser) call(tab, method string, params object, result any) error {
	answer := make(chan reply, 1)
	b.mu.Lock()
	b.nextID++
	b.waiting[b.nextID] = answer
	frame, err := json.Marshal(struct {
		ID        int    `json:"id"`
		SessionID string `json:"sessionId,omitempty"`
		Method    string `json:"method"`
		Params    object `json:"params,omitempty"`
	}{b.nextID, tab, method, params})
	b.mu.Unlock()
	if err == nil {
		_, err = b.commands.Write(append(frame, 0))
	}
	if err != nil {
		return err
	}
	select {
	case r := <-answer:
		if r.Error != nil {
			return fmt.Errorf("%s: %s", method, r.Error.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(r.Result, result)
	case <-b.gone:
		return errors.New("the browser has exited")
	case <-time.After(rig.Patience):
		return fmt.Errorf("%s got no answer", method)
	}
}

func (b *browser) takeComplaints(tab string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.complaints[tab]
	delete(b.complaints, tab)
	return taken
}
