package agentruntime

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/messages"
)

type contextKey struct{}

// WithKey returns a context for one call that changes something, which makes that call safe to repeat:
//
//	err := session.Reset(agentruntime.WithKey(ctx, "task-7/reset"))
//
// The same call with the same key takes effect once, even across a crash. Another call with that key
// fails with [ErrConflict]. A key belongs to its session, but the keys of calls that make or delete a
// session belong to the whole store. Calls that only read ignore it, and a prompt's own [Key] wins over it.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, contextKey{}, key)
}

// takeKey returns the context without its key, which a hook that calls the runtime must not inherit.
func takeKey(ctx context.Context) (context.Context, string) {
	key, _ := ctx.Value(contextKey{}).(string)
	if key == "" {
		return ctx, ""
	}
	return WithKey(ctx, ""), key
}

// keyed moves the context's key to a copy of the request.
func keyed(ctx context.Context, request proto.Message) (context.Context, proto.Message) {
	ctx, key := takeKey(ctx)
	command, takesKey := request.(interface{ GetKey() string })
	if _, filters := request.(*messages.ListRunsRequest); key == "" || !takesKey || filters || command.GetKey() != "" || !request.ProtoReflect().IsValid() {
		return ctx, request
	}
	copied := proto.Clone(request).ProtoReflect()
	copied.Set(copied.Descriptor().Fields().ByName("key"), protoreflect.ValueOfString(key))
	return ctx, copied.Interface()
}
