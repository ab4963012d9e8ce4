package rpc

// Headers between a command and its home's server. They let the server refuse a call
// that is meant for another, with no call before it. All are optional.
const (
	// VersionHeader is the sender's version, query-escaped.
	VersionHeader = "Agentruntime-Version"
	// ReplaceHeader limits a Shutdown to a server of that version, query-escaped.
	ReplaceHeader = "Agentruntime-Replace"
	// ConfigHeader is the configuration file that the caller asks for, query-escaped.
	ConfigHeader = "Agentruntime-Config"
	// PromptBytesHeader is the server's limit on a prompt.
	PromptBytesHeader = "Agentruntime-Prompt-Bytes"
	// RefusedHeader says that the call was not carried out, and that another server may take it.
	RefusedHeader = "Agentruntime-Refused"
)

// Values of RefusedHeader.
const (
	RefusedClosing = "closing"
	RefusedVersion = "version"
)
