package server_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
	"github.com/agentruntime/agentruntime/server"
)

// byTenant labels new sessions, and hides each from the other tenants.
func byTenant(_ context.Context, call *server.Call) error {
	tenant := call.Header.Get("Tenant")
	if create, ok := call.Request.(*messages.CreateSessionRequest); ok {
		create.Labels = map[string]string{"tenant": tenant}
	}
	if call.Session != nil && call.Session.GetLabels()["tenant"] != tenant {
		return agentruntime.ErrNotFound
	}
	return nil
}

func with(t *testing.T, header, value string) context.Context {
	ctx, call := connect.NewClientContext(t.Context())
	call.RequestHeader().Set(header, value)
	return ctx
}

// callEach makes every call of the service about a session, and passes on each reply.
func (h host) callEach(t *testing.T, tenant, session string, each func(method protoreflect.MethodDescriptor, reply string)) {
	service, err := protoregistry.GlobalFiles.FindDescriptorByName(messagesconnect.RuntimeServiceName)
	require.NoError(t, err)
	methods := service.(protoreflect.ServiceDescriptor).Methods()
	for i := range methods.Len() {
		method, body, kind := methods.Get(i), fmt.Sprintf(`{"session": %q, "cursor": "bad, so that a feed ends"}`, session), "application/json"
		if method.IsStreamingClient() || method.IsStreamingServer() {
			body, kind = "\x00\x00\x00\x00"+string(rune(len(body)))+body, "application/connect+json"
		}
		_, _, reply := h.post(t, string(method.Name()), body, "Content-Type", kind, "Tenant", tenant, "Accept-Encoding", "identity")
		each(method, reply)
	}
}

func TestEveryCallAsksTheHook(t *testing.T) {
	h := newHost(t, server.Options{Authorize: func(_ context.Context, call *server.Call) error {
		if call.Header.Get("Tenant") != "" {
			return errors.New("not you")
		}
		return nil
	}})
	for _, session := range []string{"s", "nobody"} {
		h.callEach(t, "stranger", session, func(method protoreflect.MethodDescriptor, reply string) {
			assert.Contains(t, reply, `"code":"permission_denied","message":"not you"`, method.Name())
		})
	}
	stream := grpcreflect.NewClient(h.h2, h.url, connect.WithGRPC()).NewStream(t.Context(), grpcreflect.WithRequestHeaders(http.Header{"Tenant": {"stranger"}}))
	defer func() { _, _ = stream.Close() }()
	_, err := stream.ListServices()
	assert.Equal(t, connect.CodePermissionDenied, connect.CodeOf(err))
}

func TestAnotherTenantsSessionLooksLikeNone(t *testing.T) {
	h := newHost(t, server.Options{Authorize: byTenant})
	replies := func() (all []string) {
		h.callEach(t, "stranger", "s", func(method protoreflect.MethodDescriptor, reply string) {
			if method.Input().Fields().ByName("session") != nil {
				assert.Contains(t, reply, "not_found", method.Name())
				all = append(all, reply)
			}
		})
		return all
	}
	hidden := replies()
	_, err := h.DeleteSession(t.Context(), &messages.DeleteSessionRequest{Session: "s"})
	require.NoError(t, err)
	assert.Equal(t, replies(), hidden)
}

func TestABackupNeedsTheRightToEverySession(t *testing.T) {
	h := newHost(t, server.Options{Authorize: byTenant})
	for tenant, allowed := range map[string]bool{"": true, "stranger": false} {
		stream, err := h.Backup(with(t, "Tenant", tenant), &messages.BackupRequest{})
		require.NoError(t, err)
		assert.Equal(t, allowed, stream.Receive(), stream.Err())
		_ = stream.Close()
	}
}

func TestAListHasFullPagesAndNoTraceOfOtherTenants(t *testing.T) {
	h := newHost(t, server.Options{Authorize: byTenant})
	_, err := h.CreateSession(with(t, "Tenant", "a"), &messages.CreateSessionRequest{Name: "1 mine", Agent: demo.Name, Cwd: t.TempDir()})
	require.NoError(t, err)
	for _, name := range []string{"0", "2", "3", "4 mine", "5", "6 mine", "7 mine", "8", "9 mine"} {
		ctx, source := t.Context(), "s"
		if strings.HasSuffix(name, "mine") {
			ctx, source = with(t, "Tenant", "a"), "1 mine"
		}
		_, err := h.Fork(ctx, &messages.ForkRequest{Session: source, Name: name})
		require.NoError(t, err)
	}

	var pages []string
	for request := (&messages.ListSessionsRequest{PageSize: 2}); len(pages) == 0 || request.GetPageToken() != ""; {
		page, err := h.ListSessions(with(t, "Tenant", "a"), request)
		require.NoError(t, err)
		var names strings.Builder
		for _, session := range page.GetSessions() {
			names.WriteString(session.GetName()[:1])
		}
		token, err := base64.RawURLEncoding.DecodeString(page.GetNextPageToken())
		require.NoError(t, err)
		assert.Regexp(t, "^$|mine", string(token))
		pages, request.PageToken = append(pages, names.String()), page.GetNextPageToken()
	}
	assert.Equal(t, []string{"14", "67", "9"}, pages)
}

func TestACallActsOnTheSessionThatTheHookSaw(t *testing.T) {
	var h host
	h = newHost(t, server.Options{Authorize: func(_ context.Context, call *server.Call) error {
		if call.Procedure != messagesconnect.RuntimeServicePromptProcedure {
			return nil
		}
		_, deleted := h.DeleteSession(t.Context(), &messages.DeleteSessionRequest{Session: "s"})
		_, created := h.CreateSession(t.Context(), &messages.CreateSessionRequest{Name: "s", Agent: demo.Name, Cwd: t.TempDir()})
		return errors.Join(deleted, created)
	}})
	_, err := h.Prompt(t.Context(), prompt("for the first s"))
	assert.Equal(t, fault.NotFound, rpc.Failure(err).GetCode())
}

func TestATokenGuardsAllButHealth(t *testing.T) {
	var closing atomic.Bool
	h := newHost(t, server.Options{Token: "secret", Serving: func() bool { return !closing.Load() }})
	h.callEach(t, "", "s", func(method protoreflect.MethodDescriptor, reply string) {
		assert.Contains(t, reply, "unauthenticated", method.Name())
	})
	_, err := h.GetSession(with(t, "Authorization", "Bearer wrong"), &messages.GetSessionRequest{Session: "s"})
	assert.Equal(t, fault.Unauthenticated, rpc.Failure(err).GetCode())

	for _, want := range []grpchealth.Status{grpchealth.StatusServing, grpchealth.StatusNotServing} {
		health, err := grpchealth.NewClient(h.h2, h.url, connect.WithGRPC()).Check(t.Context(), &grpchealth.CheckRequest{})
		require.NoError(t, err)
		assert.Equal(t, want, health.Status)
		closing.Store(true)
	}
}
