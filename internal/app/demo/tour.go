package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
)

// Tour takes one session through a reset, a recovery and a skills reload, and another through a rewind, and checks each.
type Tour struct {
	// Dir is a scratch folder, for the database and the session's working folder.
	Dir string
	// Sessions is where the scripted agent was told to keep its conversations.
	Sessions string
	// Config knows the agent.
	Config agentruntime.Config
	Agent  string
	// Model may be empty.
	Model string
	// Say shows one line.
	Say func(line string)
}

// visit is a tour under way.
type visit struct {
	Tour
	runtime *agentruntime.Runtime
	session *agentruntime.Session
	project string
	// chosen is what must stay in force.
	chosen *messages.Settings
	// seen is the last event that a step has looked at.
	seen uint64
}

// Run returns an error if any check fails. Either way, no process is left.
func (t Tour) Run(ctx context.Context) (err error) {
	v := &visit{Tour: t, project: filepath.Join(t.Dir, "project")}
	if err := os.Mkdir(v.project, 0o700); err != nil {
		return err
	}
	t.Config.Dir = t.Dir
	rt, err := agentruntime.Open(ctx, t.Config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(context.WithoutCancel(ctx))) }()

	v.runtime = rt
	if err := v.begin(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{v.reset, v.recovery, v.reload, v.rewind} {
		t.Say("")
		if err := step(ctx); err != nil {
			return err
		}
	}
	t.Say("")
	t.Say("Every check passed. Start a session of your own with: runtime new NAME --agent " + t.Agent)
	return nil
}

func (v *visit) scripted() bool { return v.Agent == Name }

func (v *visit) begin(ctx context.Context) (err error) {
	options := agentruntime.SessionOptions{Agent: v.Agent, Model: v.Model, Cwd: v.project, Permissions: agentruntime.PolicyDeny}
	if v.scripted() {
		v.Say("The agent here is scripted: a real process that speaks ACP, with no model behind it.")
		v.Say("Like real agents, it starts and loads every conversation at its defaults: " + describe("small", "ask", "low"))
		options.Model, options.Mode, options.Options = cmp.Or(v.Model, "large"), "plan", map[string]string{"effort": "high"}
	}
	if v.session, err = v.runtime.NewSession(ctx, options); err != nil {
		return err
	}
	info, err := v.session.Info(ctx)
	if err != nil {
		return err
	}
	// A real agent gets a cautious mode that is not its default, so that there is something to lose.
	mode := info.GetCatalog().GetMode()
	for _, cautious := range []string{"plan", "read-only"} {
		if !v.scripted() && slices.Contains(mode.GetValues(), cautious) && mode.GetCurrent() != cautious {
			if err := v.session.Set(ctx, agentruntime.Change{Mode: cautious}); err != nil {
				return err
			}
			info.Config.Mode = cautious
			break
		}
	}
	v.chosen = info.GetConfig()
	v.Say(fmt.Sprintf("A new session on %s, with %s", v.Agent, summary(v.chosen)))
	return nil
}

// tell sends a message, shows the exchange, and returns the reply.
func (v *visit) tell(ctx context.Context, text string) (string, error) {
	v.Say("   you:   " + text)
	run, err := v.session.Prompt(ctx, agentruntime.Text(text))
	if err != nil {
		return "", err
	}
	result, err := run.Wait(ctx)
	if err != nil {
		return "", err
	}
	v.Say("   agent: " + strings.TrimSpace(result.Reply))
	return result.Reply, nil
}

// newEvents returns the events since it was last called.
func (v *visit) newEvents(ctx context.Context) (events []*messages.Event, err error) {
	for event, err := range v.session.Events(ctx, v.seen) {
		if err != nil {
			return nil, err
		}
		events, v.seen = append(events, event), event.GetSeq()
	}
	return events, nil
}

func (v *visit) check(holds bool, claim string) error {
	if !holds {
		return errors.New("this does not hold: " + claim)
	}
	v.Say("   ok:    " + claim)
	return nil
}

// checkSettings goes by what the live agent reports, and by the scripted one's own words.
func (v *visit) checkSettings(ctx context.Context, reply string) error {
	info, err := v.session.Info(ctx)
	if err != nil {
		return err
	}
	catalog := info.GetCatalog()
	live := &messages.Settings{Model: catalog.GetModel().GetCurrent(), Mode: catalog.GetMode().GetCurrent(), Options: map[string]string{}}
	for _, option := range catalog.GetOptions() {
		if _, chosen := v.chosen.GetOptions()[option.GetId()]; chosen {
			live.Options[option.GetId()] = option.GetCurrent()
		}
	}
	want := summary(v.chosen)
	return v.check(summary(live) == want && (!v.scripted() || strings.Contains(reply, want)), "the agent still runs with "+want)
}

func summary(settings *messages.Settings) string {
	words := []string{"model=" + settings.GetModel(), "mode=" + settings.GetMode()}
	for _, id := range slices.Sorted(maps.Keys(settings.GetOptions())) {
		words = append(words, id+"="+settings.GetOptions()[id])
	}
	return strings.Join(words, " ")
}
