// Package editortest plays an editor to a process that speaks ACP.
package editortest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Object is a JSON object to send.
type Object = map[string]any

// Editor reads only while a test waits for a frame, so it needs no goroutine.
type Editor struct {
	// Frames are all that it has read.
	Frames []gjson.Result
	// Methods has the method of each request that it has sent, by id.
	Methods map[int64]string
	Process *exec.Cmd

	t      testing.TB
	in     io.WriteCloser
	out    *bufio.Reader
	stderr strings.Builder
	// unread is where in Frames the next wait starts, and told is where the next Transcript starts.
	unread, told int
}

// Start runs the command, which should have a deadline, and initializes it.
func Start(t testing.TB, cmd *exec.Cmd, capabilities Object) *Editor {
	t.Helper()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	e := &Editor{Methods: map[int64]string{}, Process: cmd, t: t, in: in, out: bufio.NewReader(out)}
	cmd.Stderr = &e.stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(e.Kill)
	e.Call("initialize", Object{"protocolVersion": 1, "clientCapabilities": capabilities})
	return e
}

// Write sends a line as it is.
func (e *Editor) Write(line string) {
	e.t.Helper()
	_, err := fmt.Fprintln(e.in, line)
	require.NoError(e.t, err)
}

// Send sends a frame.
func (e *Editor) Send(frame Object) {
	e.t.Helper()
	frame["jsonrpc"] = "2.0"
	line, err := json.Marshal(frame)
	require.NoError(e.t, err)
	e.Write(string(line))
}

// Begin sends a request, and returns its id.
func (e *Editor) Begin(method string, params Object) int64 {
	e.t.Helper()
	id := int64(len(e.Methods) + 1)
	e.Methods[id] = method
	e.Send(Object{"id": id, "method": method, "params": params})
	return id
}

// read holds the process to writing nothing but frames.
func (e *Editor) read() bool {
	e.t.Helper()
	line, err := e.out.ReadString('\n')
	if err != nil && line == "" {
		return false
	}
	require.True(e.t, json.Valid([]byte(line)) && gjson.Get(line, "jsonrpc").Str == "2.0", "not a frame: %q", line)
	e.Frames = append(e.Frames, gjson.Parse(line))
	return true
}

func (e *Editor) find(from int, match func(gjson.Result) bool) int {
	e.t.Helper()
	for at := from; ; at++ {
		if at == len(e.Frames) && !e.read() {
			require.FailNow(e.t, "the output ended", "after %v", e.Frames[max(0, at-20):])
		}
		if match(e.Frames[at]) {
			return at
		}
	}
}

// Until returns the next frame that holds a text. It starts after the frame that it last returned.
func (e *Editor) Until(text string) gjson.Result {
	e.t.Helper()
	e.unread = 1 + e.find(e.unread, func(frame gjson.Result) bool { return strings.Contains(frame.Raw, text) })
	return e.Frames[e.unread-1]
}

// Response returns the frame that answers a request.
func (e *Editor) Response(id int64) gjson.Result {
	e.t.Helper()
	return e.Frames[e.find(0, func(frame gjson.Result) bool { return frame.Get("id").Int() == id && !frame.Get("method").Exists() })]
}

// Result returns the result of a request that must succeed.
func (e *Editor) Result(id int64) gjson.Result {
	e.t.Helper()
	response := e.Response(id)
	require.True(e.t, response.Get("result").IsObject(), "%s: %s", e.Methods[id], response.Raw)
	return response.Get("result")
}

// Call makes a request that must succeed.
func (e *Editor) Call(method string, params Object) gjson.Result {
	e.t.Helper()
	return e.Result(e.Begin(method, params))
}

// Quit closes stdin, reads the rest, and requires a clean exit.
func (e *Editor) Quit() {
	e.t.Helper()
	require.NoError(e.t, e.in.Close())
	for more := true; more; {
		more = e.read()
	}
	require.NoError(e.t, e.Process.Wait(), e.stderr.String())
}

// Kill ends the process as a crashing editor would.
func (e *Editor) Kill() {
	if e.Process.ProcessState == nil {
		_ = e.Process.Process.Kill()
		_ = e.Process.Wait()
	}
}
