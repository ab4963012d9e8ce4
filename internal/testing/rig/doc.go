// Package rig is what the end-to-end tests share: the built binary, scratch homes, the real agents,
// and a network namespace to keep them in. All of it needs Linux and the build tag e2e.
package rig
