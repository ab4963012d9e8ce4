package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// node is a TOML value that knows its line, which a decoded struct would not.
type node struct {
	kind unstable.Kind
	// key is the last part of path, which is the dotted name of the value.
	key, path string
	line      int
	origin    origin
	// text is a string's value, or any other scalar as it was written.
	text string
	// children are a table's entries or an array's items, in order.
	children []*node
}

// origin is the syntax that made an entry, which decides whether a later line may add to it.
type origin int

const (
	byLongerHeader origin = iota // the a of [a.b]
	byHeader                     // the b of [a.b]
	byDottedKey                  // the a of a.b = 1
	byValue                      // the b of a.b = 1
)

// parse returns the document's root table, or the line and the cause of its first error.
// It needs the unstable parser, as the stable decoder gives no line for a valid value.
func parse(document []byte) (root *node, line int, err error) {
	var p unstable.Parser
	p.Reset(document)
	root = &node{kind: unstable.Table}
	for table := root; err == nil && p.NextExpression(); {
		if expression := p.Expression(); expression.Kind == unstable.KeyValue {
			err = table.set(&p, expression)
		} else if table, err = root.define(&p, expression.Key(), byLongerHeader, byHeader); err == nil {
			table.kind = expression.Kind
		}
	}
	err = cmp.Or(err, p.Error())
	if located, ok := errors.AsType[*unstable.ParserError](err); ok {
		line = p.Shape(p.Range(located.Highlight)).Start.Line
		// Text pasted from a page has these, and the parser names only their first byte.
		if strings.ContainsAny(strings.Split(string(document), "\n")[line-1], "\u00a0“”‘’") {
			err = fmt.Errorf("%w; the line has a no-break space or a curly quote, so type it again with plain ones", err)
		}
	}
	return root, line, err
}

// define makes the entry that a dotted key names, and the tables that lead to it.
func (n *node) define(p *unstable.Parser, key unstable.Iterator, leading, last origin) (*node, error) {
	for key.Next() {
		name, raw, by := string(key.Node().Data), key.Node().Raw, leading
		if key.IsLast() {
			by = last
		}
		child := n.child(name)
		switch {
		case child == nil:
			path := strings.TrimPrefix(n.path+"."+name, ".")
			child = &node{kind: unstable.Table, key: name, path: path, line: p.Shape(raw).Start.Line, origin: by}
			n.children = append(n.children, child)
		case child.kind == unstable.ArrayTable:
			// No setting takes a list of tables, so the builder refuses it whatever it holds.
			child = &node{}
		case by == byHeader && child.origin == byLongerHeader:
			child.origin = by
		case by == byLongerHeader && child.origin != byValue, by == byDottedKey && child.origin == byDottedKey:
			// The key only passes through this table.
		default:
			return nil, unstable.NewParserError(p.Raw(raw), "%s is already defined on line %d", child.path, child.line)
		}
		n = child
	}
	return n, nil
}

func (n *node) set(p *unstable.Parser, pair *unstable.Node) error {
	entry, err := n.define(p, pair.Key(), byDottedKey, byValue)
	if err != nil {
		return err
	}
	return entry.assign(p, pair.Value())
}

func (n *node) child(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}

func (n *node) assign(p *unstable.Parser, value *unstable.Node) (err error) {
	n.kind = value.Kind
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
		for entries := value.Children(); err == nil && entries.Next(); {
			err = n.set(p, entries.Node())
		}
	case unstable.Array:
		for items := value.Children(); err == nil && items.Next(); {
			item := &node{key: n.key, path: n.path, line: n.line}
			if raw := items.Node().Raw; raw.Length > 0 {
				item.line = p.Shape(raw).Start.Line
			}
			err = item.assign(p, items.Node())
			n.children = append(n.children, item)
		}
	default:
		n.text = string(value.Data)
	}
	return err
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
