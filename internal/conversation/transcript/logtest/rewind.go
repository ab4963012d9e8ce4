package logtest

import (
	"math/rand/v2"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Rewind logs a rewind to just before a run.
func (s *Session) Rewind(run uint64) {
	start := slices.IndexFunc(s.Events, func(e *messages.Event) bool { return e.GetRun() == run && e.GetRunStarted() != nil })
	rewound, err := state.New().With(s.Events[:start]...).RewindTo(run)
	if err != nil {
		panic(err)
	}
	rewound.Rewind.Seq = s.Seq() + 1
	s.Add(&messages.Event{Payload: &messages.Event_Rewound{Rewound: rewound}})
}

// RandomWithRewinds is [Random] with rewinds, which also go back across resets and other rewinds.
func RandomWithRewinds(seed uint64) *Conversation {
	return random(seed, rand.New(rand.NewPCG(seed, 2)))
}

// moment is a conversation as it was just before a run.
type moment struct {
	run             uint64
	items           []Item
	resends         int
	prompt          uint64
	inReply, paused bool
}

func (c *Conversation) remember(run uint64) {
	then := moment{run: run, resends: c.Resends, prompt: c.prompt, inReply: c.reply != nil, paused: c.paused}
	for _, item := range c.Items {
		then.items = append(then.items, *item)
	}
	c.moments = append(c.moments, then)
}

// goBack cancels what is queued, as only an idle session can be rewound, and takes back some runs.
func (c *Conversation) goBack(runs int) {
	for _, run := range c.queue {
		c.End(run, messages.RunStatus_RUN_STATUS_CANCELLED)
	}
	kept := max(len(c.moments)-runs, 0)
	then := c.moments[kept]
	c.Rewind(then.run)
	c.queue, c.moments, c.Items, c.reply = nil, c.moments[:kept], nil, nil
	c.Resends, c.prompt, c.paused = then.resends, then.prompt, then.paused
	for _, item := range then.items {
		c.Items = append(c.Items, &item)
	}
	if then.inReply {
		c.reply = c.Items[len(c.Items)-1]
	}
}
