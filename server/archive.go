package server

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// pieceBytes is the most of a file that one message carries.
const pieceBytes = 256 << 10

func (s *service) Export(ctx context.Context, r *messages.ExportRequest, stream *connect.ServerStream[messages.ExportResponse]) error {
	session, err := s.rt.Session(ctx, r.GetSession())
	if err != nil {
		return rpc.Error(err)
	}
	return sendFile(ctx, session.Export, func(data []byte) error { return stream.Send(&messages.ExportResponse{Data: data}) })
}

func (s *service) Backup(ctx context.Context, _ *messages.BackupRequest, stream *connect.ServerStream[messages.BackupResponse]) error {
	return sendFile(ctx, s.rt.Backup, func(data []byte) error { return stream.Send(&messages.BackupResponse{Data: data}) })
}

func sendFile(ctx context.Context, write func(context.Context, io.Writer) error, send pieceWriter) error {
	file := bufio.NewWriterSize(send, pieceBytes)
	if err := write(ctx, file); err != nil {
		return rpc.Error(err)
	}
	return file.Flush()
}

// pieceWriter sends what it is given as messages.
type pieceWriter func([]byte) error

func (send pieceWriter) Write(p []byte) (n int, _ error) {
	for piece := range slices.Chunk(p, pieceBytes) {
		if err := send(piece); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func (s *service) Import(ctx context.Context, stream *connect.ClientStream[messages.ImportRequest]) (*messages.ImportResponse, error) {
	if !stream.Receive() {
		return nil, cmp.Or[error](stream.Err(), rpc.Error(fault.New(fault.Invalid, "the call has no message; send the export in pieces, as data")))
	}
	first := stream.Msg()
	file := &pieceReader{stream: stream, rest: first.GetData()}
	// Over HTTP/1.1, a client that is still sending gets a broken pipe in place of an early refusal.
	defer func() { _, _ = io.CopyN(io.Discard, file, archive.MaxBytes) }()
	if cwd := first.GetCwd(); cwd != "" && !filepath.IsAbs(cwd) {
		return nil, rpc.Error(fault.New(fault.Invalid, "the working folder %q must be an absolute path", cwd))
	}
	var uses agentruntime.Uses
	session, err := s.rt.Import(agentruntime.WithKey(ctx, first.GetKey()), file, agentruntime.ImportOptions{
		Name: first.GetName(), Cwd: first.GetCwd(), Labels: first.GetLabels(),
		CheckUses: func(_ context.Context, found agentruntime.Uses) error { uses = found; return nil },
		// The file chose the agent and the other labels, which the hook has not seen yet.
		Check: func(ctx context.Context, session *messages.SessionInfo) error {
			if len(session.GetAdditionalDirectories()) > 0 && !s.options.Local {
				return fault.New(fault.Forbidden, "only the server's own user may import additional directories; give the import a working folder, which drops them")
			}
			if err := s.beyondHook(session); err != nil {
				return err
			}
			call := &Call{Request: first, Session: session, uses: func(context.Context) (agentruntime.Uses, error) { return uses, nil }}
			if err := s.authorize(ctx, call); err != nil {
				return rpc.Failure(err)
			}
			return nil
		},
	})
	if err != nil {
		return nil, rpc.Error(err)
	}
	info, err := session.Info(ctx)
	if err != nil {
		failure := fault.From(err, fault.Internal)
		return nil, rpc.Error(fault.Reword(failure, "the session %q is stored, but did not answer: %s", session.Name(), failure.GetMessage()))
	}
	return &messages.ImportResponse{Session: info}, nil
}

// pieceReader reads the file in a stream of messages.
type pieceReader struct {
	stream *connect.ClientStream[messages.ImportRequest]
	rest   []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if !r.stream.Receive() {
			return 0, cmp.Or(r.stream.Err(), io.EOF)
		}
		r.rest = r.stream.Msg().GetData()
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
