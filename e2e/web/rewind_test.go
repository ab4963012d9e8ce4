//go:build e2e && linux

package web

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func rewoundTurnsAreStruckOut(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	s.Prompt("kept").RequireCompleted()
	site.Agent.Next(testkit.Prompt, testkit.Send(&messages.ToolCall{Id: "1", Title: "edit", Status: "completed"}))
	s.Prompt("undone").RequireCompleted()
	p := site.visit(t, b, s)
	p.sees(".user", "undone")

	_, err := s.Rewind(t.Context(), agentruntime.RewindOptions{KeepFiles: true})
	require.NoError(t, err)
	s.Prompt("later").RequireCompleted()

	p.sees(".user", "later")
	p.sees(".boundary", "Rewound to just before run")
	assert.Equal(t, []string{"kept", "later"}, p.texts(".user:not(.rewound) .text"))
	assert.Equal(t, []string{"undone"}, p.texts(".user.rewound .text"))
	assert.Equal(t, []string{"edit"}, p.texts(".tool.rewound .title"))
}
