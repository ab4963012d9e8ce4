//go:build !linux

package process

// awaitExit leaves the waiting to [exec.Cmd.Wait].
func awaitExit(int) {}
