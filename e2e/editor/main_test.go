//go:build e2e && linux

package editor

import (
	"testing"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
