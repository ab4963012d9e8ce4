package draw

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
)

// mostUnsettled bounds the text that is parsed and drawn again for each piece.
const mostUnsettled = 16 << 10

// Reply is a message in Markdown that arrives in pieces. What no later piece can change is given up
// as it comes, since a terminal's scrollback cannot be drawn again. The zero value is ready.
type Reply struct {
	text string
	// joined says that the text goes on from the rows before it, with no blank row between.
	joined bool
}

// Add takes the next piece.
func (r *Reply) Add(piece string) { r.text += piece }

// Rest draws what is not settled, after a blank row if one belongs there.
func (r *Reply) Rest(p Pen) []string {
	if strings.TrimSpace(r.text) == "" {
		return nil
	}
	rows := p.Under("  ", func(p Pen) []string { return p.Markdown(r.text) })
	if r.joined {
		return rows
	}
	return append([]string{""}, rows...)
}

// End gives up all that is left.
func (r *Reply) End(p Pen) []string {
	rows := r.Rest(p)
	*r = Reply{}
	return rows
}

// Settle gives up all blocks but the last, and of a list or of code all but the last item or line.
func (r *Reply) Settle(p Pen) (rows []string) {
	// Half a line may yet turn out to be something else.
	whole := r.text[:strings.LastIndexByte(r.text, '\n')+1]
	if last := markdownParser().ParseStringSource(whole).LastChild(); last != nil {
		lineOf := func(at int) int { return strings.LastIndexByte(whole[:max(at, 0)], '\n') + 1 }
		start := lineOf(last.Pos())
		switch last := last.(type) {
		case *ast.Paragraph:
			if source := last.Source(); len(source) > 0 {
				start = lineOf(source[0].Start)
			}
			rows = r.cut(p, start, "", false)
		case *ast.List:
			rows = r.cut(p, lineOf(last.LastChild().Pos()), "", last.ChildCount() > 1 && !spaced(last.LastChild()))
		case *ast.CodeBlock:
			if lines := last.Value.Segments(); len(lines) > 1 && last.CodeBlockKind == ast.CodeBlockKindFenced {
				fence, _, _ := strings.Cut(whole[start:], "\n")
				return r.cut(p, lineOf(lines[len(lines)-1].Start), fence+"\n", true)
			}
			rows = r.cut(p, start, "", false)
		default:
			rows = r.cut(p, start, "", false)
		}
	}
	if len(r.text) > mostUnsettled {
		at := strings.LastIndexAny(r.text, " \n") + 1
		if len(r.text)-at > mostUnsettled {
			at = len(work.Head(r.text, len(r.text)-1))
		}
		rows = append(rows, r.cut(p, at, "", true)...)
	}
	return rows
}

// cut gives up the text before a place, and puts again before the rest.
func (r *Reply) cut(p Pen, at int, again string, joined bool) []string {
	settled := Reply{text: r.text[:at], joined: r.joined}
	rows := settled.Rest(p)
	if len(rows) > 0 {
		r.text, r.joined = again+r.text[at:], joined
	}
	return rows
}
