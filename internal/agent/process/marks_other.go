//go:build unix && !linux

package process

// marks are not made here, as one process cannot read another's limits.
type marks struct{}

func (*marks) prefix() string { return "" }

func (*marks) used() bool { return false }

func (*Reaper) mark(int, string) {}

func unmark(int) {}
