//go:build e2e && linux

package rig

import (
	"bufio"
	"context"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/messages"
)

// Session drives a rig's one session through the command line.
type Session struct {
	*Rig
}

// SessionName is the name that Start gives its session.
const SessionName = "main"

var longLine = regexp.MustCompile(`(.{400}).+`)

// Start serves, and creates the session with the flags of "runtime new".
func (r *Rig) Start(t testing.TB, flags ...string) Session {
	t.Helper()
	r.Serve(t)
	s := Session{r}
	s.Do(t, "new", append([]string{"--cwd", r.Work}, flags...)...)
	t.Cleanup(func() {
		if t.Failed() && r.Server != nil {
			t.Logf("the session's events:\n%s", longLine.ReplaceAllString(s.Do(t, "events"), "$1…"))
		}
	})
	return s
}

// Do runs a verb on the session, and returns its stdout.
func (s Session) Do(t testing.TB, verb string, args ...string) string {
	t.Helper()
	return s.Run(t, append([]string{verb, SessionName}, args...)...)
}

// Ask runs a prompt to its end, checks that the model's reply and
// nothing else came out, and returns the last turn that the model saw.
func (s Session) Ask(t testing.TB, args ...string) *fakemodel.Request {
	t.Helper()
	before := len(s.Model.Turns())
	reply := s.Do(t, "prompt", args...)
	turns := s.Model.Turns()
	require.Greater(t, len(turns), before, "the prompt never reached the model; the reply was %q", reply)
	last := turns[len(turns)-1]
	require.Equal(t, last.Echo(), strings.TrimSpace(reply))
	return last
}

// Begin queues a prompt, and returns its run.
func (s Session) Begin(t testing.TB, text string) uint64 {
	t.Helper()
	run, err := strconv.ParseUint(strings.TrimSpace(s.Do(t, "prompt", "--no-wait", text)), 10, 64)
	require.NoError(t, err)
	return run
}

// Info is what "runtime show" says.
func (s Session) Info(t testing.TB) *messages.SessionInfo {
	t.Helper()
	info := &messages.SessionInfo{}
	require.NoError(t, protojson.Unmarshal([]byte(s.Do(t, "show", "--json")), info))
	return info
}

// Await returns the first event of a run that has the payload, once there is one.
func Await[P comparable](t testing.TB, s Session, run uint64, payload func(*messages.Event) P) P {
	t.Helper()
	ctx, cancel := context.WithCancel(Deadline(t))
	cmd := s.Command(ctx, "events", SessionName, "--json", "--follow", "--after", strconv.FormatUint(run, 10))
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // It was killed, as it would follow for ever.
	}()

	var none P
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadString('\n')
		require.NoError(t, err, "run %d has no %T", run, none)
		event := parseEvent(t, line)
		if event.GetRun() != run {
			continue
		}
		if found := payload(event); found != none {
			return found
		}
		require.Nil(t, event.GetRunEnded(), "run %d ended with no %T", run, none)
	}
}

// Logged returns every payload of one kind that the log has after an event.
func Logged[P comparable](t testing.TB, s Session, after uint64, payload func(*messages.Event) P) []P {
	t.Helper()
	var all []P
	var none P
	for line := range strings.Lines(s.Do(t, "events", "--json", "--after", strconv.FormatUint(after, 10))) {
		if found := payload(parseEvent(t, line)); found != none {
			all = append(all, found)
		}
	}
	return all
}

func parseEvent(t testing.TB, line string) *messages.Event {
	t.Helper()
	event := &messages.Event{}
	require.NoError(t, protojson.Unmarshal([]byte(line), event))
	return event
}

// Transfers lists the reasons of the transfers after an event, such as "SWITCH".
func (s Session) Transfers(t testing.TB, after uint64) []string {
	t.Helper()
	var reasons []string
	for _, transfer := range Logged(t, s, after, (*messages.Event).GetTransferRecorded) {
		reasons = append(reasons, strings.TrimPrefix(transfer.GetReason().String(), "TRANSFER_REASON_"))
	}
	return reasons
}

// Handoffs lists the handoffs after an event.
func (s Session) Handoffs(t testing.TB, after uint64) []*messages.HandoffRecorded {
	t.Helper()
	return Logged(t, s, after, (*messages.Event).GetHandoffRecorded)
}

// RequireEnd waits for a run to end with the status.
func (s Session) RequireEnd(t testing.TB, run uint64, status messages.RunStatus) *messages.RunEnded {
	t.Helper()
	end := Await(t, s, run, (*messages.Event).GetRunEnded)
	require.Equal(t, status.String(), end.GetStatus().String(), "%v", end)
	return end
}
