package agentruntime

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// Export writes the session's log as it is now, as lines of JSON with a version and a checksum.
// It holds the conversation and a worktree's changes, and no command, environment or token of the runtime's.
func (s *Session) Export(ctx context.Context, w io.Writer) error {
	// The events are written as they are stored, or an import would store their typed fields too.
	stored := s.rt.Watch(ctx, &messages.WatchRequest{Session: s.id, AsStored: true})
	return failed(ctx, archive.Write(w, flatten(stored)))
}

// ImportOptions changes what an export says of its session. The zero value keeps everything.
type ImportOptions struct {
	// Name replaces the exported name, which another session may have.
	Name string
	// Cwd replaces the exported working folder, which may not exist here. The additional directories go with it.
	Cwd string
	// Labels win over the exported ones. A host whose hooks trust a label must set it here,
	// since whoever wrote the file chose the others.
	Labels map[string]string
	// CheckUses, if it is set, sees what the file would let the session use, and may refuse it. It comes before Check.
	CheckUses func(context.Context, Uses) error
	// Check, if it is set, sees the session before it is stored, and may refuse it.
	Check func(context.Context, *messages.SessionInfo) error
}

// Import makes a new session, with a new id, from what [Session.Export] wrote. A file that is
// damaged, cut short, of a newer format or over 1 GiB is refused, and leaves nothing.
// A large one is kept on disk while it is checked: in Dir, or else WorkspaceDir, or else the system's temporary folder.
//
// It starts no agent, and ends the runs that were open or queued. The native session stays the
// source's, so the next prompt carries the conversation to a new one by a handoff.
// A session that had a worktree gets a new one, so the folder's repository must have the base commit.
// Once the file is read and checked, cancelling the context only stops the waiting.
func (rt *Runtime) Import(ctx context.Context, r io.Reader, options ImportOptions) (*Session, error) {
	if options.Cwd != "" {
		var err error
		if options.Cwd, err = filepath.Abs(options.Cwd); err != nil {
			return nil, fault.New(fault.Invalid, "the working folder cannot be found: %v", err)
		}
	}
	log, err := archive.Load(r, rt.core.Folder())
	if err != nil {
		return nil, failed(ctx, err)
	}
	ctx, key := takeKey(ctx)
	in, made, err := rt.checkImport(ctx, log, key, options)
	if in == nil {
		log.Close()
		return rt.handle(made, err)
	}
	stored := make(chan error, 1)
	go func() {
		err := rt.adopt(context.WithoutCancel(ctx), in)
		log.Close()
		stored <- err
	}()
	select {
	case err := <-stored:
		return rt.handle(in.Info, err)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// checkImport returns the session to store, or the one that an earlier try with the key has made.
func (rt *Runtime) checkImport(ctx context.Context, log *archive.Log, key string, options ImportOptions) (_ *archive.Import, made *messages.SessionInfo, err error) {
	var named wiring.Names
	adoption := archive.Adoption{
		ID: uuid.NewString(), Name: options.Name, Cwd: options.Cwd, Labels: options.Labels,
		Now: rt.core.Clock.Now(), Limits: rt.core.Limits, Validate: rt.core.Validate, Relocate: rt.core.Relocate, Note: named.Note,
	}
	if key != "" {
		adoption.Command = adoption.CommandOf(key, log)
		if adoption.ID, made, err = rt.core.Reserve(ctx, adoption.Command); err != nil {
			return nil, nil, err
		} else if made != nil {
			return nil, made, options.check(ctx, made)
		}
	}
	in, err := adoption.Import(ctx, log)
	if err != nil {
		return nil, nil, err
	}
	if options.CheckUses != nil {
		uses, err := rt.usesOf(ctx, named)
		if err == nil {
			err = options.CheckUses(ctx, uses)
		}
		if err != nil {
			return nil, nil, fault.From(err, fault.Forbidden)
		}
	}
	if err := cmp.Or(options.check(ctx, in.Info), ctx.Err()); err != nil {
		return nil, nil, err
	}
	return in, nil, nil
}

func (o ImportOptions) check(ctx context.Context, info *messages.SessionInfo) error {
	if o.Check == nil {
		return nil
	}
	if err := o.Check(ctx, proto.CloneOf(info)); err != nil {
		return fault.From(err, fault.Forbidden)
	}
	return nil
}

func (rt *Runtime) adopt(ctx context.Context, in *archive.Import) error {
	id, name := in.Info.GetId(), in.Info.GetName()
	taken := fault.New(fault.Conflict, "there is a session %q already; import this one under another name, or delete that one", name)
	// The store would let a name be another session's id, and that session would then hide this one.
	switch found, err := rt.core.Find(ctx, name); {
	case found.GetId() == id:
		// Another try with the same key was quicker.
		return nil
	case err == nil:
		return taken
	case !errors.Is(err, fault.NotFound):
		return err
	}
	err := rt.core.Import(ctx, in)
	if err == nil {
		return nil
	}
	// The commit may have succeeded although its answer was lost.
	if _, lookup := rt.core.Find(ctx, id); lookup == nil {
		return nil
	}
	if errors.Is(err, fault.Conflict) {
		return taken
	}
	return failed(ctx, err)
}

// Backup writes a copy of the embedded database as it is at one moment, while sessions go on.
// To restore it, put it in an empty folder as store.db, and open a runtime there.
// It fails with [ErrInvalid] on a store that has no such method.
func (rt *Runtime) Backup(ctx context.Context, w io.Writer) error {
	embedded, ok := rt.core.Store.(interface {
		Backup(context.Context, io.Writer) error
	})
	if !ok {
		return fault.New(fault.Invalid,
			"only the embedded store can be copied this way; use the database's own tool, such as pg_dump, or export each session")
	}
	if err := embedded.Backup(ctx, w); err != nil {
		return failed(ctx, fault.From(err, fault.Store))
	}
	return nil
}

// failed turns an error of the caller's reader or writer into an [Error].
func failed(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fault.From(err, fault.Invalid)
}
