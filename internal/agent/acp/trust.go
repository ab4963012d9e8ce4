package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// toolNaming is how an agent names an MCP tool when it asks for permission. A model can give a
// command or a file any title, so a title counts only with evidence that the model cannot write.
type toolNaming struct {
	// declared is the form of the name in the call's metadata. It is enough alone.
	declared string
	// asksEarly says that a request may overtake its call, and lacks the metadata. Such an agent
	// gives the kind "other" only to calls whose title is the tool's name.
	asksEarly bool

	// title is the form of the first title of a call that never had a built-in tool's kind.
	title string
	// marked asks for the agent's own mark of an MCP tool instead, as it gives them such a kind too.
	marked bool
	// askedTitle is the form of the title in the request.
	askedTitle string
	// titlePath is where the model can write a title of its own, and must not have.
	titlePath string
	// idPrefix is the form of the start of the call's id.
	idPrefix string
	// callPrefix is the form of the start of the title that a call with arguments may have instead.
	callPrefix string
	// serverPath is where the request names the server.
	serverPath string
}

func (n toolNaming) trusts(servers []driver.MCPServer, call seenCall, asked *update) bool {
	for _, server := range servers {
		for _, tool := range server.TrustedTools {
			if n.names(server.Name, tool, call, asked) {
				return !n.ambiguous(servers, server.Name, tool)
			}
		}
	}
	return false
}

func (n toolNaming) names(server, tool string, call seenCall, asked *update) bool {
	fill := strings.NewReplacer("{server}", server, "{tool}", tool).Replace
	switch {
	case call.ended:
		return false
	case n.asksEarly && call.declared == "":
		return !call.builtIn && asked.kind == "other" && asked.title == fill(n.declared)
	case n.declared != "":
		return call.declared == fill(n.declared) && slices.Contains([]string{"", "other", "read", "search"}, call.kind)
	case n.marked:
		return call.marked && call.firstTitle == fill(n.title) && call.title == call.firstTitle && !asked.all.Get("rawInput.command").Exists()
	}
	titled := n.title != "" && call.firstTitle == fill(n.title) || n.callPrefix != "" && strings.HasPrefix(call.firstTitle, fill(n.callPrefix))
	return titled && !call.builtIn &&
		(n.askedTitle == "" || asked.title == fill(n.askedTitle)) &&
		(n.titlePath == "" || !asked.all.Get(n.titlePath).Exists()) &&
		strings.HasPrefix(call.id, fill(n.idPrefix)) &&
		(n.serverPath == "" || asked.all.Get(n.serverPath).Str == server)
}

// label sets a call's MCP server and tool where a title such as "wiki_find" is all that names
// them. A reader of the log could not split it, as it does not know the servers.
func (n toolNaming) label(call *messages.ToolCall, servers []driver.MCPServer, seen seenCall, u *update) {
	if n.idPrefix == "" && !strings.HasPrefix(n.title, "{server}") || seen.builtIn || u.title != seen.firstTitle ||
		n.titlePath != "" && u.all.Get(n.titlePath).Exists() {
		return
	}
	for _, server := range servers {
		if tool, ok := n.toolOf(server.Name, seen, u); ok && !n.ambiguous(servers, server.Name, tool) {
			call.McpServer, call.McpTool = server.Name, tool
		}
	}
}

func (n toolNaming) toolOf(server string, seen seenCall, u *update) (tool string, ok bool) {
	before, after, _ := strings.Cut(strings.ReplaceAll(cmp.Or(n.idPrefix, n.title), "{server}", server), "{tool}")
	if n.idPrefix == "" {
		return strings.CutPrefix(strings.Clone(u.title), before)
	}
	rest, ok := strings.CutPrefix(seen.id, before)
	tool, _, _ = strings.Cut(rest, after)
	return tool, ok && n.names(server, tool, seen, u)
}

// ambiguous reports whether another server's tool could have the same name, as "view" of
// "runtime_skill" has that of "skill_view" of "runtime".
func (n toolNaming) ambiguous(servers []driver.MCPServer, server, tool string) bool {
	form := cmp.Or(n.declared, n.idPrefix, n.title)
	name := strings.NewReplacer("{server}", server, "{tool}", tool).Replace(form)
	matches := 0
	for _, other := range servers {
		before, after, _ := strings.Cut(strings.ReplaceAll(form, "{server}", other.Name), "{tool}")
		if strings.HasPrefix(name, before) && strings.HasSuffix(name, after) {
			matches++
		}
	}
	return matches > 1
}
