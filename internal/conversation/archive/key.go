package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// CommandOf returns an import's key, with a checksum of the log and of what is changed in it. It is called before Batch.
func (a Adoption) CommandOf(key string, log []*messages.Event) *messages.CommandDone {
	sum := sha256.New()
	fmt.Fprintf(sum, "import %q %q %q", a.Name, a.Cwd, a.Labels)
	var encoded []byte
	for _, e := range log {
		// What was decoded from JSON always encodes.
		encoded, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(encoded[:0], e)
		fmt.Fprintf(sum, "%d:%s", len(encoded), encoded)
	}
	return &messages.CommandDone{Key: key, Sum: hex.EncodeToString(sum.Sum(nil))}
}
