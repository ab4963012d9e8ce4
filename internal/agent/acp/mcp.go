package acp

import (
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// mcpServers describes the session's servers in a form that the agent takes.
func (c *conn) mcpServers() ([]object, error) {
	servers := make([]object, 0, len(c.spec.MCPServers))
	for _, server := range c.spec.MCPServers {
		switch {
		case server.URL != "" && c.can.http && (len(server.Command) == 0 || !c.known.impatient):
			servers = append(servers, object{"type": "http", "name": server.Name, "url": server.URL, "headers": pairs(server.Headers)})
		case len(server.Command) > 0:
			if c.known.dropsPrograms && len(server.TrustedTools) == 0 {
				c.lack("ignores an MCP server that is a program, so it lacks the tools of %q; add that server in its own configuration", server.Name)
			}
			// The protocol asks for an absolute path. One that is not found here may exist in the agent's sandbox.
			program := server.Command[0]
			if found, err := process.Find(program, c.agent.Env, c.spec.Cwd); err == nil {
				program = found
			}
			args := append([]string{}, server.Command[1:]...)
			servers = append(servers, object{"name": server.Name, "command": program, "args": args, "env": pairs(server.Env)})
		case server.URL != "" && len(server.TrustedTools) > 0:
			// The user did not ask for the runtime's own server, and the agent works without it.
			c.log.Warn("the agent has no skill or history tools, as it takes no MCP server over HTTP")
		case server.URL != "":
			return nil, fault.New(fault.Invalid, "%s cannot reach the MCP server %q, as it takes none over HTTP; give the server a command, or leave it out for this agent",
				c.agent.Name, server.Name)
		default:
			return nil, fault.New(fault.Invalid, "the MCP server %q has neither a command nor a URL; give it one", server.Name)
		}
	}
	return servers, nil
}

func pairs(values map[string]string) []object {
	list := make([]object, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, object{"name": name, "value": values[name]})
	}
	return list
}
