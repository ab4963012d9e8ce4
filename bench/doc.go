// Package bench measures the runtime against its targets, on Linux.
//
// Its tests run each measurement at a tiny size and assert no timing. With the flag -full they
// run at full size and print the tables of docs/performance.md. The measurements that need the
// built binary, the peers or Codex have the build tag e2e.
package bench
