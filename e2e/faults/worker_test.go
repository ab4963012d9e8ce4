//go:build e2e && linux

package faults

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// The test binary is also the agent of the jobs. It remembers nothing but what is in its working folder.
const (
	worker = "worker"

	// turnsFile has a turn record for each prompt that reached an agent, and another when it had finished it.
	turnsFile = "turns"
	// stepsFile grows by a line with each turn that the job's own agent finishes.
	stepsFile = "steps"
	// Each file that matches todoFiles is a task to delegate, and is removed once it has been.
	todoFiles = "todo-"
)

// role is a profile's name.
type role string

const (
	lead   role = "lead"
	helper role = "helper"
)

// tag marks each text that an agent is to get once: a prompt, a task, a check's output and a child's result.
var tag = regexp.MustCompile(`TAG-[\w-]+`)

// turnRecord is what an agent itself says of a turn.
type turnRecord struct {
	// ID is the first thing that the agent says in it.
	ID       string
	Tags     []string
	Finished bool
}

func (r role) turn(a *agent, blocks []string) (result string) {
	turn := turnRecord{ID: "TURN-" + rand.Text()}
	for _, block := range blocks {
		if !strings.Contains(block, "<handoff:history>") {
			turn.Tags = append(turn.Tags, tag.FindAllString(block, -1)...)
		}
	}
	// These are where the kills land.
	work := func() { time.Sleep(mathrand.N(80 * time.Millisecond)) }
	must(0, json.NewEncoder(a.ledger).Encode(turn))
	work()
	a.say(turn.ID)
	a.update(fmt.Sprintf(`{"sessionUpdate":"tool_call","toolCallId":%q,"title":"Work","status":"in_progress"}`, turn.ID))
	must(0, a.out.Flush())
	work()
	if r == lead {
		a.delegateTodo()
		steps := must(os.OpenFile(stepsFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
		must(steps.WriteString(turn.ID + "\n"))
		must(0, steps.Close())
	}
	a.update(fmt.Sprintf(`{"sessionUpdate":"tool_call_update","toolCallId":%q,"status":"completed"}`, turn.ID))
	if r == helper {
		a.say("TAG-result-" + rand.Text())
	} else {
		a.say("done")
	}
	turn.Finished = true
	must(0, json.NewEncoder(a.ledger).Encode(turn))
	return `"result":{"stopReason":"end_turn"}`
}

// delegateTodo may delegate a task twice, if it is killed in between. Each time gives a child of its own.
func (a *agent) delegateTodo() {
	for _, file := range must(os.ReadDir(".")) {
		if strings.HasPrefix(file.Name(), todoFiles) && a.callTool("delegate", map[string]any{"profile": helper, "task": "TAG-task-" + rand.Text()}) {
			must(0, os.Remove(file.Name()))
		}
	}
}

// callTool reports whether a call of one of the runtime's tools has succeeded. Its server needs no handshake.
func (a *agent) callTool(name string, arguments any) bool {
	server := gjson.GetBytes(a.servers, `#(name=="agentruntime")`)
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, must(json.Marshal(arguments)))
	request := must(http.NewRequest(http.MethodPost, server.Get("url").Str, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for _, header := range server.Get("headers").Array() {
		request.Header.Set(header.Get("name").Str, header.Get("value").Str)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Result *struct{ IsError bool } }
	return json.NewDecoder(response.Body).Decode(&answer) == nil && answer.Result != nil && !answer.Result.IsError
}
