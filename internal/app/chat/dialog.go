package chat

import (
	"cmp"
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// pause is how long the user must have stopped typing a message before a dialog takes the keyboard.
const pause = time.Second

// dialog is the ask that has the keyboard. Its answer is typed in a field of its own, so nothing typed before can be one.
type dialog struct {
	ask   *ask
	field *composer
	// waiting says that an ask waits for a pause in the typing.
	waiting   bool
	overtaken overtaken
	// printed is the ask that was printed last.
	printed *ask
}

// present gives the keyboard to the oldest ask, and prints it whenever the user has not seen it as it stands.
func (m *model) present() tea.Cmd {
	d, a := &m.dialog, m.transcript.asks.next()
	if m.leaving || m.feed.lost {
		a = nil
	}
	if a != d.ask {
		if d.ask != nil && !d.ask.answered && !d.ask.stopped {
			m.overtake()
		}
		d.ask = nil
		d.field.set("")
	}
	if a == nil || d.waiting {
		return nil
	}
	if left := pause - time.Since(m.draft.touched); d.ask == nil && left > 0 && !m.draft.empty() {
		d.waiting = true
		return after(left, func() tea.Cmd {
			d.waiting = false
			return nil
		})
	}
	if a != d.printed || a.changed {
		if substance := a.substance(); a != d.printed || substance != a.shown {
			a.shown, d.printed = substance, a
			d.field.set("")
			m.printAsk(a)
		}
		a.changed = false
	}
	if len(m.out.rows) == 0 { // Until then the user has not seen it all.
		d.ask = a
	}
	return nil
}

func (m *model) printAsk(a *ask) {
	m.out.listing = false
	m.out.entry(m.out.pen.Under(m.out.pen.Paint(terminal.Bold.And(terminal.Yellow), "?")+" ", func(p draw.Pen) []string {
		if a.form != nil {
			return append(p.Prose(terminal.Bold, steps.Whose(a.form.Asked.GetChild())+"The agent asks"), p.Markdown(a.form.Asked.GetText())...)
		}
		call := draw.Within(m.transcript.tools.folder, a.toolCall())
		m.transcript.tools.shown(a.call, call)
		return append(p.Prose(terminal.Bold, steps.Whose(a.request.GetChild())+"The agent asks for permission"), p.Request(call)...)
	}))
}

// answer takes a line that was entered in the dialog.
func (m *model) answer(line string) tea.Cmd {
	a := m.dialog.ask
	chosen := a.options().chosen(line)
	if a.form != nil {
		return m.fill(a, line, chosen)
	}
	request := Permit(line)
	if request == nil && len(chosen) == 1 {
		request = &messages.PermitRequest{OptionId: chosen[0].value}
	}
	if request == nil {
		if strings.TrimSpace(line) != "" {
			m.draft.remember(line)
			m.out.note(terminal.Faint, "that is no answer, and was not sent; the up arrow brings it back afterwards")
		}
		return nil
	}
	request.Session, request.Request = m.Session.GetId(), a.id
	return m.deliver(a, func(ctx context.Context) error {
		_, err := m.API.Running().Permit(ctx, request)
		return err
	})
}

func (m *model) fill(a *ask, line string, chosen options) tea.Cmd {
	var values, labels []string
	for _, o := range chosen {
		values, labels = append(values, o.value), append(labels, o.label)
	}
	field := a.form.Field()
	var request *messages.AnswerRequest
	switch {
	case field.GetType() == "array" && chosen != nil:
		request, line = a.form.fill(listOf(values)), strings.Join(labels, ", ")
	case len(chosen) == 1:
		request, line = a.form.fill(structpb.NewStringValue(values[0])), labels[0]
	default:
		request = a.form.Take(line)
	}
	if strings.TrimSpace(line) != "" && !request.GetDecline() {
		m.out.more(m.out.pen.Marked("", " ", userStyle, cmp.Or(field.GetTitle(), field.GetName(), "answer")+": "+line))
	}
	if request == nil {
		return nil
	}
	request.Session, request.Question = m.Session.GetId(), a.id
	return m.deliver(a, func(ctx context.Context) error {
		_, err := m.API.Running().Answer(ctx, request)
		return err
	})
}

// refuse denies the request, or declines the question.
func (m *model) refuse() tea.Cmd {
	if m.dialog.ask.form != nil {
		return m.answer("/decline")
	}
	return m.answer("deny")
}

// deliver sends an answer. The log closes the ask, and if the answer fails it is asked again.
func (m *model) deliver(a *ask, send func(context.Context) error) tea.Cmd {
	a.answered = true
	return later(func() then {
		err := send(m.ctx)
		return func() tea.Cmd {
			a.answered = err == nil || rpc.Failure(err).GetCode() == fault.NothingPending
			m.complain("the answer was not taken", err)
			return nil
		}
	})
}

// layOut returns the rows above the dialog's field, its prompt, and its hints.
func (d *dialog) layOut(p draw.Pen, room int) (rows []string, prompt string, hints []string) {
	all := d.ask.options()
	switch form := d.ask.form; {
	case form == nil:
		prompt, hints = "Allow it? [y/n]", []string{"Enter answers", "↓ chooses", "Ctrl-C stops the turn"}
	case form.Field() == nil:
		prompt, hints = "Do you agree? [y/n]", []string{"Enter answers", "Ctrl-C stops the turn"}
	default:
		field := form.Field()
		prompt, hints = cmp.Or(field.GetTitle(), field.GetName())+":", form.Hints()
		if len(all) > 0 {
			hints = append(hints, "↓ chooses")
		}
		if about := field.GetDescription(); about != "" && about != form.Asked.GetText() {
			rows = p.Marked("", " ", "", about)
		}
	}
	prompt = draw.Pen{Width: p.Width * 2 / 3}.Fit(p.Paint(terminal.Bold, prompt)) + " "
	if rows = append(rows, all.draw(p, d.field.text(), room-len(rows))...); len(rows) > 0 {
		rows = append(rows, "")
	}
	return rows, prompt, hints
}
