package agentruntime

import (
	"context"
	"path/filepath"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Fork makes a new session with this one's settings, and its transcript up to the end of a
// run. Run zero means all that have ended. The fork starts no agent until its first prompt.
func (s *Session) Fork(ctx context.Context, name string, run uint64) (*Session, error) {
	return s.ForkWith(ctx, ForkOptions{Name: name, Run: run})
}

// ForkOptions describes a fork. The zero value takes all the runs that have ended.
type ForkOptions struct {
	// Name is by default the fork's id.
	Name string
	// Run is the last run to take over.
	Run uint64
	// Cwd is another working folder, which drops the additional directories. For a
	// session with a worktree, it must be in a repository that has the same base commit.
	Cwd string
	// Labels win over the source's.
	Labels map[string]string

	_ [0]func() // Not comparable, so that it may gain any field.
}

// ForkWith is [Session.Fork] with more choices.
func (s *Session) ForkWith(ctx context.Context, options ForkOptions) (*Session, error) {
	if options.Cwd != "" {
		var err error
		if options.Cwd, err = filepath.Abs(options.Cwd); err != nil {
			return nil, fault.New(fault.Invalid, "the working folder cannot be found: %v", err)
		}
	}
	response, err := ask[*messages.ForkResponse](ctx, s.rt, &messages.ForkRequest{
		Session: s.id, Name: options.Name, Run: options.Run, Cwd: options.Cwd, Labels: options.Labels,
	})
	return s.rt.handle(response.GetSession(), err)
}
