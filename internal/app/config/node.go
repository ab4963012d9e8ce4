package config

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// node is a TOML value that knows its line, which a decoded struct would not.
type node struct {
	kind unstable.Kind
	// key is the last part of path, which is the dotted name of the value.
	key, path string
	line      int
	// text is a string's value, or any other scalar as it was written.
	text string
	// children are a table's entries or an array's items, in order.
	children []*node
}

// parse returns the document's root table, or the line and the cause of its first error.
func parse(document []byte) (root *node, line int, err error) {
	// The parser below checks syntax alone. This also finds keys that are defined twice.
	if err := toml.Unmarshal(document, new(map[string]any)); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		// Text pasted from a page has these, and the parser names only their first byte.
		if lines := strings.Split(string(document), "\n"); 0 < line && line <= len(lines) && strings.ContainsAny(lines[line-1], "\u00a0“”‘’") {
			cause += "; the line has a no-break space or a curly quote, so type it again with plain ones"
		}
		return nil, line, errors.New(cause)
	}
	var p unstable.Parser
	p.Reset(document)
	root = &node{kind: unstable.Table}
	for table := root; p.NextExpression(); {
		switch expression := p.Expression(); expression.Kind {
		case unstable.Table:
			table = root.descend(&p, expression.Key())
		case unstable.ArrayTable:
			table = root.descend(&p, expression.Key())
			table.kind = unstable.ArrayTable
		case unstable.KeyValue:
			table.descend(&p, expression.Key()).assign(&p, expression.Value())
		}
	}
	return root, 0, p.Error()
}

// descend finds or makes the entry that a dotted key names.
func (n *node) descend(p *unstable.Parser, key unstable.Iterator) *node {
	for key.Next() {
		name := string(key.Node().Data)
		child := n.child(name)
		if child == nil {
			path := strings.TrimPrefix(n.path+"."+name, ".")
			child = &node{kind: unstable.Table, key: name, path: path, line: p.Shape(key.Node().Raw).Start.Line}
			n.children = append(n.children, child)
		}
		n = child
	}
	return n
}

func (n *node) child(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}

func (n *node) assign(p *unstable.Parser, value *unstable.Node) {
	n.kind = value.Kind
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
		for entries := value.Children(); entries.Next(); {
			n.descend(p, entries.Node().Key()).assign(p, entries.Node().Value())
		}
	case unstable.Array:
		for items := value.Children(); items.Next(); {
			item := &node{key: n.key, path: n.path, line: n.line}
			if raw := items.Node().Raw; raw.Length > 0 {
				item.line = p.Shape(raw).Start.Line
			}
			item.assign(p, items.Node())
			n.children = append(n.children, item)
		}
	default:
		n.text = string(value.Data)
	}
}

// describe names the value's type for an error. It never shows the value, which may be a secret.
func (n *node) describe() string {
	switch n.kind {
	case unstable.Table:
		return "a table"
	case unstable.ArrayTable:
		return "a list of tables ([[…]])"
	case unstable.Array:
		return "a list"
	case unstable.String:
		return "text"
	case unstable.Bool:
		return "true or false"
	case unstable.Integer, unstable.Float:
		return "a number"
	default:
		return "a date or time"
	}
}
