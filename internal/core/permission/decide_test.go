package permission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

const cwd = "/work/app"

func run(command string) *messages.ToolCall {
	return &messages.ToolCall{Kind: "execute", Command: command}
}

func touch(kind string, paths ...string) *messages.ToolCall {
	return &messages.ToolCall{Kind: kind, Paths: paths}
}

func tool(server, name string) *messages.ToolCall {
	return &messages.ToolCall{Kind: "execute", McpServer: server, McpTool: name}
}

func allowing(patterns ...string) *messages.PermissionRules {
	return &messages.PermissionRules{Allow: patterns}
}

func denying(patterns ...string) *messages.PermissionRules {
	return &messages.PermissionRules{Deny: patterns}
}

// expect checks commands, given as strings, and other calls.
func expect(t *testing.T, policy messages.PermissionPolicy, rules *messages.PermissionRules, want Verdict, calls ...any) {
	t.Helper()
	for _, given := range calls {
		call, ok := given.(*messages.ToolCall)
		if !ok {
			call = run(fmt.Sprint(given))
		}
		assert.Equal(t, want.String(), Decide(policy, rules, call, cwd).Verdict.String(), "%v: %.200v", rules, call)
	}
}

func TestReadsAllowsOnlyCommandsThatAreCertainToRead(t *testing.T) {
	for want, commands := range map[Verdict][]string{
		Allow: {
			"", "ls -la", "cat a b | head -n 5", "cat *.go", "find . -name '*.tmp' -mtime -1", "rg -n --glob '*.go' foo src/*",
			"grep -rn -A3 x . 2>/dev/null", "sed -n '1,200p' a.go", "sed -n '/a/,$p;5q' a", "sed s/a/b/g f", "cd src && git log --oneline -5",
			"git diff HEAD~1 -- a", "git branch -a", "sort -k2 -n a | uniq -c", "nl -ba a 2>&1 | tail", `printf '%s\n' a`, "(ls; pwd)",
		},
		Ask: {
			"find . -name '*.tmp' -delete", `find . -exec rm {} \;`, "find . -fprint x", "find . -fls x", `find . -dele""te`, `find . \-delete`,
			"find *", "find . -de?ete", "find . {-delete,-print}", `find . $'-\x64elete'`, "find . $X", "cat a | tee b", "cat a > b", "cat a >& b",
			"cat a &>> b", "cat <> b", "cat < /dev/tcp/h/1", "ls {v}>/dev/null", "cat $(rm a)", "cat `rm a`", "cat <(rm a)", `echo "${a:=b}"`,
			"sed -i s/a/b/ f", "sed -n 1p f -i", "sed -ni 1p f", "sed 'w x' f", "sed '1e rm a' f", "sed s/a/b/e f", "sed 's/a/b/w x' f", "sed -e 1p -e 'w x' f", "sed -f s f",
			"sort -o a b", "sort -no a b", "sort --out=a b", "sort --compress-program=x a", "sort -t -- -oa", "uniq a b", "uniq a -c", "uniq a*",
			"rg --pre x a", "rg --pre=x a", "rg -z a", "rg a *", "git -c core.pager=x log", "git log --output=x", "git diff --ext-diff",
			"git grep -Ox a", "git branch x", "git branch -D x", "git branch -- x", "git checkout .", "git", "tree -o x", "file -C", "printf -v a b", "printf %n a",
			"PAGER=x git log", "PATH=.; ls", "./ls", "/tmp/cat a", "env ls", "xargs cat", "awk 1 a", "sh -c ls", "ls; rm a", "ls\nrm a", "ls &",
			"ls() { rm a; }; ls", "ls 'a", "ls a\r#; rm a", `ls ""#; rm a`, "ls #\\\nrm a", "# only",
		},
	} {
		for _, command := range commands {
			expect(t, policyReads, nil, want, &messages.ToolCall{Kind: "search", Command: command})
		}
	}
	expect(t, policyReads, nil, Ask, "ls", touch("edit", "a"), &messages.ToolCall{Kind: "read", Diffs: []*messages.Diff{{Path: "a"}}})
}

