package engine

import (
	"fmt"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// A name, a key or a label is indexed, and an index entry has a limited size.
	indexedBytes = 1024
	// Instructions and a check's command may become a program's argument, which Linux holds to 128 KiB.
	textBytes = 64 << 10
	// All but prompts are copied into checkpoints and the index.
	requestBytes = 4 << 20
	blocks       = 10_000
)

// Accept checks a request, but for what depends on the machine. It returns a copy, since the
// actors keep the request after a caller who stops waiting may have changed it.
func (e *Reader) Accept(request proto.Message) (proto.Message, error) {
	request = proto.Clone(request)
	return request, validate(request, e.Limits)
}

// Validate makes the checks of Do, for what reaches the store by another way.
func (e *Reader) Validate(request proto.Message) error {
	err := validate(request, e.Limits)
	if create, ok := request.(*messages.CreateSessionRequest); ok && err == nil {
		return checkFolders(create)
	}
	return err
}

// validate refuses a request that could not be carried out or stored. It mends invalid UTF-8 in a prompt or a query.
func validate(request proto.Message, l limits.Limits) error {
	if err := validServers(mail.CallerOf(request).Servers); err != nil {
		return err
	}
	if keyed, ok := request.(interface{ GetKey() string }); ok {
		if err := indexable("the key", keyed.GetKey()); err != nil {
			return err
		}
	}
	switch r := request.(type) {
	case nil:
		return fault.NoRequest(request)
	case *messages.PromptRequest:
		if r.GetTimeout() != nil && (!r.GetTimeout().IsValid() || r.GetTimeout().AsDuration() <= 0) {
			return fault.New(fault.Invalid, "the time-out must be more than zero; leave it out for none")
		}
		return first(validContent(r.GetContent(), l), validOptions(r.GetOptions()))
	case *messages.SteerRequest:
		return validContent(r.GetContent(), l)
	case *messages.CreateSessionRequest:
		return first(validInstructions(r.GetInstructions()), encodable(r), validName(r.GetName()), validLabels(r.GetLabels()), indexable("the conversation's id", r.GetAdopt()),
			validBudget(r.GetBudget()), notNegative("the time-out for requests", r.GetRequestTimeout()),
			validSettings(r.GetConfig()), validPolicy(r.GetPermissions()), validRules(r.GetRules()), validQuestions(r.GetQuestions()))
	case *messages.ListConversationsRequest:
		return first(encodable(r), validLabels(r.GetLabels()))
	case *messages.SetRequest:
		return first(validInstructions(r.GetInstructions()), encodable(r), validRelabelling(r),
			validBudget(r.GetBudget()), notNegative("the time-out for requests", r.GetRequestTimeout()),
			validSettings(r.GetConfig()), validPolicy(r.GetPermissions()), validRules(r.GetRules()))
	case *messages.RenameRequest:
		if r.GetName() == "" {
			return fault.New(fault.Invalid, "the new name is empty; give one")
		}
		return validName(r.GetName())
	case *messages.DeleteSessionRequest:
		return notNegative("the age to delete from", r.GetOlderThan())
	case *messages.AnswerRequest:
		if r.GetDecline() && len(r.GetValues().GetFields()) > 0 {
			return fault.New(fault.Invalid, "the request both answers and declines; do one of the two")
		}
		return encodable(r)
	case *messages.SwitchRequest:
		return first(encodable(r), validSettings(r.GetConfig()))
	case *messages.ForkRequest:
		return first(validName(r.GetName()), validLabels(r.GetLabels()))
	case *messages.ListSessionsRequest:
		return first(validLabels(r.GetLabels()), validState(r.GetState()))
	case *messages.WatchSessionsRequest:
		return first(validLabels(r.GetLabels()), indexable("the cursor", r.GetCursor()))
	case *messages.SearchRequest:
		r.Query = strings.ReplaceAll(strings.ToValidUTF8(r.GetQuery(), " "), "\x00", " ")
		return first(validLabels(r.GetLabels()), indexable("the page token", r.GetPageToken()), plainText("the query", r.GetQuery(), textBytes))
	}
	return nil
}

