package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/agentruntime/agentruntime/messages"
)

// CommandOf returns an import's key, with a checksum of the log and of what is changed in it.
func (a Adoption) CommandOf(key string, log *Log) *messages.CommandDone {
	sum := sha256.Sum256(fmt.Appendf(nil, "import %q %q %q %x", a.Name, a.Cwd, a.Labels, log.sum))
	return &messages.CommandDone{Key: key, Sum: hex.EncodeToString(sum[:])}
}
