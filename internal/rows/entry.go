package rows

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
)

// Entry is a session's entry in the index, in parts that change at different rates.
type Entry struct {
	Session string
	// SealedIdentity has the name and labels, from the first batch.
	SealedIdentity []byte
	// SealedInfo is from the last batch that had an Info.
	SealedInfo []byte
	// LastSeq and UpdateTime are from the last event.
	LastSeq    uint64
	UpdateTime *timestamppb.Timestamp
}

// Decode joins the parts. The result does not refer to the entry's bytes.
func (e Entry) Decode() (*messages.SessionInfo, error) {
	var identity, info messages.SessionInfo
	if !e.unseal(e.SealedIdentity, &identity) || !e.unseal(e.SealedInfo, &info) {
		return nil, fmt.Errorf("%w: the index entry of session %q cannot be read", ErrDamaged, e.Session)
	}
	info.Id, info.Name, info.Labels = e.Session, identity.GetName(), identity.GetLabels()
	info.LastSeq, info.UpdateTime = e.LastSeq, e.UpdateTime
	return &info, nil
}

func (e Entry) unseal(sealed []byte, into *messages.SessionInfo) bool {
	data, ok := Unseal(e.Session, sealed)
	return ok && proto.Unmarshal(data, into) == nil
}

func sealInfo(session string, info *messages.SessionInfo) ([]byte, error) {
	data, err := proto.Marshal(info)
	if err != nil {
		return nil, fmt.Errorf("the index entry of session %q cannot be encoded: %w", session, err)
	}
	return Seal(session, data), nil
}
