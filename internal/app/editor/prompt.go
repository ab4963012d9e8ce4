package editor

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func stopped(reason string) object { return object{"stopReason": reason} }

func (s *session) prompt(ctx context.Context, c *call) (object, error) {
	content, err := readPrompt(c)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return stopped("cancelled"), nil
	}
	if own, arguments := ownCommand(content); own != nil {
		return s.carryOut(ctx, own, arguments)
	}
	s.prompts.Add(1)
	defer s.prompts.Done()

	// The follower may see the message before its run is known here, so it knows the prompt by its key.
	key, t := namePrefix+rand.Text(), &turn{cancelled: ctx.Done(), over: make(chan struct{})}
	s.locked(func() { s.turns[key] = t })
	defer s.locked(func() { delete(s.turns, key) })
	// A cancel does not break off this call, as the message might be stored all the same.
	response, err := twice(s.life, s.API.Prompt, &messages.PromptRequest{
		Session: s.key, Content: content, Key: key, Env: s.Env, CallerServers: s.servers.Load(),
	})
	if err != nil {
		return nil, err
	}
	c.yield()
	select {
	case s.wake <- struct{}{}:
	default:
	}

	select {
	case <-t.over:
		if t.err != nil {
			return nil, s.loseSight(response.GetRun(), t.err)
		}
		return t.outcome()
	case <-ctx.Done():
	}
	if _, err := twice(s.life, s.API.Stop, &messages.StopRequest{Session: s.key, Run: response.GetRun()}); err != nil {
		return nil, s.loseSight(response.GetRun(), err)
	}
	select {
	case <-t.over:
	case <-s.life.Done():
	}
	return stopped("cancelled"), nil
}

// loseSight gives up on a prompt that is stored. Its run may go on, so the editor can still cancel it.
func (s *session) loseSight(run uint64, err error) error {
	if rpc.Failure(err).GetCode() == fault.NotFound {
		return err
	}
	s.locked(func() { s.adopted[run] = true })
	described := describe(err)
	if lost(err) {
		described.Message = fmt.Sprintf("the runtime's server closed or died (%v)", err)
	}
	described.Message += "\nthe message is stored and may still be answered, so do not send it again"
	return described
}

func readPrompt(c *call) ([]*messages.Content, error) {
	blocks := c.params.Get("prompt")
	if !blocks.IsArray() {
		return nil, refusal(invalidParams, `session/prompt needs "prompt", as a list of content blocks`)
	}
	var content []*messages.Content
	for i, block := range blocks.Array() {
		item := acp.ReadContent(block)
		if item == nil || block.Get("type").Str == "audio" {
			return nil, refusal(invalidParams, "block %d of the prompt cannot be read, so nothing was sent; a block is text, an image in base64, a resource or a link", i+1)
		}
		content = append(content, item)
	}
	return content, nil
}
