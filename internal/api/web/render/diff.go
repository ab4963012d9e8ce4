package render

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// file is the changes to one file.
type file struct {
	Path string `json:"path"`
	// Note is what the lines do not show, such as that the file is new.
	Note  string `json:"note,omitempty"`
	Lines []line `json:"lines,omitempty"`
}

type line struct {
	// Mark is "+", "-" or " ", or "@" for the heading of a part.
	Mark string `json:"mark"`
	Text string `json:"text,omitempty"`
	// Number is in the new file, or of a removed line in the old one. A tool call's lines
	// have none, since its texts may be any part of the file.
	Number int64 `json:"number,omitempty"`
}

func edit(diff *messages.Diff) file {
	f := file{Path: diff.GetPath()}
	for text := range strings.Lines(work.ChangedLines(diff)) {
		mark, rest := text[:1], strings.TrimSuffix(text[1:], "\n")
		if mark == "@" {
			rest = strings.TrimPrefix(rest, "@ ")
		}
		f.Lines = append(f.Lines, line{Mark: mark, Text: rest})
	}
	return f
}

func patch(data []byte) ([]file, error) {
	parsed, _, err := gitdiff.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the patch cannot be read: %w", err)
	}
	files := make([]file, len(parsed))
	for i, from := range parsed {
		files[i] = file{Path: cmp.Or(from.NewName, from.OldName), Note: note(from)}
		for _, part := range from.TextFragments {
			files[i].Lines = append(files[i].Lines, partLines(part)...)
		}
	}
	return files, nil
}

func partLines(part *gitdiff.TextFragment) (lines []line) {
	before, after := part.OldPosition, part.NewPosition
	if after > 1 {
		lines = append(lines, line{Mark: "@", Text: cmp.Or(part.Comment, "…")})
	}
	for _, from := range part.Lines {
		to := line{Mark: from.Op.String(), Text: strings.TrimSuffix(from.Line, "\n"), Number: before}
		if from.Old() {
			before++
		}
		if from.New() {
			to.Number = after
			after++
		}
		lines = append(lines, to)
	}
	return lines
}

func note(f *gitdiff.File) string {
	var notes []string
	switch {
	case f.IsNew:
		notes = append(notes, "new")
	case f.IsDelete:
		notes = append(notes, "deleted")
	case f.IsRename:
		notes = append(notes, "was "+f.OldName)
	case f.NewMode != 0 && f.NewMode != f.OldMode:
		notes = append(notes, fmt.Sprintf("mode %o", uint32(f.NewMode)))
	}
	if f.IsBinary {
		notes = append(notes, "binary")
	}
	return strings.Join(notes, ", ")
}
