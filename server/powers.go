package server

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Powers are things that a caller could do to its own sessions, and that a hook which
// looks only at whose session it is would let pass unseen. See [Options.Decides].
type Powers uint

// The powers, which combine with |.
const (
	// Labels is changing a session's labels, which may hand it to another tenant.
	Labels Powers = 1 << iota
	// Names is renaming a session, which may take a name from another tenant's range.
	Names
	// Limits is changing a session's budget, or choosing its request time-out.
	Limits
	// Checks is naming a configured check, which runs a command in the session's folder.
	Checks
	// Purges is deleting the agents' own copies of a conversation.
	Purges
	// Adoptions is listing and adopting the conversations in an agent's own record, which may be anyone's.
	Adoptions
)

var powerNames = map[Powers]string{Labels: "Labels", Names: "Names", Limits: "Limits", Checks: "Checks", Purges: "Purges", Adoptions: "Adoptions"}

// fields says what each field of a request needs.
type fields map[protoreflect.Name]Powers

// free returns fields that need no power.
func free(names string) fields { return fields{}.and(0, names) }

func (f fields) and(needed Powers, names string) fields {
	for name := range strings.FieldsSeq(names) {
		f[protoreflect.Name(name)] = needed
	}
	return f
}

// requests lists all that a caller may send to a server with a hook. A call or a field that is missing is refused,
// so a later addition to the API stays shut until someone has thought about the hooks that know nothing of it.
// Some that are free here have guards of their own: see beyondHook, scopeKey and rpc.LocalField.
var requests = map[protoreflect.Name]fields{
	"CreateSessionRequest": free("name agent profile cwd labels config permissions mcp_servers env caller_servers questions rules "+
		"additional_directories workspace instructions budget key").and(Limits, "request_timeout").and(Adoptions, "adopt"),
	"GetSessionRequest":    free("session"),
	"ListSessionsRequest":  free("labels page_size page_token state"),
	"WatchSessionsRequest": free("labels cursor"),
	"SearchRequest":        free("query labels page_size page_token"),
	"RenameRequest":        free("session key").and(Names, "name"),
	"DeleteSessionRequest": free("session if_idle older_than key").and(Purges, "purge"),

	"ListConversationsRequest": free("").and(Adoptions, "agent profile cwd labels env"),

	"PromptRequest":   free("session content key timeout env caller_servers options"),
	"RunOptions":      free("carry_on max_turns schema").and(Checks, "until check check_timeout"),
	"StopRequest":     free("session run all key"),
	"SteerRequest":    free("session content key"),
	"ListRunsRequest": free("session key page_size page_token"),
	"WaitRequest":     free("session run"),
	"PermitRequest":   free("session request allow option_id always key"),
	"AnswerRequest":   free("session question values decline key"),

	"SetRequest": free("session config unset permissions env caller_servers rules remove_rules instructions key").
		and(Labels, "labels remove_labels").and(Limits, "budget request_timeout"),
	"ResetRequest":  free("session restart env caller_servers key"),
	"ParkRequest":   free("session when_idle key"),
	"SwitchRequest": free("session agent profile config env caller_servers key"),
	"ForkRequest":   free("session name run cwd labels key"),
	"DiffRequest":   free("session run stat"),
	"RewindRequest": free("session run force keep_files key"),

	"ReloadSkillsRequest": free("session key"),
	"ListSkillsRequest":   free("session"),
	"HistoryRequest":      free("session page_size page_token"),
	"WatchRequest":        free("session after follow run as_stored heartbeat"),
	"ExportRequest":       free("session"),
	"ImportRequest":       free("data name cwd labels key"),
	"BackupRequest":       free(""),
	"ListNodesRequest":    free(""),
	"GetServerRequest":    free(""),
	"ShutdownRequest":     free("if_idle"),
}

// allow refuses a request that needs a power which the hook does not decide.
func (p Powers) allow(request protoreflect.Message) (err error) {
	message := request.Descriptor()
	if message.ParentFile().Package() != messages.File_agentruntime_v1_service_proto.Package() {
		return nil // gRPC's reflection
	}
	known, ok := requests[message.Name()]
	if !ok {
		return fault.New(fault.Forbidden, "only the server's own user may send a %s", message.Name())
	}
	request.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch needed, ok := known[field.Name()]; {
		case !ok:
			err = fault.New(fault.Forbidden, "only the server's own user may send %s; do without", field.Name())
		case p&needed != needed:
			err = undecided(needed, string(field.Name())+" in a "+string(message.Name()))
		case field.Message() != nil && requests[field.Message().Name()] != nil:
			err = p.allow(value.Message())
		}
		return err == nil
	})
	return err
}

func undecided(needed Powers, what string) error {
	return fault.New(fault.Forbidden, "this server does not take %s; do without, or ask its operator to check that in Authorize and add %s to Options.Decides",
		what, powerNames[needed])
}
