// Package node tests a server on PostgreSQL: its password, and how it closes as a node of a cluster.
package node