func first(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func encodable(request proto.Message) error {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return fault.New(fault.Invalid, "the request holds text that is not valid UTF-8: %v", err)
	}
	if len(encoded) > requestBytes {
		return fault.New(fault.Limit, "the request is over the limit of %s; only a prompt may be larger", limits.Size(requestBytes))
	}
	return nil
}

func validContent(content []*messages.Content, l limits.Limits) error {
	if len(content) > blocks {
		return fault.New(fault.Limit, "the prompt has %d blocks, and the limit is %d; join some", len(content), blocks)
	}
	total, empty := 0, true
	for i, block := range content {
		switch b := block.GetBlock().(type) {
		case *messages.Content_Text:
			total, empty = total+len(b.Text), empty && strings.TrimSpace(b.Text) == ""
		case *messages.Content_Image:
			if len(b.Image.GetData()) == 0 || !strings.HasPrefix(b.Image.GetMimeType(), "image/") {
				return fault.New(fault.Invalid, "block %d of the prompt is an image, and needs data and a type such as image/png", i+1)
			}
			total, empty = total+len(b.Image.GetData()), false
		case *messages.Content_File:
			if b.File.GetUri() == "" {
				return fault.New(fault.Invalid, "block %d of the prompt is a file, and needs a URI", i+1)
			}
			total, empty = total+len(b.File.GetData())+len(b.File.GetUri())+len(b.File.GetName()), false
		default:
			return fault.New(fault.Invalid, "block %d of the prompt is neither text, an image nor a file", i+1)
		}
		event.MendText(block)
	}
	switch {
	case empty:
		return fault.New(fault.Invalid, "the prompt is empty; give it some text, an image or a file")
	case total > l.PromptBytes:
		return fault.New(fault.Limit, "the prompt has %d bytes, and the limit is %s; put it in a file, and have the agent read that",
			total, limits.Size(l.PromptBytes))
	}
	return nil
}

func validName(name string) error {
	if strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp) }) {
		return fault.New(fault.Invalid, "the name %q has a character that cannot be printed; choose one without", name)
	}
	return indexable("the name", name)
}

func validLabels(labels map[string]string) error {
	for key, value := range labels {
		if key == "" {
			return fault.New(fault.Invalid, "a label has no key; write it as KEY=VALUE")
		}
		if err := first(indexable("a label's key", key), indexable(fmt.Sprintf("the label %q", key), value)); err != nil {
			return err
		}
	}
	return nil
}

func indexable(what, text string) error { return plainText(what, text, indexedBytes) }

func plainText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fault.New(fault.Limit, "%s has %d bytes, and the limit is %d; shorten it", what, len(text), limit)
	case !storable(text):
		return fault.New(fault.Invalid, "%s must be valid UTF-8 with no NUL", what)
	}
	return nil
}

func validServers(brought *messages.CallerServers) error {
	for _, server := range brought.GetServers() {
		if server.GetName() == "" || (len(server.GetCommand()) > 0) == (server.GetUrl() != "") {
			return fault.New(fault.Invalid, "the MCP server %q needs a name, and either a command or a URL", server.GetName())
		}
	}
	return nil
}

func validSettings(config *messages.Settings) error {
	if _, ok := config.GetOptions()[""]; ok {
		return fault.New(fault.Invalid, "an option has no id; write it as ID=VALUE")
	}
	for field, value := range map[string]string{settings.Model: config.GetModel(), settings.Mode: config.GetMode()} {
		if option, ok := config.GetOptions()[field]; ok && value != "" && option != value {
			return fault.New(fault.Invalid, "the %s is given as %q, and as the option %q; leave the option out", field, value, option)
		}
	}
	return nil
}

func validPolicy(policy messages.PermissionPolicy) error {
	if _, ok := messages.PermissionPolicy_name[int32(policy)]; !ok {
		return fault.New(fault.Invalid, "%d is not a permission policy; choose ask, reads, allow or deny", int32(policy))
	}
	return nil
}

func validRules(rules *messages.PermissionRules) error {
	if _, err := permission.Merge(nil, rules, nil); err != nil {
		return fault.From(err, fault.Invalid)
	}
	return nil
}

func validQuestions(policy messages.QuestionPolicy) error {
	if _, ok := messages.QuestionPolicy_name[int32(policy)]; !ok {
		return fault.New(fault.Invalid, "%d is not a policy for questions; leave it out to have them declined", int32(policy))
	}
	return nil
}
