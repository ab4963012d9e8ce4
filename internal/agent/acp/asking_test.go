//go:build unix

package acp

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/messages"
)

const takeBack = `{"method":"$/cancel_request","params":{"requestId":"p"}}`

func elicit(members string) string {
	return `{"id":"p","method":"elicitation/create","params":{"sessionId":"s","message":"Which?",` + members + `}}`
}

func TestQuestionHasTypedFieldsAndGetsItsAnswer(t *testing.T) {
	const form = `"mode":"form","requestedSchema":{"required":["db"],"properties":{"db":{"type":"string","title":"Database","enum":["pg"]},` +
		`"also":{"type":"array","items":{"anyOf":[{"const":"a","title":"A","description":"First"}]}},"n":{"type":"integer"}}}`
	for outcome, want := range map[messages.QuestionOutcome]string{
		messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED:  `{"action":"accept","content":{"db":"pg","n":3}}`,
		messages.QuestionOutcome_QUESTION_OUTCOME_DECLINED:  `{"action":"decline"}`,
		messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED: `{"action":"cancel"}`,
	} {
		t.Run(outcome.String(), func(t *testing.T) {
			r := newRig(t, script{"session/prompt": {elicit(form)}, "reply": {endTurn}}).open()
			ended := r.begin(t.Context(), "hello")
			question := <-r.questions
			require.Contains(t, question.Asked.GetSchema(), `"required"`)
			question.Asked.Schema = ""
			require.JSONEq(t, `{"text":"Which?","fields":[{"name":"db","title":"Database","type":"string","required":true,"choices":[{"value":"pg"}]},
				{"name":"also","type":"array","choices":[{"value":"a","name":"A","description":"First"}]},{"name":"n","type":"integer"}]}`, protojson.Format(question.Asked))
			question.Answer(&messages.QuestionAnswered{Outcome: outcome, Values: must(structpb.NewStruct(object{"db": "pg", "n": 3}))})

			require.NoError(t, (<-ended).err)
			require.JSONEq(t, want, r.received("")[0].Get("result").Raw)
			require.JSONEq(t, `[{},{},{}]`, r.received("initialize")[0].Get("params.clientCapabilities.[elicitation.form,session.notices,session.compaction]").Raw)
		})
	}
}

func TestQuestionThatIsNoFormIsRefusedAloud(t *testing.T) {
	r := newRig(t, script{"session/prompt": {elicit(`"mode":"url"`)}, "reply": {endTurn}}).open()
	require.NoError(t, r.prompt())
	require.Equal(t, []string{"warning: scripted asked a question that is not a form, and was refused: Which?", "over"}, r.story())
}

func TestRequestThatIsTakenBackIsWithdrawnAndAnsweredOnce(t *testing.T) {
	r := newRig(t, script{"session/prompt 1": {ask("s", `{"toolCallId":"1"}`), takeBack, elicit(`"mode":"form"`), takeBack}, "reply 2": {endTurn}}).open()
	require.NoError(t, r.prompt())
	request, question := <-r.asks, <-r.questions
	require.NotEqual(t, request.ID, question.ID)
	require.Equal(t, []string{request.ID, question.ID}, []string{<-r.withdrawn, <-r.withdrawn})

	request.Answer("y")
	question.Answer(nil)
	require.NoError(t, r.prompt())
	replies := r.received("")
	require.Len(t, replies, 2)
	for _, reply := range replies {
		require.Equal(t, `["p",-32800]`, reply.Get("[id,error.code]").Raw)
	}
}

func TestSubAgentsRequestIsItsSessionsUntilThatIsRetired(t *testing.T) {
	call := func(kind, members string) string {
		return notifyFor("child", `{"sessionUpdate":"`+kind+`",`+members+`}`)
	}
	r := newRig(t, script{
		"session/prompt 1": {call("tool_call", `"toolCallId":"0"`), call("tool_call", `"toolCallId":"1","title":"rm a"`), ask("child", `{"toolCallId":"1"}`)},
		"reply 1":          {call("tool_call_update", `"toolCallId":"1","status":"completed"`), endTurn},
		"session/new 2":    {result(`{"sessionId":"next"}`)},
		"session/prompt 2": {ask("child", `{"toolCallId":"2"}`)}, "reply 2": {endTurn},
	}).open()
	ended := r.begin(t.Context(), "hello")
	(<-r.asks).Answer("y")
	require.NoError(t, (<-ended).err)
	require.Equal(t, []string{"call 1|rm a|||", "ask 1", "update 1|||completed|", "over"}, r.story())

	next := must(r.NewSession(t.Context()))
	require.NoError(t, r.CloseSession(t.Context(), "s"))
	must(r.Prompt(t.Context(), next, words("hello")))
	require.Empty(t, r.asks)
	require.Equal(t, "cancelled", r.received("")[1].Get("result.outcome.outcome").Str)
}

func TestQwensQuestionIsNoPermissionRequest(t *testing.T) {
	asking := ask("s", `{"toolCallId":"1","_meta":{"qwenQuestions":[{"question":"Which?","multiSelect":true,"options":[{"label":"a"},{"label":"b"}]}]}}`)
	r := newRig(t, script{"initialize": hello("qwen-code", `{}`), "session/prompt": {asking}, "reply": {endTurn}}).open()
	ended := r.begin(t.Context(), "hello")
	question := <-r.questions
	require.JSONEq(t, `{"text":"Which?","fields":[{"name":"question_0","type":"array","choices":[{"value":"a"},{"value":"b"}]}]}`, protojson.Format(question.Asked))
	values := must(structpb.NewStruct(object{"question_0": []any{"a", "b"}}))
	question.Answer(&messages.QuestionAnswered{Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED, Values: values})
	require.NoError(t, (<-ended).err)
	require.JSONEq(t, `{"outcome":{"outcome":"selected","optionId":"y"},"answers":{"0":"a, b"}}`, r.received("")[0].Get("result").Raw)
}
