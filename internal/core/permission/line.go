package permission

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// maxLine is the longest command line that is parsed.
const maxLine = 64 << 10

// line is a shell script.
type line struct {
	text string
	// commands are all that it holds, at any depth.
	commands []command
	// files are the words outside any command's arguments that may name a file.
	files []word
	// understood is false if the shell may see more in it than the parser did.
	understood bool
	// plain is set if it only joins commands, with no substitution and no redirection to a file.
	plain bool
}

// command is one program with its arguments.
type command struct {
	// env holds the assignments before the program, as NAME=value.
	env   []word
	words []word
	// input is its here-document, if it has one.
	input *word
}

var descriptor = lazy.Regexp(`^(\d+|-)$`)

// isControl picks out the characters on which parsers and shells differ, such as a carriage return.
func isControl(c rune) bool { return c < ' ' && c != '\n' && c != '\t' || c == 0x7f }

func parse(text string) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
}

func parseLine(text string) *line {
	l := &line{text: text}
	if len(text) > maxLine {
		return l
	}
	file, err := parse(text)
	if err != nil {
		return l
	}
	l.understood = !strings.ContainsFunc(text, isControl)
	l.plain = l.understood
	syntax.Walk(file, l.visit)
	l.plain = l.plain && len(l.commands) > 0
	return l
}

func (l *line) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		l.plain = l.plain && !node.Background && !node.Coprocess
		if call, ok := node.Cmd.(*syntax.CallExpr); ok {
			c := readCommand(call, false)
			for _, redirect := range node.Redirs {
				if redirect.Hdoc != nil {
					c.input = new(readDocument(redirect.Hdoc))
				} else if redirect.Op == syntax.WordHdoc {
					c.input = new(readWord(redirect.Word, false))
				}
			}
			l.commands = append(l.commands, c)
			l.plain = l.plain && len(c.words) > 0 && c.words[0].literal() && !anyOpen(c.words) && !anyOpen(c.env)
		}
	case *syntax.Redirect:
		l.redirect(node)
	case *syntax.Assign:
		// Whoever uses the value has an open word for it, so only a value that is known matters.
		if value := readWord(node.Value, false); !value.open {
			l.files = append(l.files, value)
		}
		l.plain = l.plain && node.Index == nil && !node.Append
	case *syntax.WordIter:
		for _, item := range node.Items {
			l.files = append(l.files, readWord(item, false))
		}
	case nil, *syntax.File, *syntax.CallExpr, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block,
		*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
	default:
		l.plain = false
	}
	return true
}

func (l *line) redirect(node *syntax.Redirect) {
	target := readWord(node.Word, false)
	switch {
	case node.Op == syntax.Hdoc, node.Op == syntax.DashHdoc, node.Op == syntax.WordHdoc:
		l.plain = false
		return
	case node.N != nil && !descriptor().MatchString(node.N.Value): // It sets a variable.
	case target.text == "/dev/null", (node.Op == syntax.DplIn || node.Op == syntax.DplOut) && descriptor().MatchString(target.text):
		return
	}
	l.files, l.plain = append(l.files, target), false
}

func readCommand(call *syntax.CallExpr, inPattern bool) command {
	var c command
	for _, assign := range call.Assigns {
		value := readWord(assign.Value, inPattern)
		if assign.Name != nil {
			value.text = assign.Name.Value + "=" + value.text
		}
		c.env = append(c.env, value)
	}
	for _, arg := range call.Args {
		c.words = append(c.words, readWord(arg, inPattern))
	}
	return c
}

func readDocument(node *syntax.Word) word {
	var text strings.Builder
	open := readParts(&text, node.Parts, true)
	return word{text.String(), open}
}

func anyOpen(words []word) bool {
	return slices.ContainsFunc(words, func(w word) bool { return w.open })
}
