// Package agentruntime hosts AI coding agents in durable sessions.
//
// A session keeps its settings and its conversation when its agent crashes,
// forgets, fills its context or falls back to its defaults, and when the host
// itself is killed. Where it cannot, it fails with an error that says why.
//
// [Open] returns a [Runtime], which makes each [Session]. A prompt starts a
// [Run]. All three are safe for concurrent use. Cancelling a context only stops
// the waiting: [Run.Stop] stops a run.
package agentruntime
