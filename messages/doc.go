// Package messages holds the runtime's commands, events and errors, generated
// from the protobuf files beside it. The library, the store and the network API
// all use these types.
//
// A message that the runtime hands out may be shared with other readers. Clone
// it before you change it.
//
// A message may gain fields, an enum may gain values, and the service may gain calls. To implement
// an interface of package messagesconnect, embed its UnimplementedRuntimeServiceHandler or a client.
package messages
