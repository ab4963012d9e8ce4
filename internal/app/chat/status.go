package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// nearlyFull is the percentage of the context window from which it is pointed out.
const nearlyFull = 80

// statusLine leaves out the name, then the mode, and then some of the model, where the row is too short.
func statusLine(p draw.Pen, session *messages.SessionInfo) string {
	faint := func(text string) string { return p.Paint(terminal.Faint, text) }
	name, mode := faint(session.GetName()), faint(setting("mode", session.GetConfig().GetMode()))
	agent, model := faint(session.GetAgent()), faint(setting("model", session.GetConfig().GetModel()))
	used, spend := contextUsed(p, session.GetUsage()), faint(spent(session.GetSpend()))
	join := func(parts ...string) string {
		return "  " + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), faint(" · "))
	}
	for _, row := range []string{join(name, agent, model, mode, used, spend), join(agent, model, mode, used, spend)} {
		if ansi.StringWidth(row) <= p.Width {
			return row
		}
	}
	used = strings.Replace(used, "context ", "", 1)
	room := max(p.Width-ansi.StringWidth(join(agent, "…", used, spend))+1, 6)
	return p.Fit(join(agent, ansi.Truncate(model, room, "…"), used, spend))
}

// setting names a value that does not say by itself what it is the value of.
func setting(name, value string) string {
	if value == "default" {
		return value + " " + name
	}
	return value
}

func contextUsed(p draw.Pen, usage *messages.Usage) string {
	switch {
	case usage.GetUsed() == 0:
		return ""
	case usage.GetWindow() == 0:
		return p.Paint(terminal.Faint, "context "+tokens(usage.GetUsed()))
	}
	percent, style := 100*float64(usage.GetUsed())/float64(usage.GetWindow()), terminal.Faint
	if percent >= nearlyFull {
		style = terminal.Red
	}
	return p.Paint(style, fmt.Sprintf("context %.0f%%", percent))
}

// spent is the cost if the agent says it, and otherwise the tokens. A plus marks what may have been more.
func spent(spend *messages.Spend) string {
	more := ""
	if spend.GetIncomplete() {
		more = "+"
	}
	used := spend.GetTokens()
	switch total := used.GetInput() + used.GetOutput() + used.GetCacheRead() + used.GetCacheWrite(); {
	case spend.GetCost() > 0 && spend.GetCurrency() == "USD":
		return fmt.Sprintf("$%.2f%s", spend.GetCost(), more)
	case spend.GetCost() > 0:
		return strings.TrimSpace(fmt.Sprintf("%.2f%s %s", spend.GetCost(), more, spend.GetCurrency()))
	case total > 0:
		return tokens(total) + more + " tokens"
	}
	return ""
}

func tokens(count uint64) string {
	value, prefix := humanize.ComputeSI(float64(count))
	return humanize.FtoaWithDigits(value, 1) + prefix
}