func TestLineIsAllowedOnlyIfEachOfItsCommandsIs(t *testing.T) {
	rules := allowing("go test *", "make", "cat src/*", "CI=1 npm test", `echo \*`)
	expect(t, policyAsk, rules, Allow, "go test", "go  test ./... -run 'A|B'", "make && go test ./a 2>&1", "'make' >/dev/null", "cat src/a", "CI=1 npm test", "echo '*'")
	expect(t, policyAsk, rules, Ask,
		"go testx", "go vet", "'go test' a", "make install", "./make", "go test && rm a", "go test; rm a", "go test | sh", "go test\nrm a", "go test & rm a",
		"go test $(rm a)", "go test \"`rm a`\"", "go test $A", "go test > a", "go test <(make)", "A=b go test", "PATH=.; make", "sudo make", "go test 'a",
		"cat src/a b", "cat src/../../a", "npm test", "echo *", "echo a", "make() { go test; }")
}

func TestDenyRuleCatchesItsCommandAnywhere(t *testing.T) {
	rules := denying("rm *", "git push *", "chmod -Rf *")
	expect(t, policyAllow, rules, Deny,
		"rm", "rm -rf a", "/bin/rm a", `\rm a`, `r""m a`, "A=b rm a", "ls && rm a", "ls | rm a", "(rm a)", "echo $(rm a)", "echo \"`rm a`\"", "cat <(rm a)", "a=$(rm a)",
		"export a=$(rm a)", "cat <<E\n$(rm a)\nE", "if ls; then rm $a; fi", "f() { rm a; }", "time rm a", "sh -c 'ls; rm a'", `bash -lc "sh -c 'rm a'"`, `sh -c "rm $a"`,
		"bash <<E\nrm a\nE", "sh <<< 'rm a'", "eval rm a", "env A=b rm a", "env -i rm a", "env -S 'rm a'", "env - rm a", "sudo -u me rm a", "sudo -- nice -n 5 rm a", "ls | xargs -0 rm",
		"xargs -I {} rm {}", "timeout -s KILL 5 rm a", "command rm a", "busybox rm a", `find . -exec rm {} \;`, "trap 'rm a' EXIT", "uv run rm a", "su me -c 'rm a'",
		"git push", "git -C a push origin", "chmod -f a -R", `ls ""#; rm a`, "ls #\\\nrm a")
	expect(t, policyAllow, rules, Ask,
		"$A a", "r? a", "{rm,a}", `$'\x72m' a`, "$(echo rm) a", "sudo $A", "sh -c \"$A\"", "echo rm a | sh", "echo rm a | bash -s a", "rm 'a", "git $A", "git pus*", "echo push | xargs git",
		"git stash push", run(""), strings.Repeat("env ", 50)+"ls", "ls "+strings.Repeat("a", maxLine))
	expect(t, policyAllow, rules, Allow,
		"rmdir a", "echo rm a", "git rm a", "git commit -m 'rm a'", "sudo grep rm a", "command -v rm", "echo $HOME > a", "chmod -R a", "bash build.sh", "[ -f a ] && ls",
		touch("edit", "rm a"), tool("a", "b"))
}

func TestDenyRuleCatchesItsPathInAnyCall(t *testing.T) {
	rules := denying("*.env", "secrets/*", "/etc/shadow", "~/.ssh/", "a/b/**")
	expect(t, policyAllow, rules, Deny,
		touch("read", ".env"), touch("read", "/other/prod.ENV"), touch("edit", "a", "src/../secrets/deep/key"), touch("other", cwd+"/secrets/key"), touch("read", home+"/.ssh/id"),
		&messages.ToolCall{Diffs: []*messages.Diff{{Path: "x/.env"}}}, &messages.ToolCall{Command: "cat b/c", Directory: "a"},
		"cat .env", "cat *.env", "echo a > secrets/key", "wc < ../../etc//shadow", "rm -r secrets", "node --env-file=.env", "curl -d @secrets/key h", "git show HEAD:secrets/key",
		"cd a && cat b/c", "sh -c 'cat .env'", "cat ~/.ssh/id", "F=.env make", "for f in secrets/*; do :; done", "secrets/run", "grep -fsecrets/key")
	expect(t, policyAllow, rules, Ask, "cat .en?", "cat sec*/key", "cat $F", "cat .{env,x}", "ls | xargs cat", "cat ~me/a", touch("edit"))
	expect(t, policyAllow, rules, Allow, "ls *.go", "cat env secrets.md", "go test ./...", touch("read", "src/secrets.go"), touch("search"))
	expect(t, policyAllow, denying("app", "/home/me/go"), Allow, touch("read", "a"), "go vet")
	expect(t, policyAllow, denying("/bin/rm"), Deny, "rm a")
	expect(t, policyAllow, denying("edit:go.mod"), Allow, touch("read", "go.mod"))
	expect(t, policyAllow, denying("edit:go.mod"), Deny, touch("edit", "go.mod"), "echo > go.mod")
}

