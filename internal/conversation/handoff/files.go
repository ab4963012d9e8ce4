package handoff

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	mostFiles = 200
	pathBytes = 500
)

// file is one that was changed. Checkpoints find what a command changed too, and
// tool calls name what checkpoints leave out: ignored files, and those in other folders.
type file struct {
	path string
	// kind is empty unless a checkpoint found the change. Then the path is relative.
	kind string
}

// changesIn returns the files that an event says a run changed.
func changesIn(event *messages.Event) []*messages.FileChange {
	if taken := event.GetCheckpointTaken(); taken.GetAfterRun() != 0 {
		return taken.GetFiles().GetChanges()
	}
	return event.GetRunEnded().GetFiles().GetChanges()
}

func (s *workingState) addChanges(changes []*messages.FileChange) {
	for _, change := range changes {
		s.addFile(file{change.GetPath(), change.GetKind()})
	}
}

func (s *workingState) addFile(next file) {
	if len(s.files) == mostFiles {
		return
	}
	next.path = work.Line(next.path, pathBytes)
	same := func(known file) bool {
		return known.path == next.path || known.kind != "" && next.kind == "" && strings.HasSuffix(next.path, "/"+known.path)
	}
	if !slices.ContainsFunc(s.files, same) {
		s.files = append(s.files, next)
	}
}

func (s *workingState) filesText(int) string {
	lines := make([]string, len(s.files))
	for i, next := range s.files {
		if lines[i] = next.path; next.kind == "deleted" {
			lines[i] += " (deleted)"
		}
	}
	return strings.Join(lines, "\n")
}
