package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// turn is one prompt, and the script's answer to it.
type turn struct {
	*agent
	id       string
	settings string
	// blocks is the text that was sent. The user's own is last, but for a note of a schema.
	blocks []string
	// attached is the type of every other block.
	attached []string

	cancelled <-chan struct{}
	stop      context.CancelFunc
	answers   chan answer
	servers   []server
	// spent is the session's total, and usage what this turn reports.
	spent *atomic.Uint64
	usage object
	// later is a message to answer once the turn is over.
	later string
}

func (a *agent) begin(p params) (*turn, error) {
	s := a.sessions[p.SessionID]
	if s == nil {
		return nil, unknownSession()
	}
	a.cancel(p.SessionID)
	ctx, stop := context.WithCancel(context.Background())
	s.turn = &turn{
		agent: a, id: p.SessionID, settings: describe(s.settings["model"], s.settings["mode"], s.settings["effort"]),
		cancelled: ctx.Done(), stop: stop, answers: make(chan answer, 1), servers: s.servers, spent: &s.spent,
	}
	for _, block := range p.Prompt {
		if block.Type == "text" {
			s.turn.blocks = append(s.turn.blocks, block.Text)
		} else {
			s.turn.attached = append(s.turn.attached, block.Type)
		}
	}
	return s.turn, nil
}

func describe(model, mode, effort string) string {
	return fmt.Sprintf("model=%s mode=%s effort=%s", model, mode, effort)
}

func (a *agent) cancel(id string) {
	if s := a.sessions[id]; s != nil && s.turn != nil {
		s.turn.stop()
	}
}

func (a *agent) cancelAll() {
	for id := range a.sessions {
		a.cancel(id)
	}
}

// answered passes on the reply to a permission request or a question, whose id is its session's.
func (a *agent) answered(message frame) {
	if s := a.sessions[strings.Trim(string(message.ID), `"`)]; s != nil && s.turn != nil {
		select {
		case s.turn.answers <- message.Result:
		default:
		}
	}
}

func (t *turn) play() (object, error) {
	if err := t.save(t.id, line{"user", strings.Join(t.blocks, "\n")}); err != nil {
		return nil, err
	}
	message, err := t.cue()
	if err != nil {
		return nil, err
	}
	reply, err := t.reply(message)
	if err != nil {
		return nil, err
	}
	if t.stopped() {
		return object{"stopReason": "cancelled"}, nil
	}
	t.say(t.id, line{"agent", reply})
	result := object{"stopReason": "end_turn"}
	if t.usage != nil {
		result["usage"] = t.usage
	}
	return result, t.save(t.id, line{"agent", reply})
}

func (t *turn) stopped() bool {
	select {
	case <-t.cancelled:
		return true
	default:
		return false
	}
}

func (t *turn) reply(message string) (string, error) {
	if first, second, found := strings.Cut(message, " @and "); found && strings.HasPrefix(message, "@") {
		if _, err := t.reply(first); err != nil {
			return "", err
		}
		return t.reply(second)
	}
	switch directive, rest, _ := strings.Cut(message, " "); strings.TrimSpace(directive) {
	case "@echo":
		return rest, nil
	case "@fail":
		return "", errors.New("the script says to fail")
	case "@wait":
		t.say(t.id, line{"agent", "Working until I am stopped.\n"})
		<-t.cancelled
		return "", nil
	case "@ask":
		return t.ask(cmp.Or(rest, "Pretend to edit a file")), nil
	case "@run":
		return t.run(cmp.Or(rest, "true")), nil
	case "@write":
		return write(rest)
	case "@spend":
		return t.spend(rest)
	case "@quota":
		return "", fmt.Errorf("usage limit reached; try again in %s", cmp.Or(rest, "2 seconds"))
	case "@delegate":
		return t.delegate(rest)
	case "@question":
		return t.question(), nil
	case "@later":
		t.later = rest
		return "I will do that in a second.", nil
	case "@tools":
		count, _ := strconv.Atoi(strings.TrimSpace(rest))
		for i := 0; i < count && !t.stopped(); i++ {
			t.update(t.id, object{"sessionUpdate": "tool_call", "toolCallId": rand.Text(), "title": "Pretend to read", "kind": "read", "status": "completed"})
		}
		return fmt.Sprintf("Made %d tool calls.", count), nil
	default:
		return t.status()
	}
}

// write puts a line in a file of the working folder, and in none outside it.
func write(nameAndText string) (string, error) {
	name, text, _ := strings.Cut(nameAndText, " ")
	folder, err := os.OpenRoot(".")
	if err != nil {
		return "", err
	}
	defer func() { _ = folder.Close() }()
	return "I wrote " + name + ".", folder.WriteFile(name, []byte(text+"\n"), 0o666)
}

// goOn is the work after the turn.
func (t *turn) goOn() {
	if t.later == "" {
		return
	}
	select {
	case <-time.After(time.Second):
		if reply, err := t.reply(t.later); err == nil && !t.stopped() {
			t.say(t.id, line{"agent", reply})
		}
	case <-t.cancelled:
	}
}

var (
	markerPattern = lazy.Regexp(`MARKER-\w+`)
	skillPattern  = lazy.Regexp(`(\S+) — `)
)

// status says what a model would be working with: its settings, what it remembers, and what came with the message.
func (t *turn) status() (string, error) {
	history, err := t.history(t.id)
	if err != nil {
		return "", err
	}
	var markers, skills []string
	for _, said := range history {
		markers = append(markers, markerPattern().FindAllString(said.Text, -1)...)
	}
	for _, block := range t.blocks[:max(len(t.blocks)-1, 0)] {
		for _, match := range skillPattern().FindAllStringSubmatch(block, -1) {
			skills = append(skills, match[1])
		}
	}
	slices.Sort(markers)
	reply := fmt.Sprintf("I am a scripted agent. I run with %s, and remember %s.", t.settings, cmp.Or(strings.Join(slices.Compact(markers), ", "), "no marker"))
	if len(skills) > 0 {
		reply += " I was just told of the skills: " + strings.Join(skills, ", ") + "."
	}
	if len(t.attached) > 0 {
		reply += " Attached: " + strings.Join(t.attached, ", ") + "."
	}
	return reply, nil
}
