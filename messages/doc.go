// Package messages holds the runtime's commands, events and errors, generated
// from the protobuf files beside it. The library, the store and the network API
// all use these types.
//
// A message that the runtime hands out may be shared with other readers. Clone
// it before you change it.
package messages
