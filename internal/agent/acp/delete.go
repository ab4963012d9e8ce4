package acp

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const deleteMethod = "session/delete"

// DeleteSession implements [driver.Deleter].
func (c *conn) DeleteSession(ctx context.Context, nativeID string) error {
	where := "look for it among the agent's own files"
	if c.known.sessionsIn != "" {
		where = "it is in ~/" + c.known.sessionsIn + ", unless you have moved that"
	}
	if !c.can.delete {
		return fmt.Errorf("it offers no way to delete a session; %s", where)
	}
	switch err := c.call(ctx, deleteMethod, object{"sessionId": nativeID}, nil); {
	case errors.Is(err, fault.ResumeFailed):
		// Most agents store nothing of a session that was never prompted.
		return nil
	case err != nil:
		return fmt.Errorf("%s; %s", fault.From(err, fault.AgentError).GetMessage(), where)
	case c.known.onlyArchives != "":
		return fmt.Errorf("it only archives a session that it is asked to delete; remove it with: %s %s", c.known.onlyArchives, nativeID)
	}
	return nil
}
