package config

import "net"

func (b *builder) cluster(table *node) {
	c := &b.Cluster
	b.table(table, keys{
		"lease":         func(n *node) { c.Lease = b.duration(n) },
		"drain_timeout": func(n *node) { c.DrainTimeout = b.duration(n) },
		"listen":        func(n *node) { c.Listen = b.hostPort(n) },
		"ca":            func(n *node) { c.CA = b.path(n) },
		"cert":          func(n *node) { c.Cert = b.path(n) },
		"key":           func(n *node) { c.Key = b.path(n) },
	})
	if (c.CA == "") != (c.Cert == "") || (c.CA == "") != (c.Key == "") {
		b.fail(table, "%s needs all of ca, cert and key, or none", table.path)
	}
}

func (b *builder) hostPort(n *node) string {
	address := b.word(n)
	if _, _, err := net.SplitHostPort(address); err != nil {
		b.fail(n, `%s must be a host and a port, such as "0.0.0.0:7001"`, n.path)
	}
	return address
}
