// Package messages holds the runtime's commands, events and errors, generated
// from the protobuf files beside it. The library, the store and the network API
// all use these types.
//
// A message that the runtime hands out may be shared with other readers. Clone
// it before you change it.
//
// Messages may gain fields, enums values, and the service calls. To implement an interface
// of package messagesconnect, embed its UnimplementedRuntimeServiceHandler or a client.
package messages
