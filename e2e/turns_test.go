//go:build e2e && linux

package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	completed   = messages.RunStatus_RUN_STATUS_COMPLETED
	failed      = messages.RunStatus_RUN_STATUS_FAILED
	interrupted = messages.RunStatus_RUN_STATUS_INTERRUPTED
)

// The promises share one session per agent, as starting an agent takes
// longer than all of them. None depends on another, so -run can pick one.
func TestOneSession(t *testing.T) {
	promises := []struct {
		name string
		test func(*testing.T, session, agent)
	}{
		{"a reload keeps the prompt cache", reloadKeepsPromptCache},
		{"skill_view needs no permission", skillViewNeedsNoPermission},
		{"history_read needs no permission", historyReadNeedsNoPermission},
		{"the user's MCP servers are passed through", usersMCPServersArePassedThrough},
		{"an allowed call runs", allowedCallRuns},
		{"a denied call does not run", deniedCallDoesNotRun},
		{"stop ends a turn", stopEndsTurn},
		{"an image and a file reach the model", attachmentsReachModel},
		{"a bad key and a spent quota are named", vendorErrorsAreNamed},
		{"a full window keeps the conversation", fullWindowKeepsConversation},
	}
	onEachAgent(t, func(t *testing.T, a agent) {
		r := newRig(t)
		r.configure(t, usersMCPServers(t, a))
		s := r.start(t, a.flags(a.askingMode)...)
		for _, promise := range promises {
			t.Run(promise.name, func(t *testing.T) {
				defer s.do(t, "stop", "--all") // A failure must not leave the next one a busy session.
				s.model.Script()
				promise.test(t, s, a)
			})
		}
	})
}

// askToTouch returns once the agent waits for leave to create a file.
func askToTouch(t *testing.T, s session, a agent, file string) (run uint64) {
	t.Helper()
	s.model.Script(a.shell("touch " + file))
	run = s.begin(t, "Create the file.")
	request := await(t, s, run, (*messages.Event).GetPermissionRequested)
	require.False(t, request.GetAutomatic())
	assert.Contains(t, request.GetToolCall().GetTitle(), file)
	require.NoFileExists(t, filepath.Join(s.work, file))
	return run
}

func allowedCallRuns(t *testing.T, s session, a agent) {
	run := askToTouch(t, s, a, "allowed.txt")
	s.do(t, "permit", "allow")
	s.requireEnd(t, run, completed)
	assert.FileExists(t, filepath.Join(s.work, "allowed.txt"))
}

func deniedCallDoesNotRun(t *testing.T, s session, a agent) {
	run := askToTouch(t, s, a, "denied.txt")
	s.do(t, "permit", "deny")
	answer := await(t, s, run, (*messages.Event).GetPermissionResolved)
	assert.Equal(t, messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED, answer.GetOutcome())
	// Codex cancels the turn, where the others tell the model and go on.
	end := await(t, s, run, (*messages.Event).GetRunEnded)
	assert.Contains(t, []messages.RunStatus{completed, interrupted}, end.GetStatus())

	s.ask(t, "Never mind.")
	assert.NoFileExists(t, filepath.Join(s.work, "denied.txt"))
}

func stopEndsTurn(t *testing.T, s session, _ agent) {
	s.ask(t, "Remember MARKER-beforeStop.")
	next := len(s.model.Turns())
	s.model.Script(fakemodel.Hold("Let me think about that for a long while.\n", t.Context().Done()))
	run := s.begin(t, "Take your time.")
	held, err := s.model.WaitTurn(deadline(t), next)
	require.NoError(t, err)
	await(t, s, run, (*messages.Event).GetAgentMessage)

	s.do(t, "stop")
	assert.Empty(t, s.info(t).GetRuns(), "stop returned before the run ended")
	s.requireEnd(t, run, interrupted)
	select {
	case <-held.Done():
	case <-deadline(t).Done():
		t.Fatal("the agent is still reading the model's reply")
	}
	assert.Contains(t, s.ask(t, "Go on.").Markers(), "MARKER-beforeStop")
}

func attachmentsReachModel(t *testing.T, s session, _ agent) {
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 48, 32))))
	// They lie outside the working folder, so the agent has them from the prompt or not at all.
	picturePath, notesPath := filepath.Join(s.root, "picture.png"), filepath.Join(s.root, "notes.txt")
	writeFile(t, picturePath, picture.String())
	writeFile(t, notesPath, "The café opens at nine.\n")

	news := s.ask(t, "--file", picturePath, "--file", notesPath, "Look at these.").News()
	assert.Contains(t, news, base64.StdEncoding.EncodeToString(picture.Bytes()))
	assert.Contains(t, news, "The café opens at nine.")
}

// failWith runs one prompt while the vendor fails, and returns the code of the run's cause.
func failWith(t *testing.T, s session, a agent, fault fakemodel.Fault) string {
	t.Helper()
	s.model.Fail(a.api, fault)
	defer s.model.Fail(a.api, fakemodel.NoFault)
	return s.requireEnd(t, s.begin(t, "Try this."), failed).GetCause().GetCode().String()
}

func vendorErrorsAreNamed(t *testing.T, s session, a agent) {
	before := s.info(t).GetLastSeq()
	assert.Equal(t, "FAILURE_CODE_LOGIN_NEEDED", failWith(t, s, a, fakemodel.Login))
	assert.Equal(t, "FAILURE_CODE_USAGE_LIMIT", failWith(t, s, a, fakemodel.Quota))
	assertReachedModel(t, a, s.ask(t, "It is mended."))
	assert.Empty(t, s.transfers(t, before))
}

func fullWindowKeepsConversation(t *testing.T, s session, a agent) {
	s.ask(t, "Remember MARKER-beforeFull.")
	before := s.info(t).GetLastSeq()
	assert.Equal(t, "FAILURE_CODE_CONTEXT_EXHAUSTED", failWith(t, s, a, fakemodel.WindowFull))
	assert.Equal(t, []string{"CONTEXT_EXHAUSTED"}, s.transfers(t, before), "one run replaces once")

	turn := s.ask(t, "What was it?")
	assertReachedModel(t, a, turn)
	assert.Contains(t, turn.Markers(), "MARKER-beforeFull")
}
