package client

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (c *Client) stopLocal(ctx context.Context) (found bool, err error) {
	dir := c.local.Home
	var stopping int // the pid of the server that was asked
	gone := func() (bool, error) {
		if locked, err := dir.Locked(); err != nil || !locked {
			return true, err
		}
		found = true
		if stopping != 0 {
			// Another command may start the next server before the lock is seen to be free.
			pid := dir.PID()
			return pid != stopping && pid != 0, nil
		}
		server, err := c.Running().GetServer(ctx, &messages.GetServerRequest{})
		if err == nil {
			_, err = c.Running().Shutdown(ctx, &messages.ShutdownRequest{})
		}
		if err == nil {
			stopping = int(server.GetPid())
		} else if connect.IsWireError(err) {
			return false, notStopped(err)
		}
		// If the server does not answer, it is starting or already closing.
		return false, nil
	}
	for {
		// A node answers while it drains, which may take longer than any other closing.
		if err := dir.Await(ctx, gone); !errors.Is(err, home.ErrStuck) || stopping == 0 || !dir.Served(ctx) {
			return found, err
		}
	}
}

func (c *Client) stopRemote(ctx context.Context) error {
	if len(c.remote.Addresses) > 1 {
		return fault.New(fault.Invalid, "only one server can be stopped at a time; give --addr one address")
	}
	server, err := c.GetServer(ctx, &messages.GetServerRequest{})
	if err == nil {
		_, err = c.Shutdown(ctx, &messages.ShutdownRequest{})
	}
	for err == nil {
		now, gone := c.GetServer(ctx, &messages.GetServerRequest{})
		if gone != nil || now.GetPid() != server.GetPid() {
			return ctx.Err()
		}
		err = pause(ctx, 50*time.Millisecond)
	}
	return err
}
