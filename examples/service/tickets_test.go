package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentruntime/agentruntime/testkit"
)

func post(k *testkit.Kit, path, key, text string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(k.Context(), http.MethodPost, path, strings.NewReader(text))
	request.Header.Set("Idempotency-Key", key)
	response := httptest.NewRecorder()
	routes(k.Runtime, testkit.AgentName).ServeHTTP(response, request)
	return response
}

func TestEachTicketKeepsItsOwnConversationThroughACrash(t *testing.T) {
	k := testkit.New(t)
	post(k, "/tickets/1", "", "the build fails with #linker")
	post(k, "/tickets/2", "", "the page shows #blank")

	k.Crash()

	// The scripted agent replies with the #words that it remembers.
	reply := post(k, "/tickets/1", "", "where were we?").Body.String()
	assert.Contains(t, reply, "linker")
	assert.NotContains(t, reply, "blank")
}

func TestRepeatedRequestGetsTheSameReply(t *testing.T) {
	k := testkit.New(t)
	k.Agent.Next(testkit.Prompt, testkit.Say("Clear "), testkit.Say("the cache."))

	assert.Equal(t, "Clear the cache.", post(k, "/tickets/1", "k1", "what now?").Body.String())
	assert.Equal(t, "Clear the cache.", post(k, "/tickets/1", "k1", "what now?").Body.String())
	assert.Equal(t, http.StatusConflict, post(k, "/tickets/1", "k1", "something else").Code)
	assert.Len(t, k.Agent.Calls(testkit.Prompt), 1)
}

func TestFailedRunSaysWhy(t *testing.T) {
	k := testkit.New(t)
	k.Agent.Next(testkit.Prompt, testkit.Die("out of memory"))

	assert.Contains(t, post(k, "/tickets/1", "", "hello").Body.String(), "out of memory")
}
