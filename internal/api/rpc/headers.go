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
	// RemoteHeader says that a call on the socket was passed on from a port, and has a remote caller's rights.
	RemoteHeader = "Agentruntime-Remote"
	// SessionHeader is the id of the session that a Watch or a Wait follows.
	SessionHeader = "Agentruntime-Session"
	// RefusedHeader says that the call was not carried out, and that another server may take it.
	RefusedHeader = "Agentruntime-Refused"
)

// HealthPath starts the paths of the health service, which needs no token.
const HealthPath = "/grpc.health.v1.Health/"

// Values of RefusedHeader.
const (
	RefusedClosing = "closing"
	RefusedVersion = "version"
)
