package rows

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Entry is a session's entry in the index, in parts that change at different rates.
type Entry struct {
	Session string
	Name    string
	// SealedIdentity has the labels and the working folder, from the first batch or the last that changed the labels.
	SealedIdentity []byte
	// SealedInfo is from the last batch that had an Info.
	SealedInfo []byte
	// LastSeq and UpdateTime are from the last event.
	LastSeq    uint64
	UpdateTime *timestamppb.Timestamp
}

// Decode joins the parts. The result does not refer to the entry's bytes.
//
// An entry is only a view of the log, so a damaged one hides neither its session nor the others:
// it gives what is left, with a failed execution that says why. The next Info mends it.
func (e Entry) Decode() *messages.SessionInfo {
	identity, info := e.unseal(e.SealedIdentity), e.unseal(e.SealedInfo)
	if identity == nil {
		identity = info
	}
	if info == nil {
		info = &messages.SessionInfo{Cwd: identity.GetCwd(), Execution: &messages.Execution{
			Status: messages.ExecutionStatus_EXECUTION_STATUS_FAILED,
			Cause: fault.New(fault.Store, "%v: the index entry of session %q cannot be read; "+
				"prompt the session to rebuild the entry from its log, or delete it", ErrDamaged, e.Name),
		}}
	}
	info.Id, info.Name, info.Labels = mend(e.Session), mend(e.Name), identity.GetLabels()
	info.LastSeq, info.UpdateTime = e.LastSeq, e.UpdateTime
	return info
}

// mend keeps one damaged name from making a whole list impossible to encode.
func mend(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// unseal returns nil for a damaged part.
func (e Entry) unseal(sealed []byte) *messages.SessionInfo {
	info := new(messages.SessionInfo)
	if data, ok := Unseal(e.Session, sealed); !ok || proto.Unmarshal(data, info) != nil {
		return nil
	}
	return info
}

func sealInfo(session string, info *messages.SessionInfo) ([]byte, error) {
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(make([]byte, 0, proto.Size(info)+sumBytes), info)
	if err != nil {
		return nil, fmt.Errorf("the index entry of session %q cannot be encoded: %w", session, err)
	}
	return Seal(session, data), nil
}
