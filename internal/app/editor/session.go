package editor

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/agentruntime/agentruntime/messages"
)

// session is a session that the editor has open. All that it shows comes from the session's log,
// through one stream, so the editor sees what other clients do as well, and in its true order.
type session struct {
	*server
	// id is what the editor calls it, which may be its name. The key is its id in the runtime.
	id, key string
	// servers go with every request that can start an agent, as a new server process has forgotten them.
	servers atomic.Pointer[messages.CallerServers]
	prompts sync.WaitGroup

	// pause ends the follower, and returns once it has. Only the session's current call may use it.
	pause func()
	// wake tells a follower that has no stream to try again now.
	wake chan struct{}
	// These two belong to the follower while there is one.
	translator *translator
	asked      map[uint64]func()

	// The server's lock guards these three. Turns are the editor's own prompts, by key. Adopted are the
	// runs that an editor had started before the session was opened here: one that was killed, usually.
	turns   map[string]*turn
	adopted map[uint64]bool
	// endedOwn says that the last run to end was one of those, and so the work that follows it is the editor's too.
	endedOwn bool

	// showing is held while a value is read from the runtime and sent to the editor, so that an older value never follows a newer.
	showing       sync.Mutex
	settings      *messages.Catalog
	agent         string
	agentCommands map[string]*messages.AgentCommands
	commands      []command
}

func (s *server) newSession(id string, info *messages.SessionInfo) *session {
	return &session{
		server: s, id: id, key: info.GetId(), pause: func() {}, wake: make(chan struct{}, 1),
		asked: map[uint64]func(){}, turns: map[string]*turn{}, adopted: map[uint64]bool{}, agentCommands: map[string]*messages.AgentCommands{},
	}
}

// attach reads the log so far, showing it if it is to be replayed, and then follows it. It returns the settings.
func (s *session) attach(ctx context.Context, c *call, info *messages.SessionInfo, how arrival) (object, error) {
	s.pause()
	earlier := s.translator
	if earlier == nil || how == loaded {
		s.translator = newTranslator(s.can())
		if err := s.catchUp(ctx, how, info.GetRewinds()); err != nil {
			// A session that was open stays so, as a prompt may be waiting on it.
			if s.translator = earlier; earlier != nil {
				s.startFollowing(c.answered)
			}
			return nil, err
		}
	}
	if text := otherDirectories(c, info); text != "" {
		s.translator.tell(text)
	}
	if worktree := info.GetWorkspace().GetWorktree(); worktree != nil {
		s.translator.tell("the agent works in " + info.GetCwd() + ", on the branch " + worktree.GetBranch())
	}
	s.locked(func() { s.sessions[s.id] = s })
	s.showing.Lock()
	defer s.showing.Unlock()
	s.settings, s.agent, s.commands = s.offered(info), info.GetAgent(), nil
	s.translator.staleSettings, s.translator.staleCommands = true, true
	s.startFollowing(c.answered)
	return describeSettings(s.settings, s.can()), nil
}

func (s *session) detach() {
	s.pause()
	clear(s.translator.requests)
	s.settleRequests()
	s.locked(func() { delete(s.sessions, s.id) })
}

// startFollowing waits for the response first, as editors drop the updates of a session that they do not know.
func (s *session) startFollowing(answered <-chan struct{}) {
	ctx, cancel := context.WithCancel(s.life)
	done := make(chan struct{})
	s.pause = func() {
		cancel()
		<-done
	}
	s.background.Go(func() {
		defer close(done)
		<-answered
		s.follow(ctx)
	})
}

// tell sends a notice.
func (s *session) tell(text string) { s.show(notice(s.can(), "info", text)) }

// show sends updates.
func (s *session) show(updates ...object) {
	frames := make([]object, len(updates))
	for i, update := range updates {
		frames[i] = object{"method": "session/update", "params": object{"sessionId": s.id, "update": update}}
	}
	s.peer.send(frames...)
}
