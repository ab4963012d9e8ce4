package testkit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/messages"
)

// RunScripts runs each file that matches the glob as a subtest, on a kit of its own. A script
// is about one session at a time, and has a command on each line. Messages are in protobuf's text format.
//
//	> Reset restart: true     send a request, by the name of its method; the first is CreateSession
//	& Reset                   send one in the background, until "wait"
//	! code: FAILURE_CODE_BUSY the request before this line failed so
//	< context_reset {}        expect an event
//	no handoff_recorded {}    require that no such event is stored since the mark
//	calls Start, NewSession   require exactly these calls to the agent since the mark
//	mark                      overlook the events and the calls so far
//	next Prompt: say hi; die  script the agent's next call of a method
//	hold Set mode             hold it, until "reached" and "release"
//	act change mode auto      make the agent act between turns
//	forget                    delete the agent's saved sessions; "forget 2" only their last two turns
//	use copy                  go on with the session of that name, such as a fork, from its first event
//	advance 5s                wait for a timer of that length, and advance the clock by it
//	crash                     kill the host, and open the database again
//
// The steps are pause, say TEXT, tool KIND TITLE, done TITLE, ask KIND TITLE, request TOOLCALL,
// question QUESTION, nowait STEP, takeback, ignore, change FIELD VALUE, fail CODE TEXT, die TEXT,
// id ID, pretend, defaults, send EVENT, run COMMAND, write PATH TEXT, call TOOL JSON,
// spend INPUT OUTPUT COST and limit TIME. A line that starts with # is a comment.
func RunScripts(t *testing.T, glob string, configure ...func(*agentruntime.Config)) {
	t.Helper()
	paths, err := filepath.Glob(glob)
	require.NoError(t, err)
	require.NotEmpty(t, paths, "no script matches %s", glob)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), func(t *testing.T) {
			raw, err := os.ReadFile(path)
			require.NoError(t, err)
			text, err := io.ReadAll(charset.DecodeLossy(bytes.NewReader(raw)))
			require.NoError(t, err)
			play(New(t, configure...), path, string(text))
		})
	}
}

// player is the state of a script between two lines.
type player struct {
	kit     *Kit
	session *Session
	hold    *Hold
	wait    func() error
	// failure is the error of the last request, which the next line must expect.
	failure error
}

func play(k *Kit, path, text string) {
	p, place := &player{kit: k}, ""
	defer func() {
		if k.t.Failed() {
			k.t.Logf("at %s", place)
		}
	}()
	for i, line := range strings.Split(text, "\n") {
		verb, rest := cutWord(line)
		if verb == "" || verb[0] == '#' {
			continue
		}
		if verb != "!" {
			require.NoError(k.t, p.failure)
		}
		place = fmt.Sprintf("%s:%d: %s", path, i+1, strings.TrimSpace(line))
		require.NoError(k.t, p.do(verb, rest))
	}
	require.NoError(k.t, p.failure)
	require.Nil(k.t, p.wait, `a request in the background needs a "wait"`)
}

func (p *player) do(verb, rest string) error {
	k := p.kit
	switch verb {
	case ">", "&":
		return p.send(rest, verb == "&")
	case "wait":
		if p.wait == nil {
			return errors.New(`no request is in the background; send one with "&"`)
		}
		p.failure, p.wait = p.wait(), nil
	case "!":
		return p.expectFailure(rest)
	case "calls":
		var calls []string
		for _, call := range k.Agent.Calls() {
			calls = append(calls, call.String())
		}
		require.Equal(k.t, rest, strings.Join(calls, ", "))
	case "next", "hold":
		return p.script(rest, verb == "hold")
	case "reached", "release":
		if p.hold == nil {
			return errors.New(`nothing is held; use "hold" first`)
		}
		p.hold.Reached()
		if verb == "release" {
			p.hold.Release()
		}
	case "forget":
		if rest == "" {
			k.Agent.ForgetSessions()
			return nil
		}
		turns, err := strconv.ParseUint(rest, 10, 16)
		if err != nil {
			return fmt.Errorf("forget takes a number of turns, or nothing; %q is neither", rest)
		}
		k.Agent.ForgetTurns(int(turns))
	case "use":
		return p.use(rest)
	case "advance":
		d, err := time.ParseDuration(rest)
		if err != nil {
			return err
		}
		k.Clock.WaitTimer(d)
		k.Clock.Advance(d)
	case "crash":
		k.Crash()
	case "<", "no", "mark", "act":
		return p.probe(verb, rest)
	default:
		return fmt.Errorf("there is no command %q; RunScripts lists them", verb)
	}
	return nil
}

func (p *player) probe(verb, rest string) error {
	if p.session == nil {
		return errors.New(`there is no session yet; begin with "> CreateSession"`)
	}
	switch verb {
	case "mark":
		p.session.Mark()
		p.kit.Agent.Mark()
		return nil
	case "act":
		steps, err := parseSteps(rest)
		if err == nil {
			p.kit.Agent.Act(p.session.ID(), steps...)
		}
		return err
	}
	pattern := &messages.Event{}
	if err := prototext.Unmarshal([]byte(rest), pattern); err != nil {
		return err
	}
	if verb == "no" {
		p.session.RequireNo(pattern)
	} else {
		p.session.Expect(pattern)
	}
	return nil
}

func (p *player) send(line string, background bool) error {
	request, err := parseRequest(line)
	if err != nil {
		return err
	}
	if create, ok := request.(*messages.CreateSessionRequest); ok {
		return p.create(create)
	}
	message := request.ProtoReflect()
	if field := message.Descriptor().Fields().ByName("session"); field != nil && p.session != nil && !message.Has(field) {
		message.Set(field, protoreflect.ValueOfString(p.session.ID()))
	}
	rt := p.kit.Runtime
	wait := p.kit.Go(func(ctx context.Context) error {
		_, err := rt.Do(ctx, request)
		return err
	})
	if background {
		p.wait = wait
	} else {
		p.failure = wait()
	}
	return nil
}

func (p *player) create(request *messages.CreateSessionRequest) error {
	k := p.kit
	filled := &messages.CreateSessionRequest{Cwd: k.t.TempDir()}
	if request.GetProfile() == "" {
		filled.Agent = AgentName
	}
	proto.Merge(filled, request)
	var response proto.Message
	if response, p.failure = k.Runtime.Do(k.Context(), filled); p.failure == nil {
		created, _ := response.(*messages.CreateSessionResponse)
		return p.use(created.GetSession().GetId())
	}
	return nil
}

func (p *player) use(idOrName string) error {
	session, err := p.kit.Runtime.Session(p.kit.Context(), idOrName)
	if err == nil {
		p.session = p.kit.Probe(session)
	}
	return err
}

func (p *player) expectFailure(text string) error {
	pattern := &messages.Failure{}
	if err := prototext.Unmarshal([]byte(text), pattern); err != nil {
		return err
	}
	failure, ok := errors.AsType[*messages.Failure](p.failure)
	if !ok || !matches(pattern, failure) {
		return fmt.Errorf("the request ended with %s: %w", failure.GetCode().String(), cmp.Or(p.failure, errors.New("no error")))
	}
	p.failure = nil
	return nil
}

func (p *player) script(line string, hold bool) error {
	name, text, _ := strings.Cut(line, ":")
	method, err := parseMethod(name)
	if err != nil {
		return err
	}
	steps, err := parseSteps(text)
	switch {
	case err != nil:
		return err
	case hold:
		p.hold = p.kit.Agent.Hold(method, steps...)
	default:
		p.kit.Agent.Next(method, steps...)
	}
	return nil
}
