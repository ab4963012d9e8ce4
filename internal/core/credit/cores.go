package credit

import (
	"runtime"
	"sync"
	"time"
)

const (
	// LargeBytes is the size from which a read or a loan may be part of a flood.
	LargeBytes = 4 << 10
	// calmAfter is how many small loans make a line quiet again. A flood ends with a few.
	calmAfter = 4
	// quietFor is how long a quiet line counts as at work after its last loan.
	quietFor = 250 * time.Millisecond
	// Meanwhile floods leave spareCores free, but may always have leastCores.
	spareCores, leastCores = 1.2, 0.4
	// wholeCost is what a flood takes for each second of its reader's, with its agent, the actors, the store and the collector.
	wholeCost = 4
	// A line reads so much in large reads without a turn, at once and then each second. That covers the output of ordinary work.
	allowedBytes, allowedRate = 128 << 10, 64 << 10
	// longestTurn is the most that a turn is charged. A longer one was kept from running.
	longestTurn = 2 * time.Millisecond
	// slack lets the turns make up for a timer that was late.
	slack = time.Millisecond
)

// cores rations the processor among the readers of floods, which always have more to read. If all could run, each
// step of a quiet session would wait behind all of them, so they take turns and leave a core to the rest. Even so their
// output fills every core, and a goroutine waits a whole time slice for one. So while a quiet line is at work, they also rest.
type cores struct {
	// share is how many cores the readers have while they are rationed.
	share float64
	// places has one for each reader that may work at once.
	places chan struct{}

	mu sync.Mutex
	// rested is when the turns so far are paid for.
	rested time.Time
	// latest is the quiet line that was last at work. other is the last before it, since no line rests for its own sake.
	latest, other sighting
}

type sighting struct {
	line *Line
	at   time.Time
}

func newCores(count int) *cores {
	return &cores{share: max(float64(count)-spareCores, leastCores) / wholeCost, places: make(chan struct{}, max(count-1, 1))}
}

// TakeCore waits until the line may work on a large read of so many bytes. The turn must be short, and ends with leave.
func (l *Line) TakeCore(size int) (leave func()) {
	if l.loud.Store(calmAfter); l.allowance.AllowN(time.Now(), size) {
		return func() {}
	}
	c := l.budget.cores
	c.places <- struct{}{}
	rest, rationed := c.restFor(l)
	if rest > 0 {
		time.Sleep(rest)
	} else {
		runtime.Gosched()
	}
	began := time.Now()
	return func() {
		if rationed {
			c.charge(began)
		}
		<-c.places
	}
}

// noteLoan keeps track of whether the line is quiet.
func (l *Line) noteLoan(size int) {
	switch loud := l.loud.Load(); {
	case size >= LargeBytes:
		l.loud.Store(calmAfter)
	case loud > 0:
		l.loud.CompareAndSwap(loud, loud-1)
	default:
		l.budget.cores.noteQuiet(l)
	}
}

func (c *cores) noteQuiet(l *Line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.line != l {
		c.other = c.latest
	}
	c.latest = sighting{l, time.Now()}
}

func (c *cores) restFor(l *Line) (rest time.Duration, rationed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	quiet := c.latest
	if quiet.line == l {
		quiet = c.other
	}
	if time.Since(quiet.at) >= quietFor {
		return 0, false
	}
	return time.Until(c.rested), true
}

func (c *cores) charge(began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earliest := began.Add(-slack); c.rested.Before(earliest) {
		c.rested = earliest
	}
	c.rested = c.rested.Add(time.Duration(float64(min(time.Since(began), longestTurn)) / c.share))
}
