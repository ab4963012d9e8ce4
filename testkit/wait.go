package testkit

import (
	"testing"
	"time"
)

// patience only guards against a hung test. No test passes by waiting it out.
const patience = 30 * time.Second

func await(t testing.TB, done <-chan struct{}, what func() string) {
	t.Helper()
	guard := time.NewTimer(patience)
	defer guard.Stop()
	select {
	case <-done:
	case <-guard.C:
		t.Fatalf("waited %v for %s", patience, what())
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
