// Package node tests a server on PostgreSQL: its password, and how it closes as a node of a cluster.
// It stands apart from package faults, in whose namespace PostgreSQL starts only for root.
package node
