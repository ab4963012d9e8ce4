package server_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
	"github.com/agentruntime/agentruntime/server"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == demo.Name {
		if err := demo.Serve(os.Args[2], os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// host is a server with one session, s, and a gRPC client of it.
type host struct {
	messagesconnect.RuntimeServiceClient
	url    string
	h1, h2 *http.Client
}

func newHost(t *testing.T, options server.Options, limits ...agentruntime.Limits) host {
	t.Helper()
	program, err := os.Executable()
	require.NoError(t, err)
	rt, err := agentruntime.Open(t.Context(), agentruntime.Config{
		Dir: t.TempDir(), Env: []string{"GORACE=atexit_sleep_ms=0"}, Limits: cmp.Or(limits...),
		Agents: map[string]agentruntime.Agent{demo.Name: {Command: []string{program, demo.Name, t.TempDir()}}},
	})
	require.NoError(t, err)
	web := httptest.NewUnstartedServer(server.New(rt, options))
	web.Config.Protocols = new(http.Protocols)
	web.Config.Protocols.SetHTTP1(true)
	web.Config.Protocols.SetUnencryptedHTTP2(true)
	web.Start()
	h2 := &http.Transport{Protocols: new(http.Protocols)}
	h2.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(func() {
		assert.NoError(t, rt.Close(context.Background()))
		h2.CloseIdleConnections()
		web.Close()
	})

	h := host{url: web.URL, h1: web.Client(), h2: &http.Client{Transport: h2}}
	h.RuntimeServiceClient = messagesconnect.NewRuntimeServiceClient(h.h2, h.url, connect.WithGRPC())
	_, err = h.CreateSession(with(t, "Authorization", "Bearer "+options.Token), &messages.CreateSessionRequest{Name: "s", Agent: demo.Name, Cwd: t.TempDir()})
	require.NoError(t, err)
	return h
}

func prompt(text string) *messages.PromptRequest {
	return &messages.PromptRequest{Session: "s", Content: []*messages.Content{{Block: &messages.Content_Text{Text: text}}}}
}

func (h host) post(t *testing.T, method, body string, headers ...string) (status int, header http.Header, reply string) {
	t.Helper()
	url := h.url + "/" + messagesconnect.RuntimeServiceName + "/" + method
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept-Encoding", "gzip")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := h.h1.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, response.Header, string(data)
}

func TestAGRPCClientGetsAWholeRun(t *testing.T) {
	h := newHost(t, server.Options{})
	text := strings.Repeat("x", 2<<20)
	run, err := h.Prompt(t.Context(), prompt("@echo "+text))
	require.NoError(t, err)
	stream, err := h.Watch(t.Context(), &messages.WatchRequest{Session: "s", Run: run.GetRun()})
	require.NoError(t, err)
	var reply strings.Builder
	var last *messages.Event
	for stream.Receive() {
		for _, last = range stream.Msg().GetEvents() {
			reply.WriteString(last.GetAgentMessage().GetText())
		}
	}
	require.NoError(t, stream.Err())
	require.NoError(t, stream.Close())
	assert.Equal(t, len(text), reply.Len())
	assert.Equal(t, messages.RunStatus_RUN_STATUS_COMPLETED, last.GetRunEnded().GetStatus())
}

func TestPlainJSONWorksAndIsNotCompressed(t *testing.T) {
	h := newHost(t, server.Options{})
	status, header, reply := h.post(t, "GetSession", `{"session": "s"}`)
	assert.Equal(t, http.StatusOK, status)
	assert.Empty(t, header.Get("Content-Encoding"))
	assert.Contains(t, reply, `"small"`)

	status, _, reply = h.post(t, "GetSession", `{"session": "nobody"}`)
	assert.Equal(t, http.StatusNotFound, status)
	assert.Contains(t, reply, "agentruntime.v1.Failure")
}

func TestHealthAndReflectionAreServed(t *testing.T) {
	h := newHost(t, server.Options{})
	health, err := grpchealth.NewClient(h.h2, h.url, connect.WithGRPC()).Check(t.Context(), &grpchealth.CheckRequest{})
	require.NoError(t, err)
	assert.Equal(t, grpchealth.StatusServing, health.Status)

	stream := grpcreflect.NewClient(h.h2, h.url, connect.WithGRPC()).NewStream(t.Context())
	defer func() { _, _ = stream.Close() }()
	services, err := stream.ListServices()
	require.NoError(t, err)
	require.Contains(t, services, protoreflect.FullName(messagesconnect.RuntimeServiceName))
	for _, service := range services {
		_, err := stream.FileContainingSymbol(service)
		assert.NoError(t, err, "a listed service can be described")
	}
}

func TestAnErrorHasACodeAndItsFailure(t *testing.T) {
	h := newHost(t, server.Options{})
	_, err := h.Set(t.Context(), &messages.SetRequest{Session: "s", Config: &messages.Settings{Model: "huge"}})
	assert.Equal(t, connect.CodeFailedPrecondition, connect.CodeOf(err))
	assert.Equal(t, []string{"small", "large"}, rpc.Failure(err).GetSetting().GetOffered())

	for number := range messages.FailureCode_name {
		if code := messages.FailureCode(number); number != 0 && code != fault.AgentError {
			assert.NotEqual(t, connect.CodeUnknown, rpc.Error(code).Code(), code.String())
		}
	}
}

func TestAnOversizedRequestIsRefusedWithTheLimit(t *testing.T) {
	h := newHost(t, server.Options{}, agentruntime.Limits{PromptBytes: 1 << 20})
	large := prompt(strings.Repeat("x", 6<<20))
	_, err := h.Prompt(t.Context(), large)
	assert.Equal(t, connect.CodeResourceExhausted, connect.CodeOf(err))
	assert.Contains(t, rpc.Failure(err).GetMessage(), "at most 1 MiB")

	// Go sends no length for a reader that it does not know, so this is found while reading.
	body := io.MultiReader(strings.NewReader(`{"key": "` + large.GetContent()[0].GetText() + `"}`))
	response, err := h.h2.Post(h.url+messagesconnect.RuntimeServicePromptProcedure, "application/json", body)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(reply), "at most 1 MiB")
}

func TestOnlyALocalServerTakesAnEnvironmentOrACommand(t *testing.T) {
	remote, local := newHost(t, server.Options{}), newHost(t, server.Options{Local: true})
	withEnv, withServer := prompt("hello"), prompt("hello")
	withEnv.Env = []string{"A=b"}
	withServer.CallerServers = &messages.CallerServers{Servers: []*messages.CallerServer{{Name: "mine", Command: []string{"true"}}}}
	for field, request := range map[string]*messages.PromptRequest{"env": withEnv, "caller_servers": withServer} {
		_, err := remote.Prompt(t.Context(), request)
		assert.Equal(t, connect.CodeInvalidArgument, connect.CodeOf(err))
		require.ErrorContains(t, err, "without "+field)
		_, err = local.Prompt(t.Context(), request)
		require.NoError(t, err)
	}
}

func TestShutdownNeedsACallbackAndCanWaitForIdle(t *testing.T) {
	_, err := newHost(t, server.Options{}).Shutdown(t.Context(), &messages.ShutdownRequest{})
	assert.Equal(t, connect.CodeUnimplemented, connect.CodeOf(err))

	asked := make(chan struct{}, 2)
	h := newHost(t, server.Options{Shutdown: func(context.Context, *messages.ShutdownRequest) error {
		asked <- struct{}{}
		return nil
	}})
	_, err = h.Prompt(t.Context(), prompt("@wait"))
	require.NoError(t, err)
	_, err = h.Shutdown(t.Context(), &messages.ShutdownRequest{IfIdle: true})
	assert.Equal(t, fault.Busy, rpc.Failure(err).GetCode())
	assert.Empty(t, asked)
	_, err = h.Shutdown(t.Context(), &messages.ShutdownRequest{})
	require.NoError(t, err)
	assert.Len(t, asked, 1)
}
