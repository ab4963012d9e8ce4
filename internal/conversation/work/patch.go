package work

import (
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// beginPatch starts a patch in the form that OpenAI's models write, which names its own files.
const beginPatch = "*** Begin Patch"

var fileHeaders = []string{"*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "}

// readPatch returns a diff for each hunk of such a patch, or of a unified diff of the file at path.
// A file that is named without a hunk gets an empty diff, so that its path is shown.
func readPatch(patch, path string) (diffs []*messages.Diff) {
	var before, after strings.Builder
	inHunk, named := false, false
	flush := func() {
		if named || before.Len()+after.Len() > 0 {
			diffs = append(diffs, &messages.Diff{Path: path, OldText: before.String(), NewText: after.String()})
		}
		before.Reset()
		after.Reset()
		named = false
	}
	for line := range strings.Lines(patch) {
		if file := fileIn(line); file != "" {
			flush()
			path, inHunk, named = file, true, true
			continue
		}
		switch {
		case strings.HasPrefix(line, "@@"):
			if inHunk = true; before.Len()+after.Len() > 0 {
				flush()
			}
		case !inHunk:
		case line[0] == '-':
			before.WriteString(line[1:])
		case line[0] == '+':
			after.WriteString(line[1:])
		case line[0] == ' ':
			before.WriteString(line[1:])
			after.WriteString(line[1:])
		}
	}
	flush()
	return diffs
}

// fileIn returns the file that a header names. The tools that apply a patch allow space round one.
func fileIn(line string) string {
	for _, header := range fileHeaders {
		if file, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok {
			return file
		}
	}
	return ""
}
