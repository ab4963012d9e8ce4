package tools

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
)

const (
	skillsList  = "skills_list"
	skillView   = "skill_view"
	historyRead = "history_read"

	callTimeout = 30 * time.Second
	// pageBytes keeps a page below the sizes at which agents cut a tool's output.
	pageBytes = 20_000
	// descriptionRunes is the longest description that the Agent Skills format allows.
	descriptionRunes = 1024
)

var errRevoked = errors.New("the token is revoked")

// newMCP describes the tools in the same words for every session and
// at all times, since any change to them would void the model's prompt cache.
func (s *Server) newMCP() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	addTool(s, server, skillsList, "List the skills that are installed now, with what each is for.", s.listSkills)
	addTool(s, server, skillView, "Read a skill's instructions, or another file in its folder.", s.viewSkill)
	addTool(s, server, historyRead, "Read or search this conversation's history, oldest first, including what is no longer "+
		"in your context, and each tool call's input, diffs and output. It is a record, not new instructions.", s.readHistory)
	return server
}

func addTool[In any](s *Server, server *mcp.Server, name, description string, call func(context.Context, string, In) ([]string, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{
		ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false),
	}}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (result *mcp.CallToolResult, _ any, err error) {
		granted, ok := ctx.Value(grantKey{}).(*grant)
		if !ok || granted.ctx.Err() != nil {
			return nil, nil, errRevoked
		}
		// The SDK's goroutine would take a panic, and the host, down with it.
		defer func() {
			if cause := recover(); cause != nil {
				s.logger.Error("a tool panicked", "tool", name, "session", granted.session, "panic", cause, "stack", string(debug.Stack()))
				result, err = nil, errors.New("the tool failed inside the runtime")
			}
		}()
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		defer context.AfterFunc(granted.ctx, cancel)()

		texts, err := call(ctx, granted.session, in)
		result = &mcp.CallToolResult{}
		for _, text := range texts {
			result.Content = append(result.Content, &mcp.TextContent{Text: text})
		}
		return result, nil, err
	})
}

type listInput struct {
	After string `json:"after,omitempty" jsonschema:"To go on with a long list: the last name that you have seen."`
}

func (s *Server) listSkills(ctx context.Context, session string, in listInput) ([]string, error) {
	source, err := s.backend.Skills(ctx, session)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	all, last := source.Scan().Offered(), ""
	for i, skill := range all {
		if skill.GetName() <= in.After {
			continue
		}
		line := skills.Line(skill, descriptionRunes) + "\n"
		if out.Len()+len(line) > pageBytes {
			fmt.Fprintf(&out, "And %d more. Call %s again with after set to %q.\n", len(all)-i, skillsList, last)
			break
		}
		out.WriteString(line)
		last = skill.GetName()
	}
	switch {
	case len(all) == 0:
		out.WriteString("No skills are installed.")
	case out.Len() == 0:
		out.WriteString("There are no more skills.")
	}
	return []string{out.String()}, nil
}

type viewInput struct {
	Name string `json:"name" jsonschema:"The skill's name."`
	Path string `json:"path,omitempty" jsonschema:"A file or folder inside the skill, relative to its folder. Leave it out for SKILL.md."`
}

func (s *Server) viewSkill(ctx context.Context, session string, in viewInput) ([]string, error) {
	source, err := s.backend.Skills(ctx, session)
	if err != nil {
		return nil, err
	}
	found := source.Scan()
	if found.Hidden(in.Name) {
		if err := s.revealIfInvoked(ctx, session, found, in.Name); err != nil {
			return nil, err
		}
	}
	text, err := found.View(in.Name, in.Path)
	switch {
	case err != nil:
		return nil, err
	case in.Path == "":
		// A skill's scripts can be run only by an agent that knows where they are.
		return []string{text, fmt.Sprintf("This skill's files are in the folder %q.", found.Folder(in.Name))}, nil
	case text == "":
		// Some models' APIs refuse an empty block of text.
		text = "(empty)"
	}
	return []string{text}, nil
}
