// Package editor tests "runtime acp" with a real client and real agents, and holds every
// frame that the runtime sends to the protocol's schema. Its tests have the build tag e2e.
package editor
