package main

import (
	"github.com/spf13/cobra"
)

func init() { cobra.EnableCommandSorting = false }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "runtime",
		Short: "Host AI coding agents in sessions that keep their settings and their conversation",
		Long: `Host AI coding agents in sessions that keep their settings and their conversation.

Each verb talks to the server of its home, and starts one in the background if there is none.
NAME is a session's name or its id.

Exit status: 0 done, 1 failed, 2 usage, 3 timed out, 4 no such session, 130 interrupted.`,
		Example: `  runtime demo
  runtime new fix-ci --agent opencode --mode plan
  runtime prompt fix-ci "Why is CI red?"
  runtime reset fix-ci`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	flags := root.PersistentFlags()
	flags.Var(word(&a.homeFlag), "home", "`DIR` of the database and the socket (default $AGENTRUNTIME_HOME, else agentruntime in $XDG_STATE_HOME or ~/.local/state)")
	flags.Var(word(&a.configFlag), "config", "configuration `FILE` (default config.toml in the home)")
	flags.Var(parsed(a.addAddresses), "addr", "the `URL` of a remote server, or of several with commas between; the token is $AGENTRUNTIME_TOKEN")
	flags.Var(word(&a.caFlag), "ca", "a PEM `FILE` of the authorities to trust for --addr (default the system's)")
	flags.BoolVar(&a.json, "json", false, "print the API's messages as JSON, one to a line")

	return root
}

// verbsFor returns the root with the verb that a command line starts with, or else with all. To make them all takes half a millisecond.
func (a *app) verbsFor(args []string) *cobra.Command {
	root := a.root()
	for _, g := range a.groups() {
		for _, v := range g.verbs {
			if len(args) > 0 && args[0] == v.name {
				root.AddCommand(v.make())
				return root
			}
		}
	}
	guesses := map[string][]string{
		"chat": {"resume", "continue"}, "delete": {"rm", "remove"}, "list": {"ps", "status"}, "show": {"status", "info"}, "stop": {"cancel", "kill"},
	}
	for _, g := range a.groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, v := range g.verbs {
			cmd := v.make()
			cmd.GroupID, cmd.SuggestFor = g.title, guesses[v.name]
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(setUp)
	root.SetCompletionCommandGroupID(setUp)
	root.AddCommand(a.demoAgentVerb())
	a.completeNames(root)
	return root
}

type verb struct {
	name string
	make func() *cobra.Command
}

// group is the verbs for one job, in the order of their use.
type group struct {
	title string
	verbs []verb
}

const setUp = "Try it and set it up:"

func (a *app) groups() []group {
	return []group{
		{"Start a session:", []verb{{"chat", a.chatVerb}, {"new", a.newVerb}, {"exec", a.execVerb}, {"adopt", a.adoptVerb}, {"fork", a.forkVerb}}},
		{"Work with its agent:", []verb{{"prompt", a.promptVerb}, {"steer", a.steerVerb}, {"permit", a.permitVerb}, {"answer", a.answerVerb}, {"wait", a.waitVerb}, {"stop", a.stopVerb}}},
		{"Change a session:", []verb{
			{"set", a.setVerb}, {"switch", a.switchVerb}, {"reset", a.resetVerb},
			{"rewind", a.rewindVerb}, {"reload-skills", a.reloadSkillsVerb}, {"rename", a.renameVerb}, {"park", a.parkVerb}, {"delete", a.deleteVerb},
		}},
		{"Find sessions:", []verb{{"list", a.listVerb}, {"search", a.searchVerb}, {"watch", a.watchVerb}}},
		{"Look at one:", []verb{{"show", a.showVerb}, {"history", a.historyVerb}, {"diff", a.diffVerb}, {"runs", a.runsVerb}, {"skills", a.skillsVerb}, {"events", a.eventsVerb}}},
		{"Work from a browser or an editor:", []verb{{"web", a.webVerb}, {"acp", a.acpVerb}}},
		{"Move and back up:", []verb{{"export", a.exportVerb}, {"import", a.importVerb}, {"backup", a.backupVerb}}},
		{"Run the server:", []verb{{"serve", a.serveVerb}, {"shutdown", a.shutdownVerb}, {"nodes", a.nodesVerb}}},
		{setUp, []verb{{"demo", a.demoVerb}, {"doctor", a.doctorVerb}, {"version", a.versionVerb}}},
	}
}
