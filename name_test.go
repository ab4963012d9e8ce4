package agentruntime_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestNoSessionCanTakeAnothersIDAsItsName(t *testing.T) {
	k := testkit.New(t)
	s := afterOneTurn(k, agentruntime.SessionOptions{Name: "first"})
	taken := fault.NameTaken(s.ID()).GetCode()

	requireCode(t, dropResult(k.Runtime.NewSession(k.Context(), agentruntime.SessionOptions{Name: s.ID(), Agent: testkit.AgentName})), taken)
	requireCode(t, dropResult(s.Fork(k.Context(), s.ID(), 0)), taken)
	requireCode(t, dropResult(k.Runtime.Import(k.Context(), bytes.NewReader(exported(t, s.Session)), agentruntime.ImportOptions{Name: s.ID()})), taken)

	require.Len(t, collect(t, k.Runtime.List(k.Context(), nil)), 1)
}
