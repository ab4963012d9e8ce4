package process

import "time"

// KeepUntil does nothing on Windows, where a host that is paused keeps its agents.
func (*Reaper) KeepUntil(time.Time) {}
