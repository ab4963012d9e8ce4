package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// flush writes out all that is buffered.
func (a *app) flush() error {
	switch err := a.Flush(); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EPIPE):
		return errReaderGone
	default:
		return fmt.Errorf("the output cannot be written: %w", err)
	}
}

// compactJSON takes out the spaces that protojson varies from build to build.
func compactJSON(message proto.Message) (string, error) {
	var options protojson.MarshalOptions
	switch message.(type) {
	case *messages.ReloadSkillsResponse, *messages.ListSkillsResponse:
		options.EmitDefaultValues = true // A script expects the list to be there even when it is empty.
	}
	loose, err := options.Marshal(message)
	if err != nil {
		return "", err
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(loose)))
	err = json.Compact(compact, loose)
	return compact.String(), err
}

func (a *app) printJSON(message proto.Message) error { return a.printJSONWith(message, "", "") }

// printJSONWith adds a field that the message lacks, unless its value is empty.
func (a *app) printJSONWith(message proto.Message, field, value string) error {
	line, err := compactJSON(message)
	if err != nil {
		return err
	}
	if value != "" {
		more, _ := json.Marshal(map[string]string{field: value}) // A map of strings always encodes.
		if line == "{}" {
			line = string(more)
		} else {
			line = strings.TrimSuffix(line, "}") + "," + string(more[1:])
		}
	}
	a.Out.Print(line)
	a.Out.EndLine()
	return nil
}

func printEach[M proto.Message](a *app, all []M) error {
	for _, message := range all {
		if err := a.printJSON(message); err != nil {
			return err
		}
	}
	return nil
}

// done shows the result of a verb that changes something: its message with --json, or else a line on stderr.
func (a *app) done(result proto.Message, format string, args ...any) error {
	if a.json {
		return a.printJSON(result)
	}
	a.notice(format, args...)
	return nil
}

// doneWith is done for the verbs that return the session.
func (a *app) doneWith(what string, session *messages.SessionInfo) error {
	return a.done(session, "%s %s: %s", what, session.GetName(), describeSettings(session))
}

// notice writes one line to stderr.
func (a *app) notice(format string, args ...any) {
	a.Say(terminal.Faint, terminal.Line(fmt.Sprintf(format, args...)))
}

// indent moves each line in, so that an agent's text cannot pose as a line of ours. The result has no final newline.
func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ")
}

// table lines up columns on stdout.
type table struct{ *tabwriter.Writer }

func (a *app) table() table { return table{tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = terminal.Line(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// under continues the last row's second column with the lines of a text.
func (t table) under(text string) {
	for line := range strings.Lines(text) {
		t.row("", "  "+strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}

func describeSettings(session *messages.SessionInfo) string {
	words := []string{"agent=" + session.GetAgent()}
	if model := session.GetConfig().GetModel(); model != "" {
		words = append(words, "model="+model)
	}
	if mode := session.GetConfig().GetMode(); mode != "" {
		words = append(words, "mode="+mode)
	}
	words = append(words, pairs(session.GetConfig().GetOptions())...)
	words = append(words, "permissions="+enumWord(session.GetPermissions(), "PERMISSION_POLICY_"))
	if rules := len(session.GetRules().GetAllow()) + len(session.GetRules().GetDeny()); rules > 0 {
		words = append(words, fmt.Sprintf("rules=%d", rules))
	}
	return strings.Join(words, " ")
}

// pairs returns KEY=VALUE for each entry, sorted.
func pairs(m map[string]string) []string {
	words := slices.Sorted(maps.Keys(m))
	for i, key := range words {
		words[i] = key + "=" + m[key]
	}
	return words
}

// enumWord turns RUN_STATUS_COMPLETED into "completed".
func enumWord(value fmt.Stringer, prefix string) string { return steps.Word(value, prefix) }

// stateWord is one word for what a session is doing.
func stateWord(session *messages.SessionInfo) string {
	// An older server, reached by --addr, gives no state.
	return enumWord(state.Of(session), "SESSION_STATE_")
}

func localTime(t *timestamppb.Timestamp) string { return t.AsTime().Local().Format(time.DateTime) }

func yesNo(is bool) string {
	if is {
		return "yes"
	}
	return "no"
}
