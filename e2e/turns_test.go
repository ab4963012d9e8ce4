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

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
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
	onEach(t, rig.AllAgents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		promises := []struct {
			name    string
			test    func(*testing.T, rig.Session, rig.Agent)
			applies bool
		}{
			{"a reload keeps the prompt cache", reloadKeepsPromptCache, true},
			{"skill_view needs no permission", skillViewNeedsNoPermission, !a.NoMCP},
			{"history_read needs no permission", historyReadNeedsNoPermission, !a.NoMCP},
			{"the user's MCP servers are passed through", usersMCPServersArePassedThrough, !a.NoMCP},
			{"an allowed call runs", allowedCallRuns, true},
			{"a denied call does not run", deniedCallDoesNotRun, true},
			{"a coding task is typed", codingTaskIsTyped, true},
			{"a question gets its answer", questionGetsItsAnswer, a.Questions},
			{"stop ends a turn", stopEndsTurn, true},
			{"an image and a file reach the model", attachmentsReachModel, true},
			{"a bad key and a spent quota are named", vendorErrorsAreNamed, true},
			{"a full window keeps the conversation", fullWindowKeepsConversation, true},
			// It comes last, as the end of a job sets some agents to work again.
			{"a background job runs beside the turn", backgroundJobRunsBesideTheTurn, fakemodel.Background("").PlaysOn(a.Name)},
		}
		if !a.NoMCP {
			r.Configure(t, usersMCPServers(t, a))
		}
		s := r.Start(t, a.Flags(a.AskingMode)...)
		for _, promise := range promises {
			if !promise.applies {
				continue
			}
			t.Run(promise.name, func(t *testing.T) {
				defer s.Do(t, "stop", "--all") // A failure must not leave the next one a busy session.
				s.Model.Script()
				promise.test(t, s, a)
			})
		}
	})
}

// askToTouch returns once the agent waits for leave to create a file.
func askToTouch(t *testing.T, s rig.Session, file string) (run uint64) {
	t.Helper()
	s.Model.Script(fakemodel.Run("touch " + file))
	run = s.Begin(t, "Create the file.")
	request := rig.Await(t, s, run, (*messages.Event).GetPermissionRequested)
	require.False(t, request.GetAutomatic())
	assert.Equal(t, "touch "+file, request.GetToolCall().GetCommand())
	require.NoFileExists(t, filepath.Join(s.Work, file))
	return run
}

func allowedCallRuns(t *testing.T, s rig.Session, _ rig.Agent) {
	run := askToTouch(t, s, "allowed.txt")
	s.Do(t, "permit", "allow")
	s.RequireEnd(t, run, completed)
	assert.FileExists(t, filepath.Join(s.Work, "allowed.txt"))
}

func deniedCallDoesNotRun(t *testing.T, s rig.Session, _ rig.Agent) {
	run := askToTouch(t, s, "denied.txt")
	s.Do(t, "permit", "deny")
	answer := rig.Await(t, s, run, (*messages.Event).GetPermissionResolved)
	assert.Equal(t, messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED, answer.GetOutcome())
	// Codex cancels the turn, where the others tell the model and go on.
	end := rig.Await(t, s, run, (*messages.Event).GetRunEnded)
	assert.Contains(t, []messages.RunStatus{completed, interrupted}, end.GetStatus())

	s.Ask(t, "Never mind.")
	assert.NoFileExists(t, filepath.Join(s.Work, "denied.txt"))
}

func stopEndsTurn(t *testing.T, s rig.Session, _ rig.Agent) {
	s.Ask(t, "Remember MARKER-beforeStop.")
	next := len(s.Model.Turns())
	s.Model.Script(fakemodel.Hold("Let me think about that for a long while.\n", t.Context().Done()))
	run := s.Begin(t, "Take your time.")
	held, err := s.Model.WaitTurn(rig.Deadline(t), next)
	require.NoError(t, err)
	rig.Await(t, s, run, (*messages.Event).GetAgentMessage)

	s.Do(t, "stop")
	assert.Empty(t, s.Info(t).GetRuns(), "stop returned before the run ended")
	s.RequireEnd(t, run, interrupted)
	select {
	case <-held.Done():
	case <-rig.Deadline(t).Done():
		t.Fatal("the agent is still reading the model's reply")
	}
	assert.Contains(t, s.Ask(t, "Go on.").Markers(), "MARKER-beforeStop")
}

func attachmentsReachModel(t *testing.T, s rig.Session, a rig.Agent) {
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 48, 32))))
	// They lie outside the working folder, so the agent has them from the prompt or not at all.
	picturePath, notesPath := filepath.Join(s.Root, "picture.png"), filepath.Join(s.Root, "notes.txt")
	rig.WriteFile(t, picturePath, picture.String())
	rig.WriteFile(t, notesPath, "The café opens at nine.\n")

	if a.NoImages {
		refusal, err := s.Command(rig.Deadline(t), "prompt", rig.SessionName, "--file", picturePath, "Look at this.").CombinedOutput()
		require.Error(t, err, "the image was dropped in silence")
		assert.Contains(t, string(refusal), "takes no images")
		assert.Contains(t, s.Ask(t, "--file", notesPath, "Look at this.").LatestInput(), "The café opens at nine.")
		return
	}
	news := s.Ask(t, "--file", picturePath, "--file", notesPath, "Look at these.").LatestInput()
	assert.Contains(t, news, base64.StdEncoding.EncodeToString(picture.Bytes()))
	assert.Contains(t, news, "The café opens at nine.")
}

// failWith runs one prompt while the vendor fails, and returns the code of the run's cause.
func failWith(t *testing.T, s rig.Session, a rig.Agent, fault fakemodel.Fault) string {
	t.Helper()
	s.Model.Fail(a.API, fault)
	defer s.Model.Fail(a.API, fakemodel.NoFault)
	return s.RequireEnd(t, s.Begin(t, "Try this."), failed).GetCause().GetCode().String()
}

func vendorErrorsAreNamed(t *testing.T, s rig.Session, a rig.Agent) {
	before := s.Info(t).GetLastSeq()
	assert.Equal(t, "FAILURE_CODE_LOGIN_NEEDED", failWith(t, s, a, fakemodel.Login))
	assert.Equal(t, "FAILURE_CODE_USAGE_LIMIT", failWith(t, s, a, fakemodel.Quota))
	assertReachedModel(t, a, s.Ask(t, "It is mended."))
	assert.Empty(t, s.Transfers(t, before))
	assert.Empty(t, s.Handoffs(t, before))
}

func fullWindowKeepsConversation(t *testing.T, s rig.Session, a rig.Agent) {
	s.Ask(t, "Remember MARKER-beforeFull.")
	before := s.Info(t).GetLastSeq()
	assert.Equal(t, "FAILURE_CODE_CONTEXT_EXHAUSTED", failWith(t, s, a, fakemodel.WindowFull))
	assert.Equal(t, []string{"CONTEXT_EXHAUSTED"}, s.Transfers(t, before), "one run replaces once")

	turn := s.Ask(t, "What was it?")
	assertReachedModel(t, a, turn)
	assert.Contains(t, turn.Markers(), "MARKER-beforeFull")
}
