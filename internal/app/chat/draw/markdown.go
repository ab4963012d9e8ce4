package draw

import (
	"fmt"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()))
})

// Markdown draws a document. Its line breaks are kept, HTML is shown as it is written, and so is each link's address and title.
func (p Pen) Markdown(text string) []string {
	source := document(text)
	return source.blocks(p, markdownParser().Parse(source))
}

// document is the text that a tree's nodes point into.
type document []byte

func (d document) blocks(p Pen, parent ast.Node) (rows []string) {
	item, _ := parent.(*ast.ListItem)
	for node := range parent.Children() {
		if block, ok := node.(ast.BlockNode); ok && len(rows) > 0 && (item == nil || block.HasBlankPreviousLines()) {
			rows = append(rows, "")
		}
		rows = append(rows, d.block(p, node)...)
	}
	return rows
}

func (d document) block(p Pen, node ast.Node) []string {
	switch node := node.(type) {
	case *ast.Heading:
		return p.wrap(d.inlines(p, node, terminal.Bold))
	case *ast.CodeBlock:
		return p.Under("  ", func(p Pen) []string {
			if language, _ := node.Language(d); language == "diff" || language == "patch" {
				return p.Patch(node.Value.Str(d))
			}
			return p.Verbatim(terminal.Cyan, node.Value.Str(d))
		})
	case *ast.Blockquote:
		bar := p.Paint(terminal.Faint, "│") + " "
		return p.behind(bar, bar, func(p Pen) []string { return d.blocks(p, node) })
	case *ast.List:
		return d.list(p, node)
	case *gfm.Table:
		return d.table(p, node)
	case *ast.ThematicBreak:
		return []string{p.Paint(terminal.Faint, strings.Repeat("─", min(p.Width, 40)))}
	case *ast.HTMLBlock:
		return p.Verbatim("", node.Value.Str(d))
	case *ast.LinkReferenceDefinition:
		return p.Prose(terminal.Faint, "["+node.Label.Value(d)+"]: "+node.Destination.Value(d)+quoted(node.Title.Value(d)))
	default:
		return p.wrap(d.inlines(p, node, ""))
	}
}

func (d document) list(p Pen, list *ast.List) (rows []string) {
	number := list.Start
	for item := range list.Children() {
		mark := "•"
		if list.IsOrdered() {
			mark = fmt.Sprintf("%d.", number)
			number++
		}
		if len(rows) > 0 && spaced(item) {
			rows = append(rows, "")
		}
		rows = append(rows, p.Under(mark+" ", func(p Pen) []string {
			if rows := d.blocks(p, item); len(rows) > 0 {
				return rows
			}
			return []string{""}
		})...)
	}
	return rows
}

func spaced(node ast.Node) bool {
	block, ok := node.(ast.BlockNode)
	return ok && block.HasBlankPreviousLines()
}

func (d document) inlines(p Pen, parent ast.Node, style terminal.Style) string {
	var out strings.Builder
	for node := range parent.Children() {
		switch node := node.(type) {
		case *ast.Text:
			if out.WriteString(p.words(style, node.Value.Value(d))); node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			out.WriteString(p.words(style.And(terminal.Cyan), node.Value.Value(d)))
		case *ast.RawHTML:
			out.WriteString(p.words(style, node.Value.Str(d)))
		case *ast.AutoLink:
			out.WriteString(p.words(style.And(terminal.Underlined), node.Label.Value(d)))
		case *ast.Link:
			out.WriteString(d.link(p, node, style, node.Destination.Value(d), node.Title.Value(d)))
		case *ast.Image:
			out.WriteString(d.link(p, node, style, node.Destination.Value(d), node.Title.Value(d)))
		case *ast.Emphasis:
			out.WriteString(d.inlines(p, node, style.And(terminal.Italic)))
		case *ast.Strong:
			out.WriteString(d.inlines(p, node, style.And(terminal.Bold)))
		case *gfm.Strikethrough:
			out.WriteString(d.inlines(p, node, style.And(terminal.Struck)))
		default:
			out.WriteString(d.inlines(p, node, style))
		}
	}
	return out.String()
}

func (d document) link(p Pen, node ast.Node, style terminal.Style, address, title string) string {
	shown := p.words(style.And(terminal.Underlined), address)
	if title != "" {
		shown += p.words(style, quoted(title))
	}
	if label := d.inlines(p, node, style); label != p.words(style, address) {
		return label + " (" + shown + ")"
	}
	return shown
}

// quoted returns a link's title, to go after its address.
func quoted(title string) string {
	if title == "" {
		return ""
	}
	return ` "` + title + `"`
}

// words paints each word by itself, so that no style is open where a row breaks.
func (p Pen) words(style terminal.Style, text string) string {
	return strings.Join(p.paintEach(style, strings.Split(terminal.Line(text), " ")), " ")
}
