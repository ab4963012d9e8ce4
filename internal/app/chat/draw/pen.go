// Package draw turns an agent's words and work into rows for a terminal.
//
// It uses the terminal's own palette and no background, so it suits a light theme and a dark one without
// asking which it is. All text that it is given stays text.
package draw

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// narrowest is the width at which rows are moved in no further.
const narrowest = 8

// Pen draws rows of at most Width columns.
type Pen struct {
	Width int
	// Plain leaves out all styles.
	Plain bool
}

// Paint returns one line of text in a style, made safe.
func (p Pen) Paint(style terminal.Style, text string) string {
	if text = terminal.Line(text); p.Plain || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Fit cuts a painted row to the width.
func (p Pen) Fit(row string) string { return ansi.Truncate(row, p.Width, "…") }

// Prose breaks a text between its words.
func (p Pen) Prose(style terminal.Style, text string) []string {
	return p.paintEach(style, p.wrap(safe(text)))
}

// Verbatim breaks a text only where a row is full.
func (p Pen) Verbatim(style terminal.Style, text string) []string {
	return p.paintEach(style, strings.Split(ansi.Hardwrap(safe(text), p.Width, true), "\n"))
}

// Under draws rows behind a painted mark, and moves the later ones in as far.
func (p Pen) Under(mark string, rows func(Pen) []string) []string {
	return p.behind(mark, strings.Repeat(" ", ansi.StringWidth(mark)), rows)
}

// Marked is Prose behind a mark and a space.
func (p Pen) Marked(markStyle terminal.Style, mark string, style terminal.Style, text string) []string {
	return p.Under(p.Paint(markStyle, mark)+" ", func(p Pen) []string { return p.Prose(style, text) })
}

func (p Pen) behind(first, later string, draw func(Pen) []string) []string {
	if p.Width-ansi.StringWidth(first) < narrowest {
		return draw(p)
	}
	p.Width -= ansi.StringWidth(first)
	rows := draw(p)
	for i := range rows {
		rows[i], first = strings.TrimRight(first+rows[i], " "), later
	}
	return rows
}

func (p Pen) wrap(text string) []string {
	// Wrap lets a row run over where it ends in a hyphen or in spaces.
	return strings.Split(ansi.Hardwrap(ansi.Wrap(text, p.Width, ""), p.Width, false), "\n")
}

func (p Pen) paintEach(style terminal.Style, rows []string) []string {
	for i, row := range rows {
		rows[i] = p.Paint(style, row)
	}
	return rows
}

func safe(text string) string {
	return strings.ReplaceAll(terminal.Neutralise(strings.TrimSuffix(text, "\n")), "\t", "    ")
}
