//go:build e2e && linux

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// job is one run that must take some steps and delegate some tasks before its check passes.
type job struct {
	servers      []*world
	name, folder string
	steps, tasks int
	// kills is how many may have hit it. The shift guards it.
	kills int

	// logs has the events of its session and its children, as far as they were read.
	logs  map[string][]*messages.Event
	tally tally
}

type tally struct {
	jobs, children, turns, cutShort int
	// unheard counts the turns that an agent finished for a server that died before it had stored a word of them.
	unheard int
}

func (t *tally) add(other tally) {
	*t = tally{t.jobs + other.jobs, t.children + other.children, t.turns + other.turns, t.cutShort + other.cutShort, t.unheard + other.unheard}
}

// insist repeats a call on any server until one has answered it. Every command of a job has a key.
// A creation whose agent was killed has failed whole, and is repeated too.
func (j *job) insist(ctx context.Context, call func(*world) error) error {
	for {
		err := call(j.servers[rand.IntN(len(j.servers))])
		if failure := rpc.Failure(err); err == nil || ctx.Err() != nil || failure != nil && !fault.Moved(failure) && failure.GetCode() != fault.AgentExited {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func second[T any](_ T, err error) error { return err }

func (j *job) run(ctx context.Context) error {
	j.logs = map[string][]*messages.Event{}
	err := os.Mkdir(j.folder, 0o700)
	for i := range j.tasks {
		err = errors.Join(err, os.WriteFile(filepath.Join(j.folder, fmt.Sprint(todoFiles, i)), nil, 0o600))
	}
	prompt := say(j.name, "TAG-"+j.name)
	prompt.Key, prompt.Options = j.name, &messages.RunOptions{MaxTurns: 30, Until: fmt.Sprintf(
		`echo TAG"-"check-$(cat /proc/sys/kernel/random/uuid); test $(wc -l < %s) -ge %d && ! ls %s*`, stepsFile, j.steps, todoFiles)}
	var run uint64
	for _, step := range []func(*world) error{
		func(w *world) error {
			return second(w.api.CreateSession(ctx, &messages.CreateSessionRequest{Name: j.name, Profile: string(lead), Cwd: j.folder, Key: "create " + j.name}))
		},
		func(w *world) error {
			response, err := w.api.Prompt(ctx, prompt)
			run = response.GetRun()
			return err
		},
		func(w *world) error { return second(w.await(ctx, j.name, run)) },
	} {
		if err == nil {
			err = j.insist(ctx, step)
		}
	}
	// The logs are wanted most when the job is stuck.
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := errors.Join(err, j.read(reading, j.name)); err != nil {
		return err
	}
	if err := j.verify(); err != nil {
		return err
	}
	j.tally.jobs++
	return j.insist(ctx, func(w *world) error {
		return second(w.api.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: j.name, Key: "delete " + j.name}))
	})
}

// read gets the log of a session, and those of its children.
func (j *job) read(ctx context.Context, session string) error {
	err := j.insist(ctx, func(w *world) error {
		j.logs[session] = nil
		return w.watch(ctx, &messages.WatchRequest{Session: session}, func(e *messages.Event) { j.logs[session] = append(j.logs[session], e) })
	})
	for _, e := range j.logs[session] {
		if child := e.GetChildStarted(); child != nil {
			err = errors.Join(err, j.read(ctx, child.GetSession().GetId()))
		}
	}
	return err
}

// verify holds the logs against each other, and against what the agents have written down.
func (j *job) verify() error {
	var stored strings.Builder
	// owed has the tags that must have reached an agent, and results counts the messages from each child.
	owed, results := []string{}, map[string]int{}
	for session, log := range j.logs {
		var ends []*messages.RunEnded
		for _, e := range log {
			stored.WriteString(e.GetAgentMessage().GetText())
			if end := e.GetRunEnded(); end != nil {
				ends = append(ends, end)
			}
			switch message := e.GetUserMessage(); {
			case message.GetOrigin() == messages.Origin_ORIGIN_CUT_SHORT:
				j.tally.cutShort++
			case message != nil:
				results[message.GetChild()]++
				tags := tag.FindAllString(message.GetText(), -1)
				if owed = append(owed, tags...); len(tags) == 0 {
					return fmt.Errorf("message %d of %s lacks the text that it is to carry", e.GetSeq(), session)
				}
			}
		}
		if len(ends) != 1 || ends[0].GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED {
			return fmt.Errorf("%s should have one run, and have completed it: %v", session, ends)
		}
	}
	for session := range j.logs {
		if session != j.name && results[session] != 1 {
			return fmt.Errorf("the result of the child %s was given %d times", session, results[session])
		}
	}
	if j.tally.children = len(j.logs) - 1; j.tally.children < j.tasks {
		return fmt.Errorf("it has %d children for %d tasks", j.tally.children, j.tasks)
	}
	return j.verifyTurns(stored.String(), owed)
}

// verifyTurns checks that each message was in exactly one turn that the runtime heard of, and in no turn after that.
func (j *job) verifyTurns(stored string, owed []string) error {
	ledger, err := os.ReadFile(filepath.Join(j.folder, turnsFile))
	if err != nil {
		return err
	}
	accepted := map[string]string{}
	for line := range bytes.Lines(ledger) {
		var turn turnRecord
		if err := json.Unmarshal(line, &turn); err != nil {
			return err
		}
		heard := strings.Contains(stored, turn.ID)
		if turn.Finished {
			if j.tally.turns++; !heard {
				j.tally.unheard++
			}
			continue
		}
		for _, tag := range turn.Tags {
			if earlier := accepted[tag]; earlier != "" {
				return fmt.Errorf("%s was accepted in %s, and sent again in %s", tag, earlier, turn.ID)
			}
			if heard {
				accepted[tag] = turn.ID
			}
		}
	}
	for _, tag := range owed {
		if accepted[tag] == "" {
			return fmt.Errorf("no agent has accepted %s", tag)
		}
	}
	return nil
}

func (j *job) evidence() string {
	var text strings.Builder
	for _, session := range slices.Sorted(maps.Keys(j.logs)) {
		fmt.Fprintf(&text, "the log of %s:\n", session)
		for _, e := range j.logs[session] {
			fmt.Fprintf(&text, "  %.400v\n", e)
		}
	}
	ledger, _ := os.ReadFile(filepath.Join(j.folder, turnsFile))
	return text.String() + "the agents' turns:\n" + string(ledger)
}
