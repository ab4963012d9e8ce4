package permission

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentruntime/agentruntime/messages"
)

// policies go from the loosest to the strictest.
var policies = []messages.PermissionPolicy{0, policyAllow, policyReads, policyAsk, policyDeny}

func pick(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }

// bury hides a command among harmless ones, in ways that a shell still runs it.
func bury(t *testing.T, random *rand.Rand, command string) string {
	for range random.IntN(4) {
		form := pick(random, "ls && %s", "%s; ls", "ls | %s", "ls\n%s", "( %s )", "{ %s; }", "echo $( %s )", `echo "$( %s )"`, "cat <( %s )",
			"if ls; then %s; fi", "sh -c %q", "sudo -u me bash -lc %q", "eval %q", "ls | xargs sh -c %q")
		if strings.Contains(form, "%q") {
			quoted, err := syntax.Quote(strings.ReplaceAll(command, "\n", "; "), syntax.LangPOSIX)
			require.NoError(t, err)
			form, command = strings.Replace(form, "%q", "%s", 1), quoted
		}
		command = fmt.Sprintf(form, command)
	}
	return command
}

func TestBuriedCommandIsAlwaysDeniedAndNeverAllowed(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		line := bury(t, random, pick(random, "", "env A=b ", "nohup ", "timeout 5 ")+pick(random, "rm", "/bin/rm", `"r"m`, `r\m`)+" -f "+pick(random, "x/../secrets/a", cwd+"/secrets/a"))
		call := &messages.ToolCall{Kind: "read", Command: line}
		harmless := []string{"ls *", "echo *", "cat *"}

		require.Equal(t, Ask, Decide(policyReads, allowing(harmless...), call, cwd).Verdict, "seed %d: %s", seed, line)
		for _, pattern := range []string{"rm *", "secrets/*"} {
			rules := &messages.PermissionRules{Allow: []string{"*", "line:" + line}, Deny: []string{pattern}}
			require.Equal(t, Decision{Deny, pattern}, Decide(policies[random.IntN(len(policies))], rules, call, cwd), "seed %d: %s", seed, line)
		}
		requireLaws(t, pick(random, harmless...), call)
	}
}

// requireLaws checks what holds for any pattern and any call.
func requireLaws(t *testing.T, pattern string, call *messages.ToolCall) {
	verdict := func(policy messages.PermissionPolicy, rules *messages.PermissionRules) Verdict {
		return Decide(policy, rules, call, cwd).Verdict
	}
	both := &messages.PermissionRules{Allow: []string{pattern}, Deny: []string{pattern}}
	require.NotEqual(t, Allow, verdict(policyAsk, both), "what a pattern allows, it also denies")
	require.Equal(t, Deny, verdict(policyDeny, allowing(pattern)))
	require.NotEqual(t, Deny, verdict(policyReads, allowing(pattern)))
	require.NotEqual(t, Allow, verdict(policyAsk, denying(pattern)))
	if Validate(pattern) != nil {
		require.Equal(t, Ask, verdict(policyAsk, allowing(pattern)))
	}
	exact, err := Exact(call, cwd)
	if err != nil {
		return
	}
	require.Equal(t, Allow, verdict(policyAsk, allowing(exact...)), exact)
	require.NotEqual(t, Allow, verdict(policyAllow, denying(exact...)), exact)
	other := &messages.ToolCall{Kind: call.GetKind(), Paths: append(slices.Clone(call.GetPaths()), "/not/"+strings.Join(call.GetPaths(), "")+"/x")}
	if strings.Trim(call.GetCommand(), " \t\n") != "" {
		other.Command = call.GetCommand() + " extra"
	}
	require.Equal(t, Ask, Decide(policyAsk, allowing(exact...), other, cwd).Verdict, exact)
}

func FuzzRules(f *testing.F) {
	f.Add("go test *", "go test ./... && sh -c 'rm $(ls)' > a", "")
	f.Add("src/**", "", "src/a/../b")
	f.Add(`edit:*\*.env`, "", "~/*.env")
	f.Add("A=* git -rf *", "A=b git -rf {a,b} [c]* <<E\n$a\nE", "a")
	f.Fuzz(func(t *testing.T, pattern, command, path string) {
		requireLaws(t, pattern, &messages.ToolCall{Kind: "edit", Command: command, Paths: []string{path}})
	})
}
