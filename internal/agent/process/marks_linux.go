package process

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A mark tells whose descendant a process is. It is kept as the soft limit on file locks, which Linux has
// not enforced since 2.4. Every child inherits it, through setsid, a double fork and a cleared environment,
// and unlike a variable it cannot be copied to a process that is no descendant.
//
// It has ten random digits that are the reaper's, and then nine that count. A runtime that an agent
// starts gives its own agents other marks.
type mark uint64

const marksPerReaper = 1_000_000_000

// marks are those of one reaper, whose mutex guards them.
type marks struct {
	first, last mark
	// current is the mark that a session's agents get.
	current map[string]mark
	// kept are marks that no agent gets any more, and that are a session's to end.
	kept map[string][]mark
}

// prefix returns the digits that all of the marks start with.
func (m *marks) prefix() string {
	if m.first == 0 {
		m.first = (1e9 + rand.N[mark](8e9)) * marksPerReaper
		m.last, m.current, m.kept = m.first, map[string]mark{}, map[string][]mark{}
	}
	return strconv.FormatUint(uint64(m.first/marksPerReaper), 10)
}

func (m *marks) used() bool { return m.last != m.first }

func (m *marks) of(session string) []mark {
	if current := m.current[session]; current != 0 {
		return append(slices.Clone(m.kept[session]), current)
	}
	return m.kept[session]
}

func (m *marks) keep(session string, kept ...mark) {
	m.kept[session] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.kept[session], kept))))
}

// mark marks a process that has not yet started anything. Where the limit cannot be set, no strays are found.
func (r *Reaper) mark(pid int, session string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.marks.current[session] == 0 {
		r.marks.last++
		r.marks.current[session] = r.marks.last
	}
	setMark(pid, r.marks.current[session])
}

func unmark(pid int) { setMark(pid, unix.RLIM_INFINITY) }

func setMark(pid int, to mark) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(to), Max: unix.RLIM_INFINITY}, nil)
}

// markOf returns a number that is no mark if the process has none, or is gone.
func markOf(pid int) mark {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); !errors.Is(err, unix.EPERM) {
		return mark(limit.Cur)
	}
	// The call is refused for a program with a group of its own, such as ssh-agent. The file is slower.
	limits, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, rest, _ := strings.Cut(string(limits), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	number, _ := strconv.ParseUint(soft, 10, 64)
	return mark(number)
}
