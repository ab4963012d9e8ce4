package main

import (
	"os"
	"runtime/debug"
)

// heapFloor is allocated and never touched, so it is not resident.
const heapFloor = 16 << 20

// collector paces the garbage collector. So little is live in this program that by default
// every command would pay for a collection, and a flood of events for one every few milliseconds.
type collector struct {
	// usual is the percentage from before relax, if that was called.
	usual *int
	floor []byte
}

// relax is for a client, and must come before its heap has grown. The user's own choice stays.
func (c *collector) relax() {
	if os.Getenv("GOGC") == "" {
		c.usual = new(debug.SetGCPercent(400))
	}
}

// setForServer goes back to the usual pace, since a busy server's heap is large.
func (c *collector) setForServer() {
	if c.usual != nil {
		debug.SetGCPercent(*c.usual)
	}
	c.floor = make([]byte, heapFloor)
}
