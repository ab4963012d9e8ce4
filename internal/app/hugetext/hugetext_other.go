//go:build !linux

package hugetext

import "context"

// Gather does nothing on this system.
func Gather(context.Context) {}
