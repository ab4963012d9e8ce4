package logtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Hidden is in every text of a random log that no agent may be shown.
const Hidden = "HIDDEN"

// Item is one item of a conversation. Its text begins and ends with a marker of its own.
type Item struct {
	Kind messages.HistoryKind
	Text string
	// Prompt is the last PromptSent at the time when the item began.
	Prompt uint64
}

// Conversation is a random log with the items that it holds, noted as they were written.
type Conversation struct {
	*Session
	// Items are those since the last reset.
	Items []*Item
	// Resends counts the messages that were sent again since the last reset.
	Resends int

	random  *rand.Rand
	queue   []uint64
	texts   map[uint64]string
	reply   *Item
	prompt  uint64
	markers int
	// paused says that the attempt in which the agent last spoke has ended.
	paused bool
	// moments are those that a rewind can go back to.
	moments []moment
}

// Random writes a log with queued, cancelled, steered, refused and unsent messages, tool calls and resets.
func Random(seed uint64) *Conversation { return random(seed, nil) }

func random(seed uint64, rewinds *rand.Rand) *Conversation {
	c := &Conversation{Session: New(), random: rand.New(rand.NewPCG(seed, 0)), texts: map[uint64]string{}}
	for range 1 + c.random.IntN(25) {
		c.maybeQueue()
		if c.chance(15) {
			c.Reset()
			c.Items, c.Resends, c.reply, c.prompt = nil, 0, nil, 0
		}
		c.run()
		if c.prompt > 0 && c.chance(5) {
			c.speak()
		}
		if rewinds != nil && rewinds.IntN(4) == 0 {
			c.goBack(1 + rewinds.IntN(3))
		}
	}
	c.Queue(Hidden + " still queued")
	return c
}

func (c *Conversation) chance(oneIn int) bool { return c.random.IntN(oneIn) == 0 }

func (c *Conversation) text() string {
	c.markers++
	size := c.random.IntN(8)
	if c.chance(12) {
		size = c.random.IntN(600)
	}
	filler := []string{"é", "世界 ", "🙂", "if a < b && c {\n\t\"x\"\n}", "<div>"}[c.random.IntN(5)]
	return fmt.Sprintf("[m%d %s m%[1]d]", c.markers, strings.Repeat(filler, size))
}

func (c *Conversation) enqueue() {
	text := c.text()
	run := c.Queue(text)
	c.queue, c.texts[run] = append(c.queue, run), text
}

func (c *Conversation) maybeQueue() {
	if c.chance(12) {
		c.enqueue()
	}
	if c.chance(20) {
		c.End(c.Queue(Hidden+" cancelled"), messages.RunStatus_RUN_STATUS_CANCELLED)
	}
}

func (c *Conversation) add(kind messages.HistoryKind, text string) *Item {
	c.Items = append(c.Items, &Item{kind, text, c.prompt})
	c.reply = nil
	return c.Items[len(c.Items)-1]
}

func (c *Conversation) run() {
	if len(c.queue) == 0 {
		c.enqueue()
	}
	run := c.queue[0]
	c.queue = c.queue[1:]
	c.remember(run)
	c.Start(run)
	for pending, shown := []uint64{run}, 0; ; {
		switch c.random.IntN(12) {
		case 0:
			c.Send()
			c.Add(&messages.Event{Payload: &messages.Event_HandoffRecorded{HandoffRecorded: &messages.HandoffRecorded{Text: Hidden + " handoff"}}})
			c.EndAttempt(&messages.AttemptEnded{Unsent: true})
			c.paused = true
		case 1:
			c.Send(pending...)
			c.reply = nil
			c.EndAttempt(&messages.AttemptEnded{Unsent: true})
		case 2:
			c.deliver(pending, shown)
			shown = len(pending)
			c.Say(Hidden, " prompt is too long")
			c.EndAttempt(&messages.AttemptEnded{Refused: true})
		default:
			c.deliver(pending, shown)
			pending, shown = nil, 0
			c.work()
		}
		if c.chance(5) {
			text := c.text()
			pending = append(pending, c.Steer(text))
			c.texts[c.Seq()] = text
		}
		if len(pending) == 0 {
			c.End(run, messages.RunStatus_RUN_STATUS_COMPLETED)
			return
		}
		if c.chance(3) {
			c.End(run, messages.RunStatus_RUN_STATUS_FAILED)
			return
		}
	}
}

func (c *Conversation) deliver(pending []uint64, shown int) {
	c.Send(pending...)
	c.prompt, c.reply, c.Resends = c.Seq(), nil, c.Resends+shown
	for _, seq := range pending[shown:] {
		c.add(messages.HistoryKind_HISTORY_KIND_USER, c.texts[seq])
	}
}

func (c *Conversation) work() {
	calls := map[string]*Item{}
	var open []string
	for range c.random.IntN(9) {
		c.maybeQueue()
		switch c.random.IntN(5) {
		case 0:
			c.Think(Hidden + " reasoning")
			if c.chance(4) {
				text := c.text()
				c.Accept()
				c.Answer(c.Question(text), "pg")
				c.add(messages.HistoryKind_HISTORY_KIND_NOTICE, "the user answered: "+text+"\ndb = pg")
			}
		case 1:
			if len(calls) == 0 {
				c.Accept()
			}
			c.markers++
			id, title := fmt.Sprint("call", len(calls)), fmt.Sprintf("[m%d tool m%[1]d]", c.markers)
			c.Call(id, title)
			calls[id], open = c.add(messages.HistoryKind_HISTORY_KIND_TOOL, title+" (pending)"), append(open, id)
		case 2:
			if len(open) > 0 {
				i := c.random.IntN(len(open))
				title := strings.Replace(strings.TrimSuffix(calls[open[i]].Text, " (pending)"), "tool", "renamed", 1)
				c.Update(open[i], title, "in_progress")
				c.Update(open[i], "", "completed")
				calls[open[i]].Text = title + " (completed)"
				open = slices.Delete(open, i, i+1)
			}
		default:
			c.speak()
		}
	}
	c.EndAttempt(&messages.AttemptEnded{})
	c.paused = true
}

func (c *Conversation) speak() {
	if c.reply == nil {
		c.reply = c.add(messages.HistoryKind_HISTORY_KIND_AGENT, "")
	} else if c.paused {
		c.reply.Text += "\n\n"
	}
	c.paused = false
	text := c.text()
	c.reply.Text += text
	for piece := range slices.Chunk([]rune(text), 1+c.random.IntN(200)) {
		c.Say(string(piece))
	}
}