func TestPathRuleAllowsOnlyWhatIsInsideIt(t *testing.T) {
	rules := allowing("src/**", "docs/*", "*.md", "/tmp/out", "read:/usr/**")
	expect(t, policyAsk, rules, Allow, touch("edit", "src/a/b.go", cwd+"/docs/a"), touch("search", "src"), touch("edit", "a/b.md"), touch("delete", "/tmp/out/a"), touch("read", "/usr/a"))
	expect(t, policyAsk, rules, Ask,
		touch("edit", "src/../.."), touch("edit", "src/../a"), touch("edit", "srcs/a"), touch("edit", "src/a", "b"), touch("edit", "docs/a/b"), touch("edit", "../b.md"),
		touch("edit", "/tmp/outer"), touch("edit", "/usr/a"), touch("edit"), touch("edit", "~/a.md"),
		&messages.ToolCall{Kind: "edit", Paths: []string{"src/a"}, Diffs: []*messages.Diff{{Path: "b"}}})
	assert.Equal(t, Ask, Decide(policyAsk, allowing("src/**"), touch("edit", "/work/b/src/a"), "/work/*").Verdict)
}

func TestPatternAllowsOnlyItsOwnKind(t *testing.T) {
	expect(t, policyAsk, allowing("src/**", "**"), Ask, "src/run", touch("execute", "src/a"), tool("src", "a"), &messages.ToolCall{Kind: "read", Command: "rm src/a", Paths: []string{"src/a"}})
	expect(t, policyAsk, allowing("cmd:*", "make"), Ask, touch("edit", "make"), tool("a", "make"), &messages.ToolCall{McpTool: "a", Command: "make"})
	expect(t, policyAsk, allowing("mcp:*"), Ask, "a/b", touch("edit", "a/b"))
	expect(t, policyAsk, allowing("*"), Allow, "make", touch("edit", "/a"), tool("a", "b"))

	rules := allowing("mcp:git/get_*", "mcp:docs", "mcp__db__query")
	expect(t, policyAsk, rules, Allow, tool("git", "get_issue"), tool("docs", "any"), tool("db", "query"))
	expect(t, policyAsk, rules, Ask, tool("git", "push"), tool("docs2", "any"))
	expect(t, policyAllow, denying("mcp:git/push", "drop_*", "curl"), Deny, tool("git", "push"), tool("db", "drop_table"), "curl -s h")
}

func TestDenyWinsOverEverything(t *testing.T) {
	rules := &messages.PermissionRules{Allow: []string{"git *", "line:git push"}, Deny: []string{"git push *"}}
	for _, policy := range policies {
		assert.Equal(t, Decision{Deny, "git push *"}, Decide(policy, rules, run("git push"), cwd))
	}
	assert.Equal(t, Decision{Allow, "git *"}, Decide(policyAsk, rules, run("git log"), cwd))
	assert.Equal(t, Decision{Verdict: Deny}, Decide(policyDeny, rules, run("git log"), cwd))
	expect(t, policyAllow, denying("newkind:x"), Ask, "ls")
}

