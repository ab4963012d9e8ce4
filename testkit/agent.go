package testkit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// Agent is a scripted [driver.Provider]. Left alone, it has the habits of real agents:
//
//   - It offers the models small, large and tiny; the modes ask, plan and auto; and the
//     options verbose (off, on) and effort (low, high), in that order. Each first value is the default.
//   - It is at its defaults on every new session and every load, and setting the model resets the options.
//   - Its native sessions, native-1 and so on, outlive its process once they have had a prompt,
//     and a load replays them.
//   - Its reply is the settings in force, then each #tag that the native session has been
//     shown: "model=small mode=ask effort=low verbose=off #apple #pear".
type Agent struct {
	program
	t testing.TB

	mu        sync.Mutex
	catalog   *messages.Catalog
	perModel  map[string][]*messages.Option
	noIDs     bool
	made      int
	toolCalls int
	saved     map[string]*memory
	scripts   []script
	standing  []script
	calls     []Call
	live      []*conn
}

type script struct {
	method Method
	steps  []Step
	hold   *Hold
}

// NewAgent returns an agent to use as the Provider of an [agentruntime.Agent].
func NewAgent(t testing.TB) *Agent {
	a := &Agent{t: t, catalog: defaultCatalog(), perModel: map[string][]*messages.Option{}, saved: map[string]*memory{}}
	a.program = wiring.NewProgram([]string{AgentName}, func(command, env []string) driver.Provider { return launched{a, command, env} })
	return a
}

// Next scripts one call: the next of that method for which nothing was scripted earlier.
// The steps run in order, and unless one fails the call then does what it always does.
// A scripted turn says only what its steps say. With no steps, the call is an ordinary one.
func (a *Agent) Next(method Method, steps ...Step) {
	a.change(func() { a.scripts = append(a.scripts, script{method: method, steps: steps}) })
}

// Always scripts every call of a method that [Agent.Next] and [Agent.Hold] do not. The newest that fits is used.
func (a *Agent) Always(method Method, steps ...Step) {
	a.change(func() { a.standing = slices.Insert(a.standing, 0, script{method: method, steps: steps}) })
}

// Hold is [Agent.Next] for a call that is held at its [Pause], or else before its first step.
func (a *Agent) Hold(method Method, steps ...Step) *Hold {
	hold := newHold(a.t, "a call of "+string(method))
	a.change(func() { a.scripts = append(a.scripts, script{method, steps, hold}) })
	return hold
}

// Act runs steps now, outside any call, on the newest native session of a session's live agent.
func (a *Agent) Act(session string, steps ...Step) {
	a.t.Helper()
	var act *exchange
	a.change(func() {
		for _, c := range a.live {
			if c.spec.Session == session && c.newest != nil {
				act = &exchange{ctx: a.t.Context(), conn: c, native: c.newest, id: c.newest.id}
			}
		}
	})
	if act == nil {
		a.t.Fatalf("session %s has no live agent with a native session", session)
		return
	}
	// A step's error ends the steps, and there is no call to return it from.
	_ = act.run(script{steps: steps})
}

// Offer changes the catalog of the native sessions that are opened from now on.
// The values in force there are the defaults.
func (a *Agent) Offer(edit func(*messages.Catalog)) {
	a.change(func() {
		a.catalog = proto.CloneOf(a.catalog)
		edit(a.catalog)
	})
}

// OfferWith gives one model these options, in place of the catalog's.
func (a *Agent) OfferWith(model string, options ...*messages.Option) {
	a.change(func() { a.perModel[model] = options })
}

// HideIDs makes it an agent that has no native ids, and so cannot load.
func (a *Agent) HideIDs() { a.change(func() { a.noIDs = true }) }

// ForgetSessions deletes the saved native sessions. Those that are open stay so.
func (a *Agent) ForgetSessions() { a.change(func() { clear(a.saved) }) }

// ForgetTurns makes each saved native session lose its last n turns, or all that it has.
func (a *Agent) ForgetTurns(n int) {
	a.change(func() {
		for _, m := range a.saved {
			m.turns = m.turns[:max(0, len(m.turns)-n)]
		}
	})
}

// Calls returns the calls of these methods, or of all, that began since [Agent.Mark].
func (a *Agent) Calls(methods ...Method) []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.calls), func(call Call) bool {
		return len(methods) > 0 && !slices.ContainsFunc(methods, func(m Method) bool { return m.selects(call) })
	})
}

// Mark forgets the calls so far.
func (a *Agent) Mark() { a.change(func() { a.calls = nil }) }

// Live returns how many of the agent's processes have started and not ended.
func (a *Agent) Live() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.live)
}

// Start implements [driver.Provider].
func (a *Agent) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	return launched{agent: a}.Start(ctx, spec, host)
}

// program makes the runtime call the Launch hook for an agent. Each [Call] shows what that has left.
type program = wiring.Program

// launched is an agent with the command and the environment that its process would have.
type launched struct {
	agent        *Agent
	command, env []string
}

func (l launched) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	c := &conn{launched: l, spec: spec, host: host, open: map[string]*native{}, gone: make(chan struct{})}
	if _, err := c.begin(ctx, Call{Method: Start}); err != nil {
		return nil, err
	}
	l.agent.change(func() { l.agent.live = append(l.agent.live, c) })
	return c, nil
}

func (a *Agent) change(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

// record notes a call, and takes its script. The caller holds the lock.
func (a *Agent) record(call Call) (taken script) {
	a.calls = append(a.calls, call)
	fits := func(s script) bool { return s.method.selects(call) }
	if at := slices.IndexFunc(a.scripts, fits); at >= 0 {
		taken = a.scripts[at]
		a.scripts = slices.Delete(a.scripts, at, at+1)
	} else if at := slices.IndexFunc(a.standing, fits); at >= 0 {
		taken = a.standing[at]
	}
	return taken
}

// nextID makes a native id. The caller holds the lock.
func (a *Agent) nextID() string {
	if a.noIDs {
		return ""
	}
	a.made++
	return fmt.Sprintf("native-%d", a.made)
}
