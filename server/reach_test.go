package server_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
)

// confining is the manual's hook from before there were workspaces. Every tenant's folder is inside one repository.
func confining(t *testing.T) func(context.Context, *server.Call) error {
	repository := t.TempDir()
	folder := filepath.Join(repository, "tenant")
	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", "--quiet", repository).Run())
	return func(_ context.Context, call *server.Call) error {
		tenant := call.Header.Get("Tenant")
		switch r := call.Request.(type) {
		case *messages.CreateSessionRequest:
			r.Labels, r.Cwd = map[string]string{"tenant": tenant}, folder
		case *messages.ImportRequest:
			r.Labels, r.Cwd = map[string]string{"tenant": tenant}, folder
		}
		if call.Session != nil && call.Session.GetLabels()["tenant"] != tenant {
			return agentruntime.ErrNotFound
		}
		return nil
	}
}

func requireBeyondHook(t *testing.T, err error) {
	t.Helper()
	require.Equal(t, connect.CodePermissionDenied, connect.CodeOf(err), "%v", err)
	require.ErrorContains(t, err, "Options.Workspaces")
}

func TestAHookFromBeforeWorkspacesStillConfinesItsTenants(t *testing.T) {
	h := newHost(t, server.Options{Authorize: confining(t)})
	for _, fork := range []*messages.ForkRequest{{Session: "s", Cwd: t.TempDir()}, {Session: "s", Labels: map[string]string{"tenant": "other"}}} {
		_, err := h.Fork(t.Context(), fork)
		requireBeyondHook(t, err)
	}
	for _, wanted := range []*messages.WorkspaceOptions{{Worktree: true}, {Base: "HEAD"}, {Checkpoints: true}, {Sandbox: true}} {
		_, err := h.CreateSession(t.Context(), &messages.CreateSessionRequest{Agent: demo.Name, Workspace: wanted})
		requireBeyondHook(t, err)
	}

	var file bytes.Buffer
	created := &messages.SessionCreated{
		Id: "id", Name: "imported", Agent: demo.Name, Cwd: t.TempDir(), Permissions: agentruntime.PolicyAsk,
		Workspace: &messages.Workspace{Checkpoints: true},
	}
	require.NoError(t, archive.Write(&file, func(yield func(*messages.Event, error) bool) {
		for event, err := range h.stored(t, "s") {
			if event.GetSessionCreated() != nil {
				event.Payload = &messages.Event_SessionCreated{SessionCreated: created}
			}
			if !yield(event, err) {
				return
			}
		}
	}))
	stream, err := h.Import(t.Context())
	require.NoError(t, err)
	require.NoError(t, stream.Send(&messages.ImportRequest{Data: file.Bytes()}))
	_, err = stream.CloseAndReceive()
	requireBeyondHook(t, err)

	_, err = h.Diff(t.Context(), &messages.DiffRequest{Session: "s"})
	require.ErrorContains(t, err, "takes no checkpoints")
	_, err = h.Diff(with(t, "Tenant", "other"), &messages.DiffRequest{Session: "s"})
	assert.Equal(t, connect.CodeNotFound, connect.CodeOf(err))
	_, err = h.Rewind(with(t, "Tenant", "other"), &messages.RewindRequest{Session: "s", KeepFiles: true})
	assert.Equal(t, connect.CodeNotFound, connect.CodeOf(err))
	_, err = h.CreateSession(t.Context(), &messages.CreateSessionRequest{Agent: demo.Name, Workspace: &messages.WorkspaceOptions{}})
	assert.NoError(t, err, "an empty workspace asks for nothing")
}

func (h host) stored(t *testing.T, session string) func(func(*messages.Event, error) bool) {
	return func(yield func(*messages.Event, error) bool) {
		stream, err := h.Watch(t.Context(), &messages.WatchRequest{Session: session, AsStored: true})
		require.NoError(t, err)
		defer func() { _ = stream.Close() }()
		for stream.Receive() {
			for _, event := range stream.Msg().GetEvents() {
				if !yield(event, nil) {
					return
				}
			}
		}
		require.NoError(t, stream.Err())
	}
}

func TestAForkTakesAFolderAndLabelsWhereNoHookIsGoneRound(t *testing.T) {
	for name, options := range map[string]server.Options{
		"no hook":           {},
		"the server's user": {Authorize: byTenant, Local: true},
		"a hook that knows": {Authorize: byTenant, Workspaces: true},
	} {
		t.Run(name, func(t *testing.T) {
			cwd := t.TempDir()
			forked, err := newHost(t, options).Fork(t.Context(), &messages.ForkRequest{Session: "s", Cwd: cwd, Labels: map[string]string{"try": "2"}})
			require.NoError(t, err)
			assert.Equal(t, cwd, forked.GetSession().GetCwd())
			assert.Equal(t, "2", forked.GetSession().GetLabels()["try"])
		})
	}
}
