package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if at := strings.IndexFunc(text, unicode.IsSpace); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

func parseRequest(line string) (proto.Message, error) {
	name, text := cutWord(line)
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("agentruntime.v1." + name + "Request"))
	if err != nil {
		return nil, fmt.Errorf("there is no request %q; name a method of the service, such as Prompt", name)
	}
	request := kind.New().Interface()
	return request, prototext.Unmarshal([]byte(text), request)
}

func parseMethod(text string) (Method, error) {
	name, field := cutWord(text)
	methods := []Method{Start, NewSession, LoadSession, Set, Prompt, CloseSession, Close}
	switch method := Method(name); {
	case method == Set && field != "":
		return SetOf(field), nil
	case method == Prompt && field != "":
		return PromptWith(field), nil
	case slices.Contains(methods, method) && field == "":
		return method, nil
	}
	return "", fmt.Errorf("an agent has no method %q; it has %v", text, methods)
}

func parseSteps(text string) (steps []Step, err error) {
	for part := range strings.SplitSeq(text, ";") {
		if name, rest := cutWord(part); name != "" {
			step, err := parseStep(name, rest)
			if err != nil {
				return nil, err
			}
			steps = append(steps, step)
		}
	}
	return steps, nil
}

func parseStep(name, rest string) (Step, error) {
	first, others := cutWord(rest)
	switch name {
	case "pause":
		return Pause(), nil
	case "say":
		return Say(rest), nil
	case "tool":
		return CallTool(first, others), nil
	case "ask":
		return Ask(first, others), nil
	case "run":
		return AskToRun(rest), nil
	case "write":
		return WriteFile(first, others), nil
	case "call":
		var input map[string]any
		err := json.Unmarshal([]byte(cmp.Or(others, "{}")), &input)
		return UseTool(first, input), err
	case "spend":
		var input, output uint64
		var cost float64
		if _, err := fmt.Sscan(rest, &input, &output, &cost); err != nil {
			return Step{}, fmt.Errorf("spend takes input tokens, output tokens and a cost, as in \"spend 900 100 0.25\": %w", err)
		}
		return Spend(input, output, cost), nil
	case "limit":
		until, err := time.Parse(time.RFC3339, rest)
		return HitLimit(until), err
	case "done":
		return EndTool(rest), nil
	case "request":
		call := &messages.ToolCall{}
		return AskAbout(call), prototext.Unmarshal([]byte(rest), call)
	case "question":
		asked := &messages.QuestionAsked{}
		return Question(asked), prototext.Unmarshal([]byte(rest), asked)
	case "nowait":
		inner, err := parseStep(first, others)
		return NoWait(inner), err
	case "takeback":
		return TakeBack(), nil
	case "ignore":
		return Ignore(), nil
	case "change":
		return Change(first, others), nil
	case "die":
		return Die(rest), nil
	case "id":
		return UseID(rest), nil
	case "pretend":
		return Pretend(), nil
	case "defaults":
		return AnnounceDefaults(), nil
	case "send":
		event := &messages.Event{}
		return Send(event), prototext.Unmarshal([]byte(rest), event)
	case "fail":
		code, ok := messages.FailureCode_value[first]
		if !ok {
			return Step{}, fmt.Errorf("there is no failure code %q; use one such as FAILURE_CODE_AGENT_ERROR", first)
		}
		return Fail(fault.New(messages.FailureCode(code), "%s", others)), nil
	}
	return Step{}, fmt.Errorf("there is no step %q; RunScripts lists them", name)
}
