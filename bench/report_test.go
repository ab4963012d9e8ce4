//go:build linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
)

const pagePath = "../docs/performance.md"

// table is a section of the report, in Markdown.
type table struct {
	title string
	head  []string
	rows  [][]string
	// unjudged leaves out the targets.
	unjudged bool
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
	t.head = []string{"work", "runtime", "beside it", "ratio"}
	if t.unjudged {
		t.add(work, ours, beside, ratio)
		return
	}
	t.head = append(t.head, "target", "result")
	result := "**missed**"
	if met {
		result = "met"
	}
	t.add(work, ours, beside, ratio, target, result)
}

func (t *table) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "| %s |\n|%s\n", strings.Join(t.head, " | "), strings.Repeat("---|", len(t.head)))
	for _, row := range t.rows {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return text.String()
}

// publish prints the tables of a full run. At a tiny size their figures mean nothing, but each
// must have its place in the page: the first table under its title.
func publish(t *testing.T, tables ...*table) {
	text, err := os.ReadFile(pagePath)
	require.NoError(t, err)
	page, report := string(text), hardware(t)+"\n"
	page = replace(t, page, `(?m)^(Measured on .*\n)`, report)
	for _, next := range tables {
		if len(next.rows) > 0 {
			report += "\n## " + next.title + "\n\n" + next.String()
			page = next.placeIn(t, page)
		}
	}
	require.NotRegexp(t, `NaN|Inf|%!`, report)
	if *full {
		fmt.Printf("\n%s\n", report)
		if *update && !t.Failed() {
			require.NoError(t, os.WriteFile(pagePath, []byte(page), 0o644))
		}
	}
}

// placeIn updates the first table under the title. A row takes the place of the one with the same first cell,
// so that one measurement can be repeated alone. A table with other columns is replaced whole.
func (t *table) placeIn(test *testing.T, page string) string {
	pattern := `(?m)^## ` + t.title + `\s*\n(?:[^|#\n].*\n|\n)*((?:\|.*\n)+)`
	found := regexp.MustCompile(pattern).FindStringSubmatch(page)
	require.NotNil(test, found, "%s has no table under %q", pagePath, t.title)
	lines, fresh := slices.Collect(strings.Lines(found[1])), slices.Collect(strings.Lines(t.String()))
	if lines[0] != fresh[0] {
		lines = slices.Clone(fresh[:2])
	}
	for i, row := range t.rows {
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "| "+row[0]+" |") }); at >= 0 {
			lines[at] = fresh[2+i]
		} else {
			lines = append(lines, fresh[2+i])
		}
	}
	return replace(test, page, pattern, strings.Join(lines, ""))
}

// replace puts text in place of the pattern's group.
func replace(t *testing.T, page, pattern, with string) string {
	at := regexp.MustCompile(pattern).FindStringSubmatchIndex(page)
	require.NotNil(t, at, "%s has nothing like %s", pagePath, pattern)
	return page[:at[2]] + with + page[at[3]:]
}

func TestATableReplacesTheOldOneWithItsHeader(t *testing.T) {
	const old, later = "| old |\n|---|\n| 1 |\n", "\n## Later\n\n| other |\n|---|\n| 3 |\n"
	fresh := &table{title: "Speed", head: []string{"new"}, rows: [][]string{{"2"}}}
	for _, start := range []string{"## Speed\n\n", "## Speed\n\nA sentence.\n\n", "## Speed\n\nOne.\n\nTwo.\n\n"} {
		require.Equal(t, start+"| new |\n|---|\n| 2 |\n"+later, fresh.placeIn(t, start+old+later))
	}
}

func TestARowReplacesOnlyItsOwnInThePage(t *testing.T) {
	const start = "## Speed\n\n| work | time |\n|---|---|\n"
	fresh := &table{title: "Speed", head: []string{"work", "time"}, rows: [][]string{{"c", "5"}, {"a", "4"}}}
	require.Equal(t, start+"| a b | 1 |\n| a | 4 |\n| c | 5 |\n", fresh.placeIn(t, start+"| a b | 1 |\n| a | 2 |\n"))
}

func TestEachTableInThePageHasOneHeader(t *testing.T) {
	page, err := os.ReadFile(pagePath)
	require.NoError(t, err)
	require.Empty(t, regexp.MustCompile(`(?m)^\|.*\n\|.*\n\|---`).FindAllString(string(page), -1))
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
