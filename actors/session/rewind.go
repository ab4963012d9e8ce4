package session

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// A rewind is all or nothing. Its one event takes back the conversation and the settings, and is
// also the intent for the files: no agent starts again until the workspace has carried that out.

// storeRewind commits a rewind's event.
type storeRewind struct{ plan *mail.Plan }

// rewind ends the agent first, since it remembers the turns and may still be changing files.
func (s *session) rewind(call *mail.Call, request *mail.Rewind) effects {
	if s.busy() {
		return s.ifIdle(call, "rewind")
	}
	if request.LastRun != s.log.state.GetLastRun() {
		return effects{refuse{call, fault.New(fault.Busy, "cannot rewind: session %q has changed meanwhile; look at it, and try again", s.log.name())}}
	}
	s.phase = &operation{call: call}
	then := park(&s.log, "the session was rewound")
	if s.agent.mayBeWorking() {
		then = append(then, endStrays{})
	}
	if len(request.Turns) == 0 {
		return append(then, storeRewind{}, becomeIdle{})
	}
	s.files.add(planningRewind, call)
	return then
}

// rewindFiles goes on once the workspace has planned the way back, or has gone it.
func (o *operation) rewindFiles(f *files, done purpose, result *mail.Synced) effects {
	if done == endingRewind {
		o.rewound.Left = slices.Compact(slices.Sorted(slices.Values(append(o.rewound.Left, result.Left...))))
		return effects{becomeIdle{}}
	}
	if edited := result.Plan.Edited; len(edited) > 0 && !o.call.Request.(*mail.Rewind).Force {
		const most = 20
		names := strings.Join(edited[:min(most, len(edited))], ", ")
		if len(edited) > most {
			names += fmt.Sprintf(" and %d more", len(edited)-most)
		}
		return effects{giveUp{cause: fault.New(fault.Conflict, "someone has edited %s since; force the rewind to overwrite that, or keep the files", names)}}
	}
	f.add(endingRewind, o.call)
	return effects{storeRewind{result.Plan}}
}

// holds keeps a prompt out of the log while a rewind is being planned, or it would be among what is taken back.
func (o *operation) holds(prompt *mail.Call) bool {
	if o == nil || o.rewound != nil {
		return false
	}
	_, rewinding := o.call.Request.(*mail.Rewind)
	if rewinding {
		o.held = append(o.held, prompt)
	}
	return rewinding
}

func (o *operation) storeRewind(log *journal, waiting *inbox, plan *mail.Plan) effects {
	const mostPaths = 1000
	for _, prompt := range o.held {
		waiting.add(prompt)
	}
	o.held = nil
	rewound := proto.CloneOf(o.call.Request.(*mail.Rewind).Rewound)
	rewound.Rewind.Seq = log.nextSeq()
	o.rewound = &messages.RewindResponse{Rewind: proto.CloneOf(rewound.GetRewind())}
	if plan != nil {
		rewound.FromCheckpoint, rewound.ToCheckpoint = log.state.GetFiles().GetLast(), plan.To
		o.rewound.Paths, o.rewound.Left = plan.Paths[:min(mostPaths, len(plan.Paths))], plan.Left
	}
	return effects{commit{event.List(rewound)}}
}
