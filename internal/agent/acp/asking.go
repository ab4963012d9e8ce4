package acp

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

// asking is a request of the agent's that waits for the host's answer.
type asking struct {
	// name is what the host knows it by. The agent's own id may be used again.
	name string
	key  string
	id   json.RawMessage
}

// openAsking runs under the lock.
func (c *conn) openAsking(id gjson.Result) *asking {
	c.lastAsked++
	a := &asking{name: strconv.FormatInt(c.lastAsked, 10), key: strings.Clone(id.String()), id: json.RawMessage(id.Raw)}
	c.asked[a] = struct{}{}
	// Each id is kept for its answer, and the host does not know their size.
	size := 0
	for open := range c.asked {
		size += len(open.id)
	}
	if most := c.agent.Limits.LineBytes; size > most {
		c.batch.then(func() {
			c.fail(fault.New(fault.Limit, "%s has requests open whose ids take more than %s, and was ended", c.agent.Name, limits.Size(most)))
		})
	}
	return a
}

// answer sends the result, unless the request has had one or was taken back.
func (c *conn) answer(a *asking, result object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, open := c.asked[a]; open {
		delete(c.asked, a)
		c.out.postAnswer(encode(object{"id": a.id, "result": result}))
	}
}

// onCancelRequest closes a request that the agent takes back. It is still owed a response.
func (c *conn) onCancelRequest(params gjson.Result) {
	key := params.Get("requestId").String()
	for a := range c.asked {
		if a.key != key {
			continue
		}
		delete(c.asked, a)
		c.tell(func() {
			if c.host.Withdraw != nil {
				c.host.Withdraw(a.name)
			}
		})
		c.reply(gjson.ParseBytes(a.id), "error", object{"code": requestCancelled, "message": "Request cancelled"})
	}
}

// tell calls the host in wire order, unless the agent is being closed.
func (c *conn) tell(call func()) {
	c.batch.then(func() {
		if !c.isClosed() {
			call()
		}
	})
}
