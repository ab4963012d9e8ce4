//go:build e2e && linux

package e2e

import (
	"bufio"
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
	"github.com/agentruntime/agentruntime/messages"
)

// session drives a rig's one session through the command line.
type session struct {
	*rig
}

const sessionName = "main"

// start serves, and creates the session with the flags of "runtime new".
func (r *rig) start(t *testing.T, flags ...string) session {
	t.Helper()
	r.serve(t)
	s := session{r}
	s.do(t, "new", append([]string{"--cwd", r.work}, flags...)...)
	t.Cleanup(func() {
		if t.Failed() && r.server != nil {
			t.Logf("the session's events:\n%s", s.do(t, "events"))
		}
	})
	return s
}

func (s session) do(t *testing.T, verb string, args ...string) string {
	t.Helper()
	return s.run(t, append([]string{verb, sessionName}, args...)...)
}

// ask runs a prompt to its end, checks that the model's reply and
// nothing else came out, and returns the last turn that the model saw.
func (s session) ask(t *testing.T, args ...string) *fakemodel.Request {
	t.Helper()
	before := len(s.model.Turns())
	reply := s.do(t, "prompt", args...)
	turns := s.model.Turns()
	require.Greater(t, len(turns), before, "the prompt never reached the model; the reply was %q", reply)
	last := turns[len(turns)-1]
	require.Equal(t, last.Echo(), strings.TrimSpace(reply))
	return last
}

// begin queues a prompt, and returns its run.
func (s session) begin(t *testing.T, text string) uint64 {
	t.Helper()
	run, err := strconv.ParseUint(strings.TrimSpace(s.do(t, "prompt", "--no-wait", text)), 10, 64)
	require.NoError(t, err)
	return run
}

func (s session) info(t *testing.T) *messages.SessionInfo {
	t.Helper()
	info := &messages.SessionInfo{}
	require.NoError(t, protojson.Unmarshal([]byte(s.do(t, "show", "--json")), info))
	return info
}

// await returns the first event of a run that has the payload, once there is one.
func await[P comparable](t *testing.T, s session, run uint64, payload func(*messages.Event) P) P {
	t.Helper()
	ctx, cancel := context.WithCancel(deadline(t))
	cmd := s.command(ctx, "events", sessionName, "--json", "--follow", "--after", strconv.FormatUint(run, 10))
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

// logged returns every payload of one kind that the log has after an event.
func logged[P comparable](t *testing.T, s session, after uint64, payload func(*messages.Event) P) []P {
	t.Helper()
	var all []P
	var none P
	for line := range strings.Lines(s.do(t, "events", "--json", "--after", strconv.FormatUint(after, 10))) {
		if found := payload(parseEvent(t, line)); found != none {
			all = append(all, found)
		}
	}
	return all
}

func parseEvent(t *testing.T, line string) *messages.Event {
	t.Helper()
	event := &messages.Event{}
	require.NoError(t, protojson.Unmarshal([]byte(line), event))
	return event
}

// transfers lists the reasons of the transfers after an event, such as "SWITCH".
func (s session) transfers(t *testing.T, after uint64) []string {
	t.Helper()
	var reasons []string
	for _, transfer := range logged(t, s, after, (*messages.Event).GetTransferRecorded) {
		reasons = append(reasons, strings.TrimPrefix(transfer.GetReason().String(), "TRANSFER_REASON_"))
	}
	return reasons
}

func (s session) handoffs(t *testing.T, after uint64) []*messages.HandoffRecorded {
	t.Helper()
	return logged(t, s, after, (*messages.Event).GetHandoffRecorded)
}

// requireEnd waits for a run to end with the status.
func (s session) requireEnd(t *testing.T, run uint64, status messages.RunStatus) *messages.RunEnded {
	t.Helper()
	end := await(t, s, run, (*messages.Event).GetRunEnded)
	require.Equal(t, status.String(), end.GetStatus().String(), "%v", end)
	return end
}
