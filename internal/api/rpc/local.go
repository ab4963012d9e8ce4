package rpc

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// LocalField returns a field that the request has set and that only the server's own user may set, or nil.
func LocalField(request proto.Message) protoreflect.FieldDescriptor {
	message := request.ProtoReflect()
	for _, name := range []protoreflect.Name{"env", "caller_servers", "additional_directories"} {
		if field := message.Descriptor().Fields().ByName(name); field != nil && message.Has(field) {
			return field
		}
	}
	return nil
}
