package state

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	tailRunes = 64
	// A shorter tail, such as "yes", could turn up inside any other message.
	distinctTail = 16
	// followed ends the tail of a text that has attachments after it, which an agent may replay as more text.
	followed = " "
	// Only the end of a replayed message is kept, so attachments larger than this can push the text out.
	mostAttached = 8 << 10
)

// Tail returns the end of a message's last text, in the form in which it is looked for in a
// replay. It is empty if a replay could not be relied on to show it.
func Tail(content []*messages.Content) string {
	mark, attached := "", 0
	for _, block := range slices.Backward(content) {
		if _, isText := block.GetBlock().(*messages.Content_Text); !isText {
			mark = followed
			if attached += len(block.GetImage().GetData()) + len(block.GetFile().GetData()) + len(block.GetFile().GetUri()); attached > mostAttached {
				return ""
			}
		}
		text := strings.TrimRightFunc(block.GetText(), unicode.IsSpace)
		text = strings.ToValidUTF8(text[max(0, len(text)-16*tailRunes):], "")
		if tail := []rune(squeeze(text)); len(tail) > 0 {
			return string(tail[max(0, len(tail)-tailRunes):]) + mark
		}
	}
	return ""
}

// Missing returns how many of the native session's last accepted turns a replay lacks.
func (n *Native) Missing(userMessages []string) int {
	replayed := make([]string, len(userMessages))
	for i, message := range userMessages {
		replayed[i] = squeeze(message)
	}
	turns := n.GetTurns()
	for i := range slices.Backward(turns) {
		if showsLast(replayed, turns[:i+1]) {
			return len(turns) - 1 - i
		}
	}
	return len(turns)
}

// showsLast reports whether a replay has the last of these turns.
func showsLast(replayed []string, turns []*Turn) bool {
	return oftenEnough(replayed, turns) && oftenEnough(sinceOtherWords(replayed, turns))
}

// oftenEnough reports whether the last turn's words are found as often as they were sent.
func oftenEnough(replayed []string, turns []*Turn) bool {
	last := turns[len(turns)-1]
	tail, anywhere := last.sought()
	wanted, found := 0, 0
	for _, turn := range turns {
		if turn.GetTail() == tail || anywhere && turn.GetTail() == tail+followed {
			wanted++
		}
	}
	for _, message := range replayed {
		found += last.timesIn(message)
	}
	return tail == "" || found >= max(wanted, int(last.GetRepeats())+1)
}

// sinceOtherWords drops all before the newest turn that differs from the last. What a
// replay shows earlier than that is an older message, or a handoff that quotes one.
func sinceOtherWords(replayed []string, turns []*Turn) ([]string, []*Turn) {
	tail, _ := turns[len(turns)-1].sought()
	for at, turn := range slices.Backward(turns) {
		if other, _ := turn.sought(); other == tail || other == "" {
			continue
		}
		for i, message := range slices.Backward(replayed) {
			if turn.timesIn(message) > 0 {
				return replayed[i:], turns[at:]
			}
		}
		break
	}
	return replayed, turns
}

// sought returns the text to look for, and whether it may be anywhere in a message or only at its end.
func (t *Turn) sought() (tail string, anywhere bool) {
	tail, isFollowed := strings.CutSuffix(t.GetTail(), followed)
	return tail, isFollowed || len(tail) >= distinctTail
}

func (t *Turn) timesIn(message string) int {
	switch tail, anywhere := t.sought(); {
	case anywhere:
		return strings.Count(message, tail)
	case strings.HasSuffix(message, tail):
		return 1
	}
	return 0
}

// squeeze removes white space, which agents trim and join in ways of their own.
func squeeze(text string) string {
	return strings.Join(strings.Fields(text), "")
}
