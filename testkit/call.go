package testkit

import (
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// Method selects calls to an agent.
type Method string

// The methods of [driver.Provider], [driver.Conn] and [driver.Adoptable].
const (
	Start        Method = "Start"
	NewSession   Method = "NewSession"
	LoadSession  Method = "LoadSession"
	Set          Method = "Set"
	Prompt       Method = "Prompt"
	CloseSession Method = "CloseSession"
	Close        Method = "Close"
	ListSessions Method = "ListSessions"
	ReadSession  Method = "ReadSession"
)

// SetOf selects the Set calls for one field: "model", "mode" or an option's id.
func SetOf(field string) Method { return Set + " " + Method(field) }

// PromptWith selects the prompts that have this text in them. With it, sessions that
// share an agent get the right scripts in whatever order they are prompted.
func PromptWith(text string) Method { return Prompt + " " + Method(text) }

// Call is one call that an agent got.
type Call struct {
	Method Method
	// Spec is what the agent was started with.
	Spec driver.Spec
	// NativeID is empty for Start, NewSession, ListSessions and Close.
	NativeID string
	// Setting is the argument of Set.
	Setting driver.Setting
	// Content is the argument of Prompt.
	Content []*messages.Content
	// Command and Env are what a program would have been started with, after the Launch hook.
	Command, Env []string
}

// String gives the method and its setting or native id, as in "Set mode=plan" or "Prompt native-1".
func (c Call) String() string {
	if c.Method == Set {
		return string(SetOf(c.Setting.Field)) + "=" + c.Setting.Value
	}
	return strings.TrimSpace(string(c.Method) + " " + c.NativeID)
}

// Texts gives the text of each block of a prompt. That of an image or a file is empty.
func (c Call) Texts() []string {
	texts := make([]string, len(c.Content))
	for i, block := range c.Content {
		texts[i] = block.GetText()
	}
	return texts
}

func (m Method) selects(call Call) bool {
	if text, ok := strings.CutPrefix(string(m), string(PromptWith(""))); ok {
		return call.Method == Prompt && strings.Contains(strings.Join(call.Texts(), "\n"), text)
	}
	return m == call.Method || call.Method == Set && m == SetOf(call.Setting.Field)
}
