package main

import "github.com/agentruntime/agentruntime/internal/app/chat"

// overtaken is a dialog that left the terminal with no answer from here. The user's next line may still be meant for it.
// The zero value is none.
type overtaken struct {
	dialog dialog
	// told says that a later dialog has held a line back for it.
	told bool
}

// holdsAnswer reports whether a line for a later dialog is to be held back. It says so once.
func (o *overtaken) holdsAnswer() bool {
	hold := o.dialog != nil && !o.told
	o.told = true
	return hold
}

// holdsMessage says why a line is not to be sent as a message, or returns "". It says so once, so that the line can be sent again.
func (o *overtaken) holdsMessage(line string) (why string) {
	was := *o
	*o = overtaken{}
	switch asked, _ := was.dialog.(*questionDialog); {
	case was.dialog == nil:
	case chat.IsAnswer(line):
		return chat.TooLate
	case asked != nil && asked.Field() != nil && !was.told && line != "" && line[0] != '/':
		return "the question is gone, so that was not sent; enter it again to send it as a message"
	}
	return ""
}

// lastOvertaken is the keyboard's in a chat, which has an asker for each run.
func (k *asker) lastOvertaken() *overtaken {
	if keyboard := k.keyboard(); keyboard != nil {
		return &keyboard.overtaken
	}
	return &k.overtaken
}
