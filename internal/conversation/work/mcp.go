package work

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// titledTool starts the id of Gemini's MCP calls, whose title has the form of toolTitle.
const titledTool = "mcp_"

var toolTitle = regexp.MustCompile(`^(\S+) \((.+) MCP Server\)$`)

// readTool returns the MCP server and tool that a call names. A model writes a call's
// arguments and often its title, so neither is believed alone.
func readTool(call *messages.ToolCall, meta gjson.Result, input object) (server, tool string) {
	if call.GetMcpTool() != "" {
		return call.GetMcpServer(), call.GetMcpTool()
	}
	title, name := call.GetTitle(), first(meta, "claudeCode.toolName", "toolName")
	if name == "" && call.GetKind() == "other" {
		name = title
	}
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		if server, tool, ok = strings.Cut(rest, "__"); ok {
			return server, tool
		}
	}
	if strings.HasPrefix(call.GetId(), titledTool) {
		if match := toolTitle.FindStringSubmatch(title); match != nil {
			return match[2], match[1]
		}
	}
	server, tool = input.text("server"), input.text("tool")
	if server != "" && tool != "" && !input.get("command").Exists() &&
		slices.Contains([]string{"Tool: " + server + "/" + tool, server + ": " + tool, "mcp." + server + "." + tool}, title) {
		return server, tool
	}
	return "", ""
}
