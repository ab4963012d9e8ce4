package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

// object is a JSON object to send.
type object = map[string]any

// request is a call that the agent has not answered yet.
type request struct {
	id     int64
	method string
	letter *letter
	// handle runs in the reader, under the lock, so that what it reports keeps its place among the updates.
	// The error is the agent's, if it sent one, and what handle returns is the call's.
	handle func(result gjson.Result, err error) error
	// done gets the outcome once the host has heard all that came before it.
	done chan error
}

func encode(frame object) []byte {
	frame["jsonrpc"] = "2.0"
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(frame) // Frames hold only strings, whole numbers and JSON that was checked.
	return line.Bytes()
}

// send queues a request. After an error, nothing was sent.
func (c *conn) send(ctx context.Context, method string, params object, handle func(gjson.Result, error) error) (*request, error) {
	r := &request{method: method, handle: handle, done: make(chan error, 1)}
	c.mu.Lock()
	c.lastID++
	r.id = c.lastID
	c.mu.Unlock()
	line := encode(object{"id": r.id, "method": method, "params": params})

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return nil, c.cause
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.pending[r.id] = r
	r.letter = c.out.post(line)
	return r, nil
}

// call sends a request and waits for the outcome. A response that comes after the context is
// done is still handled, since what it says about the session is still true.
func (c *conn) call(ctx context.Context, method string, params object, handle func(gjson.Result) error) error {
	r, err := c.send(ctx, method, params, func(result gjson.Result, err error) error {
		if err != nil || handle == nil {
			return err
		}
		return handle(result)
	})
	if err != nil {
		return err
	}
	select {
	case err := <-r.done:
		return err
	case <-c.dead:
		return c.lost(r)
	case <-ctx.Done():
		c.withdraw(r)
		return fmt.Errorf("%s did not answer %s: %w", c.agent.Name, method, ctx.Err())
	}
}

// lost returns the outcome of a request to an agent that is dead: a response that came first stands.
func (c *conn) lost(r *request) error {
	select {
	case err := <-r.done:
		return err
	default:
		return c.cause
	}
}

func (c *conn) withdraw(r *request) bool {
	if !c.out.withdraw(r.letter) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, r.id)
	return true
}

// onResponse completes the request that a frame answers.
func (c *conn) onResponse(f *frame) {
	// Int also reads "7", as some agents send an id back in quotes.
	r := c.pending[f.id.Int()]
	switch {
	case r != nil:
		c.complete(r, f.result, f.failure)
	case f.failure.Type != gjson.Null:
		c.warnOfError(f.failure)
	default:
		c.log.Debug("ignored a response to no request")
	}
}

func (c *conn) complete(r *request, result, failure gjson.Result) {
	delete(c.pending, r.id)
	var err error
	if failure.Type != gjson.Null {
		err = c.agentFailure(r.method, failure)
	}
	err = r.handle(result, err)
	c.batch.then(func() { r.done <- err })
}

// onUnaddressedError takes JSON-RPC's answer to a request that could not be read. That request will
// get no other, and it may be any of those in flight.
func (c *conn) onUnaddressedError(failure gjson.Result) {
	if len(c.pending) == 0 {
		c.warnOfError(failure)
	}
	for _, r := range c.pending {
		c.complete(r, gjson.Result{}, failure)
	}
}

func (c *conn) warnOfError(failure gjson.Result) {
	c.warn(c.sessions.current, "sent an error that answers no request: %s", c.quote(readError(failure).words()))
}

// reply answers the agent's request from the reader. The key is "result" or "error".
func (c *conn) reply(id gjson.Result, key string, value object) {
	line := encode(object{"id": json.RawMessage(id.Raw), key: value})
	c.batch.then(func() { c.out.postAnswer(line) })
}
