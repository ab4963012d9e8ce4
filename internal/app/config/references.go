package config

// reference reads a name, and checks it once the whole file has been read.
func (b *builder) reference(n *node, check func(name string)) string {
	name := b.word(n)
	b.references = append(b.references, func() { check(name) })
	return name
}

func (b *builder) agentName(n *node) string {
	return b.reference(n, func(name string) {
		if !b.agents[name] {
			b.fail(n, "%s names the unknown agent %q; the agents are: %s", n.path, name, names(b.agents))
		}
	})
}

func (b *builder) serverName(n *node) string {
	return b.reference(n, func(name string) {
		if _, ok := b.Runtime.MCPServers[name]; !ok {
			b.fail(n, "%s names the unknown MCP server %q; those in [mcp_servers] are: %s", n.path, name, names(b.Runtime.MCPServers))
		}
	})
}

func (b *builder) profileName(n *node) string {
	return b.reference(n, func(name string) {
		if _, ok := b.Runtime.Profiles[name]; !ok {
			b.fail(n, "%s names the unknown profile %q; those in [profiles] are: %s", n.path, name, names(b.Runtime.Profiles))
		}
	})
}
