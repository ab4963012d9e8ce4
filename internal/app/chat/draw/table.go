package draw

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

const columnGap = "  "

type cell struct {
	text  string
	right bool
}

// table wraps the widest columns until all fit. If they cannot, each cell gets a row of its own.
func (d document) table(p Pen, table *gfm.Table) (rows []string) {
	records := d.records(p, table)
	widths := make([]int, len(records[0]))
	for _, record := range records {
		for i, c := range record[:min(len(record), len(widths))] {
			widths[i] = max(widths[i], min(ansi.StringWidth(c.text), p.Width), 1)
		}
	}
	over := len(columnGap)*(len(widths)-1) - p.Width
	for _, width := range widths {
		over += width
	}
	for ; over > 0; over-- {
		widest := slices.Max(widths)
		if widest <= narrowest {
			return p.stacked(records)
		}
		widths[slices.Index(widths, widest)]--
	}
	rule := make([]cell, len(widths))
	for i, width := range widths {
		rule[i].text = p.Paint(terminal.Faint, strings.Repeat("─", width))
	}
	for _, record := range slices.Insert(records, 1, rule) {
		rows = append(rows, sideBySide(record, widths)...)
	}
	return rows
}

// records gives the header first.
func (d document) records(p Pen, node ast.Node) (records [][]cell) {
	var record []cell
	var style terminal.Style
	if _, header := node.(*gfm.TableHeader); header {
		style = terminal.Bold
	}
	for child := range node.Children() {
		if c, ok := child.(*gfm.TableCell); ok {
			record = append(record, cell{d.inlines(p, c, style), c.Alignment == gfm.AlignRight})
		} else {
			records = append(records, d.records(p, child)...)
		}
	}
	if record != nil {
		records = append(records, record)
	}
	return records
}

func sideBySide(record []cell, widths []int) []string {
	var rows []string
	at := 0
	for i, c := range record[:min(len(record), len(widths))] {
		for n, part := range (Pen{Width: widths[i]}).wrap(c.text) {
			if n == len(rows) {
				rows = append(rows, "")
			}
			start := at
			if c.right {
				start += widths[i] - ansi.StringWidth(part)
			}
			rows[n] += strings.Repeat(" ", max(start-ansi.StringWidth(rows[n]), 0)) + part
		}
		at += widths[i] + len(columnGap)
	}
	return rows
}

func (p Pen) stacked(records [][]cell) (rows []string) {
	header := records[0]
	if len(records) == 1 {
		records = append(records, make([]cell, len(header)))
	}
	for _, record := range records[1:] {
		if len(rows) > 0 {
			rows = append(rows, "")
		}
		for i, c := range record[:min(len(record), len(header))] {
			rows = append(rows, p.wrap(header[i].text+": "+c.text)...)
		}
	}
	return rows
}
