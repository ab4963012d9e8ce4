//go:build unix && !linux

package process

// onlyZombies is never so for long here, as init collects orphans.
func onlyZombies(int) bool { return false }
