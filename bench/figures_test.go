//go:build linux

package bench

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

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
