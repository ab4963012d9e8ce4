package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/storage/pg"
	"github.com/agentruntime/agentruntime/messages"
)

const pollConfiguration = 5 * time.Second

// followConfiguration is a loop of its own, so that a disk that hangs cannot hold up the lease.
func (m *member) followConfiguration() {
	for pause(m.Life, pollConfiguration, nil) {
		m.describe(m.Life)
	}
}

func (m *member) describe(ctx context.Context) {
	agents, items := m.machine.Describe(ctx)
	items["cluster.lease"], items["cluster.drain_timeout"] = m.options.Lease.String(), m.options.DrainTimeout.String()
	if m.options.Version != "" {
		items["version"] = m.options.Version
	}
	for item, value := range items {
		items[item] = strings.ToValidUTF8(value, "\uFFFD")
	}
	m.offer.Store(&wire.Offer{Agents: agents, Items: items, Tls: m.options.TLS != nil})
}

// offerOf returns an empty offer for one that cannot be read.
func offerOf(n pg.Node) *wire.Offer {
	offer := &wire.Offer{}
	_ = proto.Unmarshal(n.Offer, offer)
	return offer
}

func (m *member) listNodes(ctx context.Context) (proto.Message, error) {
	nodes, loads, err := m.members(ctx, 0)
	if err != nil {
		return nil, err
	}
	return compare(nodes, loads), nil
}

func compare(nodes []pg.Node, loads map[string]pg.Load) *messages.ListNodesResponse {
	list, items := &messages.ListNodesResponse{}, map[string]map[string]string{}
	for _, n := range nodes {
		offer := offerOf(n)
		list.Nodes = append(list.Nodes, &messages.Node{
			Name: n.Name, JoinTime: timestamppb.New(n.Joined), LeaseLeft: durationpb.New(n.LeaseLeft), Draining: n.Draining,
			Sessions: uint64(loads[n.ID].Sessions), LiveSessions: uint64(loads[n.ID].Unfinished), Agents: offer.GetAgents(),
		})
		for item, value := range offer.GetItems() {
			if items[item] == nil {
				items[item] = map[string]string{}
			}
			items[item][n.Name] = value
		}
	}
	for _, item := range slices.Sorted(maps.Keys(items)) {
		values := items[item]
		if len(values) < len(nodes) || len(slices.Compact(slices.Sorted(maps.Values(values)))) > 1 {
			list.Differences = append(list.Differences, &messages.NodeDifference{Item: item, Values: values})
		}
	}
	return list
}
