package messages

// Blocks returns the message's content as the user gave it.
func (x *UserMessage) Blocks() []*Content {
	if len(x.GetContent()) > 0 {
		return x.GetContent()
	}
	return []*Content{{Block: &Content_Text{Text: x.GetText()}}}
}
