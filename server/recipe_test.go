package server_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
)

// releasedRecipe is the hook in the first release's manual, word for word. Servers have it still, so never change it.
func releasedRecipe(folderOf func(string) string) server.Options {
	return server.Options{
		Authorize: func(ctx context.Context, call *server.Call) error {
			tenant := tenantOf(ctx)
			switch r := call.Request.(type) {
			case *messages.CreateSessionRequest:
				r.Labels, r.Cwd = map[string]string{"tenant": tenant}, folderOf(tenant)
			case *messages.ImportRequest:
				r.Labels, r.Cwd = map[string]string{"tenant": tenant}, folderOf(tenant)
			case *messages.ListSessionsRequest:
				r.Labels = map[string]string{"tenant": tenant}
			case *messages.BackupRequest, *messages.ListNodesRequest:
				return errors.New("this call is for operators")
			}
			if call.Session != nil && call.Session.GetLabels()["tenant"] != tenant {
				return agentruntime.ErrNotFound
			}
			return nil
		},
	}
}

// recipe is the hook in today's manual.
func recipe(folderOf func(string) string) server.Options {
	return server.Options{
		Decides: server.Checks,
		Authorize: func(ctx context.Context, call *server.Call) error {
			tenant := tenantOf(ctx)
			call.Tenant = tenant
			own := map[string]string{"tenant": tenant}
			switch r := call.Request.(type) {
			case *messages.CreateSessionRequest:
				r.Labels, r.Cwd = own, folderOf(tenant)
			case *messages.ImportRequest:
				r.Labels, r.Cwd = own, folderOf(tenant)
			case *messages.ListSessionsRequest:
				r.Labels = own
			case *messages.WatchSessionsRequest:
				r.Labels = own
			case *messages.SearchRequest:
				r.Labels = own
			case *messages.BackupRequest, *messages.ListNodesRequest:
				return errors.New("this call is for operators")
			}
			if call.Session != nil && call.Session.GetLabels()["tenant"] != tenant {
				return agentruntime.ErrNotFound
			}
			uses, err := call.Uses(ctx)
			if err == nil && !uses.Within(allowedFor(tenant)) {
				return errors.New("that needs an agent, profile, MCP server or check that is not yours")
			}
			return err
		},
	}
}

func TestTheManualHasTheRecipeThatIsTested(t *testing.T) {
	source, err := os.ReadFile("recipe_test.go")
	require.NoError(t, err)
	manual, err := os.ReadFile("../docs/api.md")
	require.NoError(t, err)
	tested := regexp.MustCompile(`(?s)\n\t\tDecides:.*?\n\t\t},\n`).Find(source)
	require.NotEmpty(t, tested)
	require.Contains(t, string(manual), strings.ReplaceAll(string(tested), "\n\t\t", "\n"))
}
