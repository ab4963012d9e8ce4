//go:build linux

package bench

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
)

// table is a section of the report, in Markdown.
type table struct {
	title string
	head  []string
	rows  [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// atLeast adds a row whose ratio must reach the target.
func (t *table) atLeast(target, ratio float64, work, ours, beside string) {
	t.judge(work, ours, beside, times(ratio), fmt.Sprintf("≥ %g×", target), ratio >= target)
}

// atMost adds a row whose ratio must not pass the target.
func (t *table) atMost(target, ratio float64, work, ours, beside string) {
	t.judge(work, ours, beside, times(ratio), fmt.Sprintf("≤ %g×", target), ratio <= target)
}

func (t *table) judge(work, ours, beside, ratio, target string, met bool) {
	t.head = []string{"work", "runtime", "beside it", "ratio", "target", "result"}
	result := "**missed**"
	if met {
		result = "met"
	}
	t.add(work, ours, beside, ratio, target, result)
}

func (t *table) String() string {
	text := fmt.Sprintf("## %s\n\n| %s |\n|%s\n", t.title, strings.Join(t.head, " | "), strings.Repeat("---|", len(t.head)))
	for _, row := range t.rows {
		text += "| " + strings.Join(row, " | ") + " |\n"
	}
	return text
}

// publish prints the tables of a full run. At a tiny size their figures mean nothing.
func publish(t *testing.T, tables ...*table) {
	report := hardware(t) + "\n"
	for _, next := range tables {
		if len(next.rows) > 0 {
			report += "\n" + next.String()
		}
	}
	require.NotRegexp(t, `NaN|Inf|%!`, report)
	if *full {
		fmt.Printf("\n%s\n", report)
	}
}

func hardware(t *testing.T) string {
	return fmt.Sprintf("Measured on %d cores (%s) with %s of memory, %s/%s, %s.", runtime.NumCPU(),
		procField(t, "/proc/cpuinfo", "model name"), humanize.IBytes(uint64(procBytes(t, "/proc/meminfo", "MemTotal"))),
		runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func procField(t *testing.T, file, name string) string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}

func procBytes(t *testing.T, file, name string) (kibibytes float64) {
	_, err := fmt.Sscan(procField(t, file, name), &kibibytes)
	require.NoError(t, err, "%s in %s", name, file)
	return kibibytes * 1024
}

// samples are the times of one piece of work.
type samples []time.Duration

func (s *samples) time(work func()) {
	start := time.Now()
	work()
	*s = append(*s, time.Since(start))
}

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[len(s)*p/100]
}

func (s samples) median() time.Duration { return s.percentile(50) }

// rate is how many of something a second, if each sample did count of them.
func (s samples) rate(count int) float64 { return float64(count) / s.median().Seconds() }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// rounded keeps the digits that a second run would roughly repeat.
func rounded(x float64) string {
	if x <= 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(x)))
	if decimals > 0 {
		return fmt.Sprintf("%.*f", min(decimals, 2), x)
	}
	unit := math.Pow10(-decimals)
	return humanize.Commaf(math.Round(x/unit) * unit)
}

func whole(n int) string            { return humanize.Comma(int64(n)) }
func times(x float64) string        { return rounded(x) + "×" }
func perSecond(x float64) string    { return rounded(x) + "/s" }
func millis(d time.Duration) string { return rounded(d.Seconds()*1000) + " ms" }
func kilobytes(n float64) string    { return rounded(n/1000) + " KB" }
