package editor

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// namePrefix starts the name of a session, and the key of a prompt, that an editor made.
const namePrefix = "acp-"

func (s *server) create(ctx context.Context, c *call) (object, error) {
	cwd, err := c.text("cwd")
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(cwd) {
		return nil, refusal(invalidParams, "the working folder %q must be an absolute path", cwd)
	}
	servers, err := s.mcpServers(c)
	if err != nil {
		return nil, err
	}
	request := proto.CloneOf(s.Session)
	directories, err := additionalDirectories(c)
	if err != nil {
		return nil, err
	}
	request.AdditionalDirectories = append(request.AdditionalDirectories, directories...)
	request.Questions = messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS
	request.Name, request.Cwd = namePrefix+strings.ToLower(rand.Text()[:8]), cmp.Or(request.GetCwd(), cwd)
	request.Env, request.CallerServers = s.Env, servers
	info, err := s.Create(ctx, request)
	if err != nil {
		return nil, err
	}
	opened := s.newSession(info.GetId(), info)
	opened.servers.Store(servers)
	result, err := opened.attach(ctx, c, info, created)
	if err == nil {
		result["sessionId"] = info.GetId()
	}
	return result, err
}

// reopen serves a load or a resume. Neither starts the agent: the next prompt does, with recovery if it is needed.
func (s *server) reopen(ctx context.Context, c *call, how arrival) (object, error) {
	id, err := c.text("sessionId")
	if err != nil {
		return nil, err
	}
	servers, err := s.mcpServers(c)
	if err != nil {
		return nil, err
	}
	found, err := twice(ctx, s.API.GetSession, &messages.GetSessionRequest{Session: id})
	if err != nil {
		return nil, keepSession(err)
	}
	info := found.GetSession()
	if cwd := cmp.Or(s.Session.GetCwd(), c.params.Get("cwd").Str); cwd != "" && !opensFrom(cwd, info) {
		return nil, refusal(internalError, "session %q works in %s, and not in %s; open that folder, or start a new session in this one",
			info.GetName(), info.GetCwd(), cwd)
	}

	var opened *session
	s.locked(func() { opened = s.sessions[id] })
	if opened != nil && opened.key != info.GetId() {
		opened.detach() // The name has passed to another session.
		opened = nil
	}
	if opened == nil {
		opened = s.newSession(id, info)
	}
	// A live agent has the servers of its start, which may have gone with an earlier editor.
	if old := opened.servers.Swap(servers); len(servers.GetServers()) > 0 && !proto.Equal(old, servers) {
		if err := opened.park(ctx); err != nil {
			return nil, keepSession(err)
		}
	}
	result, err := opened.attach(ctx, c, info, how)
	return result, keepSession(err)
}

// keepSession changes the code of a passing fault, such as a mistake in the configuration.
// Clients take "invalid params" from a load to mean a lost session, and quietly start another.
func keepSession(err error) error {
	if err == nil {
		return nil
	}
	described := describe(err)
	if described.Code == invalidParams {
		described.Code = internalError
	}
	return described
}

// opensFrom reports whether a session belongs to a folder: its own, or the one that its worktree was made from.
func opensFrom(folder string, info *messages.SessionInfo) bool {
	worktree := info.GetWorkspace().GetWorktree()
	return sameFolder(folder, info.GetCwd()) || worktree != nil && sameFolder(folder, worktree.GetOrigin())
}

func sameFolder(a, b string) bool {
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// close frees the agent's process. The session stays, and can be loaded again.
func (s *session) close(ctx context.Context, _ *call) (object, error) {
	s.prompts.Wait()
	s.detach()
	return object{}, s.park(ctx)
}

// delete removes a session, open here or not. One that is gone already is no error, so the call is safe to repeat.
func (s *server) delete(ctx context.Context, c *call) (object, error) {
	id, err := c.text("sessionId")
	if err != nil {
		return nil, err
	}
	var open *session
	if s.locked(func() { open = s.sessions[id] }); open != nil {
		open.prompts.Wait()
		id = open.key
	}
	if _, err := twice(ctx, s.API.DeleteSession, &messages.DeleteSessionRequest{Session: id}); err != nil && rpc.Failure(err).GetCode() != fault.NotFound {
		return nil, err
	}
	if open != nil {
		open.detach()
	}
	return object{}, nil
}

// park leaves the agent alone if it is at work for another client.
func (s *session) park(ctx context.Context) error {
	_, err := twice(ctx, s.API.Park, &messages.ParkRequest{Session: s.key})
	if code := rpc.Failure(err).GetCode(); code == fault.Busy || code == fault.NotFound {
		return nil
	}
	return err
}
