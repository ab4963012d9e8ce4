package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const leaves = "Leave, as Ctrl-D does"

// slashVerbs are made anew for each command, as they keep their flags.
func (a *app) slashVerbs() []*cobra.Command {
	return []*cobra.Command{
		a.setVerb(), a.resetVerb(), a.switchVerb(), a.forkVerb(), a.reloadSkillsVerb(), a.skillsVerb(), a.showVerb(), a.historyVerb(),
		a.eventsVerb(), a.promptVerb(), a.stopVerb(), a.steerVerb(), a.permitVerb(), a.answerVerb(), a.parkVerb(),
		a.diffVerb(), a.rewindVerb(), a.exportVerb(), a.renameVerb(), a.runsVerb(), a.deleteVerb(), a.listVerb(),
	}
}

func (c *conversation) commands() []string {
	names := []string{"help", "quit", "exit"}
	for _, verb := range c.slashVerbs() {
		names = append(names, verb.Name())
	}
	return names
}

func (c *conversation) isCommand(word string) bool { return slices.Contains(c.commands(), word) }

func firstWord(text string) string {
	return text[:strings.IndexFunc(text+" ", unicode.IsSpace)]
}

// slash carries out a line that starts with one of our commands. Any other slash word is a skill's or the agent's.
func (c *conversation) slash(ctx context.Context, line string) (status int, known bool) {
	line, slashed := strings.CutPrefix(line, "/")
	name := firstWord(line)
	if !slashed || !c.isCommand(name) {
		return 0, false
	}
	rest := strings.TrimSpace(line[len(name):])
	switch name {
	case "quit", "exit":
		c.over = true
		return 0, true
	case "help":
		c.help()
		return 0, true
	}
	args, err := chat.Split(rest)
	if name == "steer" && rest != "" && !strings.ContainsAny(rest[:1], `-"'`) {
		args, err = []string{rest}, nil
	}
	if err != nil {
		c.Say(terminal.Red, err.Error())
		return exitUsage, true
	}
	if name == "switch" && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		args = slices.Insert(args, 0, "--agent")
	}
	if name != "list" {
		c.refresh(ctx)
		args = slices.Insert(args, 0, c.session)
	}
	status = c.runVerb(ctx, append([]string{name}, args...))
	c.over = status == exitNoSession || status == 0 && name == "delete" && c.refresh(ctx)
	return status, true
}

func (c *conversation) runVerb(ctx context.Context, args []string) int {
	a := new(*c.app)
	a.api, a.working = nil, false
	root := &cobra.Command{Use: "runtime", SilenceErrors: true, SilenceUsage: true}
	root.PersistentFlags().BoolVar(&a.json, "json", a.json, "print JSON")
	root.AddCommand(a.slashVerbs()...)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetHelpFunc(func(verb *cobra.Command, _ []string) {
		fmt.Fprintf(a.Out, "%s\n  %s\n%s", slashUse(verb), verb.Short, verb.LocalNonPersistentFlags().FlagUsages())
	})
	root.SetArgs(args)
	verb, err := root.ExecuteContextC(ctx)
	if a.api != nil {
		a.api.Close()
	}
	// Later, a delete or a rewind would undo turns that the user has not seen, and that may be another client's.
	if c.mayWait && rpc.Failure(err).GetCode() == fault.Busy && verb.Name() != "delete" && verb.Name() != "rewind" {
		c.outcome.PutOff = true
		return 0
	}
	return a.report(ctx, verb, err)
}

func slashUse(verb *cobra.Command) string {
	return "/" + strings.NewReplacer(" [NAME...]", "", " NAME", "").Replace(verb.Use)
}

func (c *conversation) help() {
	table := c.table()
	for _, verb := range c.slashVerbs() {
		table.row("/"+verb.Name(), verb.Short)
	}
	table.row("/quit", leaves)
	if c.drawn {
		table.row("", "")
		table.row("Enter", "Send the message, or queue it during a turn")
		table.row("Ctrl-S", "Steer the turn with the message")
		table.row("Alt-Enter", "Start another line")
		table.row("Up, Down", "Bring back an earlier message")
		table.row("Tab", "Complete a /word")
		table.row("Ctrl-O", "Show the last output or change whole")
		table.row("Ctrl-C", "Stop the turn, or drop the message")
	}
	_ = table.Flush()
	c.Out.Print(`
/VERB --help shows its flags. Any other /word goes to a skill or to the agent,
and so does //VERB.
`)
}
