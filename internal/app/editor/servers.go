package editor

import (
	"encoding/json"

	"github.com/agentruntime/agentruntime/messages"
)

type pairs []struct{ Name, Value string }

func (p pairs) byName() map[string]string {
	values := map[string]string{}
	for _, pair := range p {
		values[pair.Name] = pair.Value
	}
	return values
}

// mcpServers reads the editor's servers. A missing list counts as an empty one, which takes away those of an earlier editor.
func (s *server) mcpServers(c *call) (*messages.CallerServers, error) {
	var listed []struct {
		Type, Name, Command, URL string
		Args                     []string
		Env, Headers             pairs
	}
	if list := c.params.Get("mcpServers"); list.Exists() {
		if err := json.Unmarshal([]byte(list.Raw), &listed); err != nil {
			return nil, refusal(invalidParams, `"mcpServers" must be a list of servers, each with "args" as a list, and "env" or "headers" as a list of names and values`)
		}
	}
	if s.Env == nil {
		if len(listed) > 0 {
			return nil, refusal(internalError, "a remote server takes no MCP server from an editor; turn %q off for this agent, and name one from the server's configuration with --mcp", listed[0].Name)
		}
		return nil, nil
	}
	servers := &messages.CallerServers{}
	for _, item := range listed {
		server := &messages.CallerServer{Name: item.Name}
		switch {
		case item.Type == "http" && item.URL != "":
			server.Url, server.Headers = item.URL, item.Headers.byName()
		case (item.Type == "" || item.Type == "stdio") && item.Command != "":
			server.Command, server.Env = append([]string{item.Command}, item.Args...), item.Env.byName()
		default:
			return nil, refusal(internalError, `the MCP server %q needs a command, or the type "http" and a URL; the runtime passes on no other kind`, item.Name)
		}
		servers.Servers = append(servers.Servers, server)
	}
	return servers, nil
}
