//go:build linux && !e2e

package bench

import (
	"testing"

	"go.uber.org/goleak"
)

func runTests(m *testing.M) { goleak.VerifyTestMain(m) }

func peerMeasurements() []measurement { return nil }
