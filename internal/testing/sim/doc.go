// Package sim is a deterministic simulation of the runtime's real actors. It consists of tests.
//
// One thing runs at a time: an actor with one message, or a task up to its next wait. A seed
// picks what runs next, the users' commands, and the faults of the agents, the store and the
// host. The promises are checked as things happen, against a ledger of what is really stored and
// what the agents really know. Then the faults stop, and everything must come to rest.
//
//	go test ./internal/testing/sim -seeds 100000 -first 2001
//	go test ./internal/testing/sim -run TestEverySeed -seed 17 -v
//
// The second command replays one seed, and prints its trace.
package sim
