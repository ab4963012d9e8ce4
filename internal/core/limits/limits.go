// Package limits holds the runtime's numbers.
package limits

import (
	"cmp"
	"fmt"
	"time"
)

// Limits declares the fields of the root package's Limits. Describe a new one there, where users read it.
type Limits struct {
	Processes       int
	Starting        int
	Queue           int
	StartTimeout    time.Duration
	StopTimeout     time.Duration
	StallAfter      time.Duration
	ParkAfter       time.Duration
	BackgroundWork  time.Duration
	UnloadAfter     time.Duration
	StoreRetry      time.Duration
	PromptBytes     int
	LineBytes       int
	SkillBytes      int
	Nesting         int
	HandoffBytes    int
	Window          int
	HookTimeout     time.Duration
	Depth           int
	Children        int
	TenantProcesses int
	RequestTimeout  time.Duration
	OutputBytes     int
}

// OrDefault fills in every field that is zero.
func (l Limits) OrDefault() Limits {
	return Limits{
		Processes:      cmp.Or(l.Processes, 64),
		Starting:       cmp.Or(l.Starting, 8),
		Queue:          cmp.Or(l.Queue, 64),
		StartTimeout:   cmp.Or(l.StartTimeout, time.Minute),
		StopTimeout:    cmp.Or(l.StopTimeout, 5*time.Second),
		StallAfter:     cmp.Or(l.StallAfter, 2*time.Minute),
		ParkAfter:      cmp.Or(l.ParkAfter, 15*time.Minute),
		BackgroundWork: cmp.Or(l.BackgroundWork, time.Hour),
		UnloadAfter:    cmp.Or(l.UnloadAfter, time.Minute),
		StoreRetry:     cmp.Or(l.StoreRetry, 5*time.Second),
		PromptBytes:    cmp.Or(l.PromptBytes, 32<<20),
		LineBytes:      cmp.Or(l.LineBytes, 64<<20),
		OutputBytes:    cmp.Or(l.OutputBytes, 256<<20),
		SkillBytes:     cmp.Or(l.SkillBytes, 1<<20),
		Nesting:        cmp.Or(l.Nesting, 200),
		HandoffBytes:   cmp.Or(l.HandoffBytes, 64_000),
		Window:         cmp.Or(l.Window, 128_000),
		HookTimeout:    cmp.Or(l.HookTimeout, time.Minute),
		Depth:          cmp.Or(l.Depth, 2),
		Children:       cmp.Or(l.Children, 8),
		// These two have no bound by default.
		TenantProcesses: l.TenantProcesses,
		RequestTimeout:  l.RequestTimeout,
	}
}

// Size writes a limit exactly, in the largest unit that divides it.
func Size[N int | int64](bytes N) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", bytes>>10)
	default:
		return fmt.Sprintf("%d bytes", bytes)
	}
}
