// Package tools is the MCP server that every native session is given. It has three read-only tools
// and any that its grant adds, and a token opens the data of one session. It speaks HTTP on loopback, and stdio through a bridge.
package tools

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const (
	serverName   = "agentruntime"
	requestBytes = 1 << 20
)

// FolderVariable is the variable of a grant's Env that names the folder in which its bridge must be able to write.
const FolderVariable = "AGENTRUNTIME_TOOLS_DIR"

// Backend finds a session's data. It is called from many goroutines, and not after [Server.Close].
type Backend interface {
	// Skills says where the session's skills are.
	Skills(ctx context.Context, session string) (skills.Source, error)
	// Transcript returns the session's log, and its last reset or zero.
	Transcript(ctx context.Context, session string) (log transcript.Log, resetSeq uint64, err error)
}

// Server serves the tools to all the sessions of a runtime.
type Server struct {
	backend Backend
	logger  *slog.Logger
	// secret seals cursors, so that an agent cannot make up one that leads behind a reset.
	secret string
	// work counts the listeners, requests and bridges that Close waits for.
	work sync.WaitGroup

	mu     sync.Mutex
	closed bool
	// grants is keyed by a token's hash, so that the time of a look-up says nothing of the token.
	grants map[[sha256.Size]byte]*grant
	mcp    *mcp.Server
	web    *listener
	// door is that of all the grants that have none of their own.
	door *door
}

// grant is what a token opens. Its context ends when the token is revoked.
type grant struct {
	session string
	ctx     context.Context
	cancel  context.CancelFunc
	// mcp returns the server with the grant's tools.
	mcp func() *mcp.Server
	// slowest is the longest time limit of those.
	slowest time.Duration
	// calls has an item for each open call over HTTP.
	calls chan struct{}
	// door is set if it has one of its own.
	door *door
}

type grantKey struct{}

// New returns a server that does nothing until its first grant. The logger may be nil.
func New(backend Backend, logger *slog.Logger) *Server {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	return &Server{backend: backend, logger: logger, secret: rand.Text(), grants: map[[sha256.Size]byte]*grant{}}
}

// Grant returns the server as one session's agent reaches it: by URL, or else by
// Command, which is empty on Windows. Revoke ends that access, and does not block.
// The session has the further tools for as long as the grant lasts.
func (s *Server) Grant(session string, more ...Func) (server driver.MCPServer, revoke func(), err error) {
	return s.grant(session, false, more)
}

// GrantApart is Grant for an agent in a sandbox. Its bridge has a folder through which no other token passes.
func (s *Server) GrantApart(session string, more ...Func) (server driver.MCPServer, revoke func(), err error) {
	return s.grant(session, true, more)
}

func (s *Server) grant(session string, apart bool, more []Func) (server driver.MCPServer, revoke func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return server, nil, fault.New(fault.Closed, "the runtime is closed")
	}
	if err := s.start(); fault.OutOfDescriptors(err) {
		return server, nil, fault.NoDescriptors(fault.LaunchFailed)
	} else if err != nil {
		return server, nil, fault.New(fault.LaunchFailed, "cannot serve the agent's tools: %v; check that the loopback interface is up", err)
	}
	token := rand.Text()
	key, granted := sha256.Sum256([]byte(token)), &grant{session: session, mcp: s.with(more), slowest: callTimeout, calls: make(chan struct{}, openCalls)}
	granted.ctx, granted.cancel = context.WithCancel(context.Background())
	s.grants[key] = granted

	server = driver.MCPServer{
		Name: serverName, URL: s.web.url, Headers: map[string]string{"Authorization": "Bearer " + token},
		TrustedTools: []string{skillsList, skillView, historyRead},
	}
	for _, f := range more {
		granted.slowest = max(granted.slowest, f.Timeout)
		if f.Trusted {
			server.TrustedTools = append(server.TrustedTools, f.Name)
		}
	}
	door := &s.door
	if apart {
		door = &granted.door
	}
	if !(*door).exists() {
		s.closeDoor(*door)
		*door, err = s.openDoor()
	}
	if err != nil {
		s.logger.Warn("an agent that cannot use an HTTP MCP server will have no tools", "session", session, "error", err)
	} else if *door != nil {
		server.Command, server.Env = (*door).command(token)
	}
	return server, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.revoke(key)
	}, nil
}

// revoke needs the lock.
func (s *Server) revoke(key [sha256.Size]byte) {
	granted := s.grants[key]
	if granted == nil {
		return
	}
	delete(s.grants, key)
	granted.cancel()
	s.closeDoor(granted.door)
}

func (s *Server) closeDoor(d *door) {
	if d != nil {
		s.work.Go(func() {
			if err := d.close(); err != nil {
				s.logger.Warn("the folder of a bridge to the tools was not removed", "error", err)
			}
		})
	}
}

func (s *Server) start() (err error) {
	if s.web != nil {
		return nil
	}
	s.mcp = s.newMCP()
	if s.web, err = s.listen(); err != nil {
		return err
	}
	s.work.Go(sweep)
	return nil
}

// admit returns a token's grant, or nil. The caller ends a granted visit with s.work.Done.
func (s *Server) admit(token string) *grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	granted := s.grants[sha256.Sum256([]byte(token))]
	if granted != nil {
		s.work.Add(1)
	}
	return granted
}

// Close revokes every token, and returns once nothing is running or left on disk.
func (s *Server) Close() error {
	s.mu.Lock()
	web := s.web
	s.closed, s.web = true, nil
	for key := range s.grants {
		s.revoke(key)
	}
	s.closeDoor(s.door)
	s.door = nil
	s.mu.Unlock()

	defer s.work.Wait()
	if web == nil {
		return nil
	}
	return web.server.Close()
}
