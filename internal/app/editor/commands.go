package editor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// command is a slash command, as the editor lists it.
type command struct{ name, description, hint string }

// builtIn is a command that is carried out here, and starts no run. It returns the reply.
type builtIn struct {
	command
	do func(s *session, arguments []string) (string, error)
}

func builtIns() []builtIn {
	return []builtIn{
		{command{"reset", "Give the agent a fresh context, with the same settings", ""}, (*session).reset},
		{command{"reload-skills", "Tell the agent of the skills that were added or removed", ""}, (*session).reloadSkills},
		{command{"switch", "Move the conversation to another agent", "agent or profile"}, (*session).switchTo},
	}
}

// ownCommand ignores what else comes with a command, as some editors attach the open file to every prompt.
func ownCommand(content []*messages.Content) (*builtIn, []string) {
	at := slices.IndexFunc(content, func(block *messages.Content) bool { return strings.TrimSpace(block.GetText()) != "" })
	if at < 0 || !strings.HasPrefix(strings.TrimSpace(content[at].GetText()), "/") {
		return nil, nil
	}
	words := strings.Fields(content[at].GetText())
	for _, own := range builtIns() {
		if words[0] == "/"+own.name {
			return &own, words[1:]
		}
	}
	return nil, nil
}

func (s *session) carryOut(ctx context.Context, own *builtIn, arguments []string) (object, error) {
	stopping := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(stopping)
		// A reload takes no time, and may overlap a run that is not this prompt's to stop.
		if own.name != "reload-skills" {
			_, _ = s.Running.Stop(s.life, &messages.StopRequest{Session: s.key})
		}
	})
	reply, err := own.do(s, arguments)
	if !disarm() {
		<-stopping // A stop that is still on its way might hit the next prompt.
	}
	switch {
	case rpc.Failure(err).GetCode() == fault.Stopped:
		return stopped("cancelled"), nil
	case err != nil:
		return nil, err
	}
	// The follower does the same, but perhaps only after the response.
	_, _ = s.refreshSettings(s.life)
	_ = s.refreshCommands(s.life)
	s.show(say(reply))
	return stopped("end_turn"), nil
}

func (s *session) reset(arguments []string) (string, error) {
	restart := slices.Equal(arguments, []string{"--restart"})
	if len(arguments) > 0 && !restart {
		return "", refusal(invalidParams, "nothing was reset; write /reset alone, or /reset --restart to restart the agent too")
	}
	_, err := s.API.Reset(s.life, &messages.ResetRequest{Session: s.key, Restart: restart, Env: s.Env, CallerServers: s.servers.Load()})
	return "The context is fresh, and the settings are the same.", err
}

func (s *session) reloadSkills(arguments []string) (string, error) {
	if len(arguments) > 0 {
		return "", refusal(invalidParams, "nothing was reloaded; write /reload-skills alone")
	}
	reload, err := s.API.ReloadSkills(s.life, &messages.ReloadSkillsRequest{Session: s.key})
	// Editors show Markdown, where a line ends only after two spaces.
	return strings.ReplaceAll(skills.Report(reload), "\n", "  \n"), err
}

// switchTo takes a bare name for a profile's if there is one, as a list of fallbacks does.
func (s *session) switchTo(arguments []string) (string, error) {
	kinds := []string{"--profile", "--agent"}
	if len(arguments) > 0 && slices.Contains(kinds, arguments[0]) {
		kinds, arguments = arguments[:1], arguments[1:]
	}
	if len(arguments) == 0 {
		return "", refusal(invalidParams, "nothing was switched; write /switch and the name of an agent or a profile")
	}
	name := strings.Join(arguments, " ")
	var causes []string
	for _, kind := range kinds {
		request := &messages.SwitchRequest{Session: s.key, Profile: name, Env: s.Env, CallerServers: s.servers.Load()}
		if kind == "--agent" {
			request.Agent, request.Profile = name, ""
		}
		response, err := s.API.Switch(s.life, request)
		if failure := rpc.Failure(err); failure.GetCode() == fault.Invalid {
			causes = append(causes, failure.GetMessage())
			continue
		}
		return "The conversation goes on with " + response.GetSession().GetAgent() + ".", err
	}
	return "", fault.New(fault.Invalid, "%s", strings.Join(slices.Compact(causes), "\n"))
}

// refreshCommands tells the editor of any change. Agents list the skills that they find themselves, and those are shown once.
func (s *session) refreshCommands(ctx context.Context) error {
	s.showing.Lock()
	defer s.showing.Unlock()
	found, err := s.Running.ListSkills(ctx, &messages.ListSkillsRequest{Session: s.key})
	if err != nil && s.commands != nil {
		return err
	}
	var commands []command
	listed := map[string]bool{}
	add := func(c command) {
		if !listed[c.name] {
			commands, listed[c.name] = append(commands, c), true
		}
	}
	for _, own := range builtIns() {
		add(own.command)
	}
	for _, skill := range found.GetSkills() {
		add(command{skill.GetName(), skill.GetDescription(), "arguments"})
	}
	offered := s.agentCommands[s.agent]
	for _, name := range offered.GetNames() {
		if description := offered.GetDescriptions()[name]; description != "" {
			add(command{name, description, offered.GetHints()[name]})
		} else {
			// Older logs have only the names, so any such command may take input.
			add(command{name, "A command of " + s.agent, cmp.Or(offered.GetHints()[name], "arguments")})
		}
	}
	if !slices.Equal(commands, s.commands) {
		s.commands = commands
		s.show(commandsUpdate(commands))
	}
	return err
}

func commandsUpdate(commands []command) object {
	list := make([]object, len(commands))
	for i, c := range commands {
		if list[i] = (object{"name": c.name, "description": c.description}); c.hint != "" {
			list[i]["input"] = object{"hint": c.hint}
		}
	}
	return object{"sessionUpdate": "available_commands_update", "availableCommands": list}
}
