package mail

import (
	"crypto/sha256"
	"encoding/hex"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/messages"
)

// CommandOf returns a request's key and checksum, or nil if it has no key. A prompt's key is stored with its message instead.
func CommandOf(request proto.Message) *messages.CommandDone {
	keyed, ok := request.(interface{ GetKey() string })
	if _, prompt := request.(*messages.PromptRequest); prompt || !ok || keyed.GetKey() == "" {
		return nil
	}
	meant := proto.Clone(request).ProtoReflect()
	// A repeat may name the session in another way, and come from another process.
	for _, name := range []protoreflect.Name{"session", "key", "env", "caller_servers"} {
		if field := meant.Descriptor().Fields().ByName(name); field != nil {
			meant.Clear(field)
		}
	}
	// A request that cannot be encoded has been refused already.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(meant.Descriptor().Name()), meant.Interface())
	sum := sha256.Sum256(encoded)
	return &messages.CommandDone{Key: keyed.GetKey(), Sum: hex.EncodeToString(sum[:16])}
}

// Repeat does nothing itself. Its answer is that of the command that had its call's key, if there was one.
type Repeat struct{}
