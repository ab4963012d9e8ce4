//go:build !linux

package process

import "context"

// EndStrays does nothing here. On Windows no child outlives its agent's job, and on other systems strays are not found.
func (*Reaper) EndStrays(context.Context, string) error { return nil }
