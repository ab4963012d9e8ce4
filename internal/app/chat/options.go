package chat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// option is one answer that a dialog offers. Typing its key chooses it, and the arrows type that.
type option struct{ key, label, detail, value string }

type options []option

func (a *ask) options() (all options) {
	if a.form == nil {
		for i, offered := range a.request.GetOptions() {
			all = append(all, option{key: strconv.Itoa(i + 1), label: cmp.Or(offered.GetName(), offered.GetId()), value: offered.GetId(),
				detail: strings.ReplaceAll(offered.GetKind(), "_", " ")})
		}
		return append(all, option{key: "always", label: "Allow, and store a rule for exactly this"})
	}
	field := a.form.Field()
	if field.GetType() == "boolean" {
		return options{{key: "y", label: "Yes", value: "true"}, {key: "n", label: "No", value: "false"}}
	}
	// A number must not stand for one choice and be another.
	numeric := slices.ContainsFunc(field.GetChoices(), func(c *messages.Choice) bool {
		_, err := strconv.Atoi(c.GetValue())
		return err == nil
	})
	for i, choice := range field.GetChoices() {
		key := strconv.Itoa(i + 1)
		if numeric {
			key = "#" + key
		}
		all = append(all, option{key, cmp.Or(choice.GetName(), choice.GetValue()), choice.GetDescription(), choice.GetValue()})
	}
	return all
}

func (all options) index(key string) int {
	return slices.IndexFunc(all, func(o option) bool { return o.key == key })
}

// chosen returns the options whose keys make up a line, or nil if it holds anything else.
func (all options) chosen(line string) (chosen options) {
	for key := range strings.FieldsSeq(line) {
		at := all.index(key)
		if at < 0 {
			return nil
		}
		chosen = append(chosen, all[at])
	}
	return chosen
}

// move returns a line with its last word changed to the key of the option before or after.
// Going up from none stays at none, so that the keys that repeat a message cannot answer.
func (all options) move(line string, by int) string {
	start := strings.LastIndexByte(line, ' ') + 1
	at := all.index(line[start:])
	if len(all) == 0 || at < 0 && by < 0 {
		return line
	}
	return line[:start] + all[min(max(at+by, 0), len(all)-1)].key
}

// draw marks those that a line chooses. If they need more rows than there is room, it shows the ones round the last of them.
func (all options) draw(p draw.Pen, line string, room int) []string {
	keyWidth, chosen, focus := 0, strings.Fields(line), 0
	for _, o := range all {
		keyWidth = max(keyWidth, len(o.key))
	}
	var rows []string
	for _, o := range all {
		pointer, style := " ", terminal.Style("")
		if slices.Contains(chosen, o.key) {
			pointer, style, focus = "❯", terminal.Bold, len(rows)
		}
		mark := p.Paint(terminal.Yellow, pointer) + " " + p.Paint(style.And(terminal.Cyan), o.key) + strings.Repeat(" ", keyWidth-len(o.key)+2)
		rows = append(rows, p.Under(mark, func(p draw.Pen) []string {
			if row := p.Paint(style, o.label) + "  " + p.Paint(terminal.Faint, o.detail); o.detail != "" && ansi.StringWidth(row) <= p.Width {
				return []string{row}
			} else if o.detail != "" {
				return append(p.Prose(style, o.label), p.Prose(terminal.Faint, o.detail)...)
			}
			return p.Prose(style, o.label)
		})...)
	}
	if room = max(room, 2); len(rows) <= room {
		return rows
	}
	start := min(max(focus-room/2+1, 0), len(rows)-room+1)
	return append(rows[start:start+room-1], p.Fit(p.Paint(terminal.Faint, "  … the arrows show the others")))
}