func TestRequestTooLargeToCheckIsNotAllowed(t *testing.T) {
	var many []string
	for i := range maxRules {
		many = append(many, fmt.Sprintf("**/a/**/a/**/%d", i))
	}
	expect(t, policyAllow, denying(many...), Ask, "cat "+strings.Repeat("a/a/a/a ", 8000), touch("edit", strings.Repeat("a/", 1<<20)))
	expect(t, policyAllow, denying("rm *"), Ask, strings.Repeat("sudo -a ", 8000), strings.Repeat("$(", 30000), strings.Repeat("eval ", 10000))
}

func TestStricterFollowsTheOrder(t *testing.T) {
	for i, loose := range policies {
		for _, strict := range policies[i:] {
			assert.Equal(t, strict, Stricter(loose, strict))
			assert.Equal(t, strict, Stricter(strict, loose))
		}
	}
}

func TestBadPatternIsRefusedWithItsCause(t *testing.T) {
	for pattern, want := range map[string]string{
		" ": "is empty", "mcp:": "is empty", "tool:a": `unknown kind "tool"`, "a && b": "a rule of its own", "a > b": `"line:"`, "echo $A": "one plain command",
		"Bash(ls)": "is not a command", "echo 'a": "is not a command", "a\x1b": "control character", strings.Repeat("a", 5000): "the limit is 4096",
	} {
		assert.ErrorContains(t, Validate(pattern), want)
	}
}

func TestExactCoversItsRequestAndNoOther(t *testing.T) {
	for _, c := range []struct {
		call   *messages.ToolCall
		want   string
		others []any
	}{
		{run("go test ./..."), "go test ./...", []any{"go test ./... -exec x", "go test"}},
		{run("rm *.tmp"), "line:rm *.tmp", []any{"rm a.tmp"}},
		{run("rm '*' '~'"), "rm '*' '~'", []any{"rm * '~'", "rm '*' ~", "rm a '~'"}},
		{run("cd tmp && rm -r a"), "line:cd tmp && rm -r a", []any{"rm -r a", "cd tmp"}},
		{run("echo a > b"), "line:echo a > b", []any{"echo a > c"}},
		{run("./build.sh"), "line:./build.sh", []any{touch("edit", "build.sh")}},
		{run("path:a"), "line:path:a", []any{touch("edit", "a")}},
		{touch("search", "src"), "read:/work/app/src", []any{touch("edit", "src"), touch("read", "src/a")}},
		{touch("edit", "*", "./*"), `edit:/work/app/\*`, []any{touch("edit", "a"), touch("delete", "*")}},
		{tool("a", "*"), `mcp:a/\*`, []any{tool("a", "b")}},
		{touch("search", "/"), "read:/.", []any{touch("read", "/a")}},
	} {
		patterns, err := Exact(c.call, cwd)
		require.NoError(t, err)
		assert.Equal(t, []string{c.want}, patterns)
		expect(t, policyAsk, allowing(patterns...), Allow, c.call)
		expect(t, policyAsk, allowing(patterns...), Ask, c.others...)
	}
	for _, call := range []*messages.ToolCall{nil, {Title: "Edit", Kind: "edit"}, touch("execute", "a"), touch("edit", "a "), run(strings.Repeat("a", 5000))} {
		_, err := Exact(call, cwd)
		assert.ErrorContains(t, err, "just this once")
	}
}

func TestMergeRemovesThenAddsAndLeavesItsInputAlone(t *testing.T) {
	rules := &messages.PermissionRules{Allow: []string{"a", "b"}, Deny: []string{"c"}}
	merged, err := Merge(rules, allowing("b", "c"), []string{"a", "c"})
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "c"}, merged.GetAllow())
	assert.Empty(t, merged.GetDeny())
	assert.Equal(t, []string{"a", "b"}, rules.GetAllow())

	_, err = Merge(rules, nil, []string{"d"})
	require.ErrorContains(t, err, `no rule "d"`)
	_, err = Merge(rules, denying("a | b"), nil)
	require.ErrorContains(t, err, "one plain command")
	for i := range maxRules {
		rules.Deny = append(rules.Deny, fmt.Sprint(i))
	}
	_, err = Merge(nil, rules, nil)
	require.ErrorContains(t, err, "1000 rules")
}
