//go:build unix

package acp

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
)

func modeUpdate(mode string) string {
	return notify(`{"sessionUpdate":"current_mode_update","currentModeId":"` + mode + `"}`)
}

func TestCatalogHasTheAgentsWordsAndWhatIsKnownOfItsModes(t *testing.T) {
	r := newRig(t, script{"initialize": hello("codex-acp", `{}`), "session/new": {result(`{"sessionId":"s",` +
		`"modes":{"currentModeId":"auto","availableModes":[{"id":"read-only","name":"Read","description":"Asks"},{"id":"auto"}]},"configOptions":[` +
		`{"id":"fast","name":"Fast","description":"Costs more","type":"boolean","currentValue":true},` +
		`{"id":"llm","category":"model","currentValue":"a","options":[{"group":"g","name":"Cheap","options":[{"value":"a","name":"A"}]}]}]}`)}}).open()
	require.JSONEq(t, `{
		"model":{"id":"model","category":"model","current":"a","values":["a"],"choices":[{"value":"a","name":"A","group":"Cheap"}]},
		"mode":{"id":"mode","category":"mode","current":"auto","values":["read-only","auto"],"choices":[{"value":"read-only","name":"Read","description":"Asks"},{"value":"auto"}]},
		"options":[{"id":"fast","name":"Fast","description":"Costs more","boolean":true,"current":"true","values":["false","true"]}],
		"askingMode":"read-only","unaskingModes":["auto"],"resetCommands":["clear","new"]}`, protojson.Format(r.updates[0].Catalog))
}

func TestLegacyModesAreIgnoredWhereAnOptionIsTheSameSetting(t *testing.T) {
	const modes = `"modes":{"currentModeId":"low","availableModes":[{"id":"low"},{"id":"high"}]}`
	option := func(category, first, second string) string {
		return `"configOptions":[{"id":"x","category":"` + category + `","currentValue":"` + first + `","options":[{"value":"` + first + `"},{"value":"` + second + `"}]}]`
	}
	for name, c := range map[string]struct {
		option string
		story  []string
	}{
		"the same values": {option("", "low", "high"), []string{"catalog x=low[low high]", "catalog x=high[low high]"}},
		"another setting": {option("", "low", "max"), []string{"catalog mode=low[low high] x=low[low max]", "catalog mode=high[low high] x=low[low max]"}},
		"other spellings": {option("mode", "l", "h"), []string{"catalog mode=l[l h]", `other current_mode_update {"sessionUpdate":"current_mode_update","currentModeId":"high"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"session/new": {result(`{"sessionId":"s",` + modes + `,` + c.option + `}`)}, "session/prompt": {modeUpdate("high"), endTurn}}).open()
			require.NoError(t, r.prompt())
			require.Equal(t, append(c.story, "over"), r.story())
		})
	}
}

func TestCommandsHaveTheirWordsAndThoseThatClearAreResets(t *testing.T) {
	commands := notify(`{"sessionUpdate":"available_commands_update","availableCommands":[` +
		`{"name":"new","description":"Start a new conversation"},{"name":"reset","description":"Reset the database","input":{"hint":"table"}}]}`)
	r := newRig(t, script{"session/new": {commands, result(`{"sessionId":"s","configOptions":[]}`)}}).open()
	said := r.updates[0].Event.GetAgentCommands()
	require.Equal(t, "Reset the database", said.GetDescriptions()["reset"])
	require.Equal(t, map[string]string{"reset": "table"}, said.GetHints())
	require.Equal(t, []string{"clear", "new"}, r.updates[1].Catalog.GetResetCommands())
}

func TestAdditionalDirectoriesArePassedOnOrMissedAloud(t *testing.T) {
	t.Run("taken", func(t *testing.T) {
		r := newRig(t, script{"initialize": hello("scripted", `{"sessionCapabilities":{"additionalDirectories":{},"resume":{}}}`), "session/resume": {result(`{}`)}})
		r.spec.AdditionalDirectories = []string{"/more"}
		must(r.open().LoadSession(t.Context(), "s"))
		require.NoError(t, r.prompt())
		for _, method := range []string{"session/new", "session/resume"} {
			require.Equal(t, `["/more"]`, r.received(method)[0].Get("params.additionalDirectories").Raw)
		}
		require.Equal(t, []string{"over"}, r.story())
	})
	t.Run("not taken", func(t *testing.T) {
		r := newRig(t, nil)
		r.spec.AdditionalDirectories = []string{"/more"}
		require.NoError(t, r.open().prompt())
		require.NoError(t, r.prompt())
		require.Equal(t, []string{"warning: scripted takes no additional directories, so it was not given /more; name them in your message", "over", "over"}, r.story())
	})
}
