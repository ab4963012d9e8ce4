package workspace

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var benchFiles = flag.Int("files", 50_000, "how many files the benchmark's repository has")

// BenchmarkCheckpoint times git status and checkpoints by turns, so that a busy machine slows them alike. It reports medians.
func BenchmarkCheckpoint(b *testing.B) {
	repo := repository(b, "")
	fill := fmt.Sprintf(`awk 'BEGIN { print "commit refs/heads/main\ncommitter u <u> 0 +0000\ndata 0\nfrom refs/heads/main^0"
		for (i = 0; i < %d; i++) printf "M 644 inline src/p%%d/q%%d/file%%d.go\ndata <<E\npackage p // %%d\nE\n", i / 1000, i / 20, i, i }' | git fast-import --quiet`, *benchFiles)
	sh(b, repo, fill)
	r := inWorktree(b, repo)
	took := func(do func()) float64 {
		began := time.Now()
		do()
		return float64(time.Since(began)) / float64(time.Millisecond)
	}
	checkpoint := func() { r.checkpoint() }
	first := took(checkpoint)
	r.sh(`git status --porcelain`) // It refreshes git's index.
	since := r.checkpoint()

	var status, unchanged, changed []float64
	var idleBytes, editBytes, blobBytes int64
	for b.Loop() {
		size := bytesIn(b, r.Dir)
		status = append(status, took(func() { r.sh(`git status --porcelain`) }))
		unchanged = append(unchanged, took(checkpoint))
		idleBytes = bytesIn(b, r.Dir) - size
		require.NoError(b, os.WriteFile(filepath.Join(r.Folder, "src/p0/q0/file0.go"), fmt.Append(nil, len(status)), 0o644))
		changed = append(changed, took(checkpoint))
		editBytes = bytesIn(b, r.Dir) - size
		now := r.checkpoint()
		blobBytes, since = int64(len(r.export(since, Turn{since, now}))), now
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	for unit, value := range map[string]float64{
		"ns/op": 0, "first-ms": first, "status-ms": median(status),
		"unchanged/status": median(unchanged) / median(status), "one-edit/status": median(changed) / median(status),
		"unchanged-bytes": float64(idleBytes), "one-edit-bytes": float64(editBytes), "one-edit-blob-bytes": float64(blobBytes),
	} {
		b.ReportMetric(value, unit)
	}
}
