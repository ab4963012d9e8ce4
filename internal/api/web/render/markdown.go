package render

import (
	"fmt"
	"net/url"
	"strconv"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
)

const (
	// markdownBytes bounds the parser's time, which some texts make quadratic. The page sends a long reply in parts.
	markdownBytes = 64 << 10
	// deepest keeps the page's own recursion short.
	deepest = 40
)

// node is an element, or with no tag a text.
type node struct {
	Tag      string `json:"tag,omitempty"`
	Text     string `json:"text,omitempty"`
	Children []node `json:"children,omitempty"`
	// Href is only ever a web or mail address.
	Href     string `json:"href,omitempty"`
	Language string `json:"language,omitempty"`
	Align    string `json:"align,omitempty"`
	Start    int    `json:"start,omitempty"`
	Task     string `json:"task,omitempty"`
}

var newParser = sync.OnceValue(func() parser.Parser { return parser.New(parser.WithExtensions(extension.NewGFMParser())) })

// markdown returns the blocks of a text. Markup in it stays text, and an image becomes a link.
func markdown(text string, whole bool) ([]node, error) {
	if len(text) > markdownBytes {
		return nil, fmt.Errorf("the text has over %d KiB", markdownBytes>>10)
	}
	c := converter{source: []byte(text), whole: whole}
	blocks := c.children(newParser().Parse(c.source), 0)
	if c.tooDeep {
		return nil, fmt.Errorf("the text is nested over %d deep", deepest)
	}
	return blocks, nil
}

type converter struct {
	source  []byte
	whole   bool
	tooDeep bool
}

func (c *converter) children(parent ast.Node, depth int) (nodes []node) {
	if depth > deepest {
		c.tooDeep = true
		return nil
	}
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		nodes = append(nodes, c.convert(child, c.children(child, depth+1))...)
	}
	return nodes
}

func (c *converter) convert(from ast.Node, children []node) []node {
	to := node{Children: children}
	switch n := from.(type) {
	case *ast.Text:
		to.Text = n.Value.Value(c.source)
		// Agents write as in a chat, where a new line is meant as one.
		if n.SoftLineBreak() || n.HardLineBreak() {
			to.Text += "\n"
		}
	case *ast.RawHTML:
		to.Text = n.Value.Str(c.source)
	case *ast.HTMLBlock:
		to.Tag, to.Text = "p", n.Value.Str(c.source)
	case *ast.CodeSpan:
		to.Tag, to.Text = "code", n.Value.Value(c.source)
	case *ast.CodeBlock:
		to.Tag, to.Text = "pre", n.Value.Str(c.source)
		to.Language, _ = n.Language(c.source)
	case *ast.Link:
		return c.titled(n.Destination.Value(c.source), n.Title.Value(c.source), children)
	case *ast.AutoLink:
		return link(n.Destination.Value(c.source), []node{{Text: n.Label.Value(c.source)}})
	case *ast.Image:
		return c.titled(n.Destination.Value(c.source), n.Title.Value(c.source), append(append([]node{{Text: "[image: "}}, children...), node{Text: "]"}))
	case *ast.LinkReferenceDefinition:
		if !c.whole {
			return nil
		}
		to.Tag, to.Text = "p", "["+n.Label.Value(c.source)+"]: "+target(n.Destination.Value(c.source), n.Title.Value(c.source))
	case *ast.Heading:
		to.Tag = "h" + strconv.Itoa(n.Level)
	case *ast.List:
		if to.Tag = "ul"; n.IsOrdered() {
			to.Tag, to.Start = "ol", n.Start
		}
	case *ast.ListItem:
		status, _ := extension.TaskStatusOf(n)
		to.Tag, to.Task = "li", string(status)
	case *gfm.TableHeader:
		to.Tag, to.Children = "thead", []node{{Tag: "tr", Children: children}}
	case *gfm.TableCell:
		if to.Tag = "td"; n.Parent().Kind() == gfm.KindTableHeader {
			to.Tag = "th"
		}
		if n.Alignment != gfm.AlignNone {
			to.Align = n.Alignment.String()
		}
	default:
		if to.Tag = plainTag(from); to.Tag == "" {
			return children
		}
	}
	return []node{to}
}

// plainTag returns the tag of a node that has nothing but children.
func plainTag(n ast.Node) string {
	switch n.(type) {
	case *ast.Paragraph:
		return "p"
	case *ast.Emphasis:
		return "em"
	case *ast.Strong:
		return "strong"
	case *ast.Blockquote:
		return "blockquote"
	case *ast.ThematicBreak:
		return "hr"
	case *gfm.Strikethrough:
		return "del"
	case *gfm.Table:
		return "table"
	case *gfm.TableBody:
		return "tbody"
	case *gfm.TableRow:
		return "tr"
	}
	return ""
}

// titled is link, for one whose label may say nothing of its address and its title.
func (c *converter) titled(destination, title string, label []node) []node {
	if !c.whole {
		return link(destination, label)
	}
	return append(link(destination, label), node{Text: " (" + target(destination, title) + ")"})
}

func target(destination, title string) string {
	if title == "" {
		return destination
	}
	return destination + ` "` + title + `"`
}

// link keeps only the label of what is not a web or mail address, such as a file's path or a script.
func link(destination string, label []node) []node {
	u, err := url.Parse(destination)
	if err != nil || u.Scheme != "mailto" && (u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return label
	}
	return []node{{Tag: "a", Href: u.String(), Children: label}}
}
