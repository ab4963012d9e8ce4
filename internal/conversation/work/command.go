package work

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Permission rules judge a command as it is given here, so it must never show less than what
// runs. A program that is merely called "bash", in a folder that an agent can write, is no shell.
var (
	shells       = []string{"sh", "bash", "zsh", "dash"}
	shellFolders = []string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}
	shellFlags   = []string{"-c", "-lc"}
)

// parsedBytes bounds a line that is parsed. The parser recurses for each level of nesting, and a full stack cannot be recovered from.
const parsedBytes = 64 << 10

// readCommand returns the script in a call's input, or "".
func readCommand(input object) string {
	command := input.get("command", "cmd")
	switch args := input.get("args"); {
	case command.IsArray():
		return script(command.Array())
	case command.Str != "" && args.IsArray():
		return joined(" ", valid(command.Str), quoted(args.Array()))
	case command.Str != "":
		return unwrapped(valid(command.Str))
	}
	var lines []string
	for _, entry := range input.get("commands").Array() {
		if entry.IsObject() {
			entry := members(entry)
			lines = append(lines, readCommand(object{{"command", entry.get("command", "cmd")}, {"args", entry.get("args")}}))
		} else {
			lines = append(lines, valid(entry.String()))
		}
	}
	for i, line := range lines {
		if len(lines) > 1 && !standsAlone(line) {
			// Each is run by itself, so an open quote must not swallow the next.
			lines[i] = "sh -c " + quoted([]gjson.Result{{Type: gjson.String, Str: line}})
		}
	}
	return joined("\n", lines...)
}

func standsAlone(line string) bool {
	if len(line) > parsedBytes || strings.HasSuffix(line, `\`) {
		return false
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	return err == nil
}

func script(argv []gjson.Result) string {
	if len(argv) == 3 && wraps(argv[0].Str, argv[1].Str) && argv[2].Str != "" {
		return valid(argv[2].Str)
	}
	return quoted(argv)
}

func wraps(program, flag string) bool {
	folder, name := path.Split(program)
	return slices.Contains(shells, name) && slices.Contains(shellFolders, folder) && slices.Contains(shellFlags, flag)
}

// quoted returns a line that a shell parses into the same words.
func quoted(argv []gjson.Result) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		// A NUL is all that bash cannot quote, and no program can be given one.
		words[i], _ = syntax.Quote(strings.ReplaceAll(valid(arg.String()), "\x00", "\uFFFD"), syntax.LangBash)
	}
	return strings.Join(words, " ")
}

// unwrapped returns the script of a line that does nothing but hand it to a shell, and else the line.
// Agents wrap with "-lc". A line with "-c" is what the model itself wrote, and stays.
func unwrapped(line string) string {
	program, rest, _ := strings.Cut(line, " ")
	flag, rest, _ := strings.Cut(rest, " ")
	if flag != "-lc" || !wraps(program, flag) || len(rest) > parsedBytes {
		return line
	}
	var only *syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(rest)) {
		if err != nil || only != nil || !literal(word.Parts) || int(word.End().Offset()) != len(rest) || word.Pos().Offset() != 0 {
			return line
		}
		only = word
	}
	if only == nil {
		return line
	}
	if fields, err := expand.Fields(&expand.Config{}, only); err == nil && len(fields) == 1 && fields[0] != "" {
		return fields[0]
	}
	return line
}

// literal reports whether the outer shell would expand nothing in a word.
func literal(parts []syntax.WordPart) bool {
	return !slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return strings.ContainsAny(part.Value, "*?[{~")
		case *syntax.SglQuoted:
			return part.Dollar
		case *syntax.DblQuoted:
			return part.Dollar || slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
				_, plain := inner.(*syntax.Lit)
				return !plain
			})
		}
		return true
	})
}
