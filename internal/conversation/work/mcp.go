package work

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// titledTool starts the id of Gemini's MCP calls. The id goes on with "SERVER_TOOL__",
// and the title starts with the tool's name, which tells where to split those two.
const titledTool = "mcp_"

// readTool returns the MCP server and tool that a call names. A model writes a call's
// arguments and often its title, so neither is believed alone.
// Wrapped says that the input names them too, and has the tool's own arguments inside.
func readTool(call *messages.ToolCall, meta gjson.Result, input object) (server, tool string, wrapped bool) {
	if call.GetMcpTool() != "" {
		return call.GetMcpServer(), call.GetMcpTool(), false
	}
	title, name := call.GetTitle(), first(meta, "claudeCode.toolName", "toolName")
	if name == "" && call.GetKind() == "other" {
		name = title
	}
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		if server, tool, ok = strings.Cut(rest, "__"); ok {
			return server, tool, false
		}
	}
	if rest, ok := strings.CutPrefix(call.GetId(), titledTool); ok {
		tool, _, _ = strings.Cut(title, "(")
		tool = strings.TrimSpace(tool)
		if server, _, ok = strings.Cut(rest, "_"+tool+"__"); ok {
			return server, tool, false
		}
	}
	server, tool = input.text("server"), input.text("tool")
	if server != "" && tool != "" && !input.get("command").Exists() &&
		slices.Contains([]string{"Tool: " + server + "/" + tool, server + ": " + tool, "mcp." + server + "." + tool}, title) {
		return server, tool, true
	}
	return "", "", false
}
