package main

import (
	"github.com/spf13/cobra"
)

// Within a group, the verbs stay in the order of their use.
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

	group := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, verb := range verbs {
			verb.GroupID = title
			root.AddCommand(verb)
		}
	}
	group("Start a session:", a.chatVerb(), a.newVerb(), a.execVerb(), a.adoptVerb(), a.forkVerb())
	group("Work with its agent:", a.promptVerb(), a.steerVerb(), a.permitVerb(), a.answerVerb(), a.waitVerb(), a.stopVerb())
	group("Change a session:", a.setVerb(), a.switchVerb(), a.resetVerb(), a.rewindVerb(), a.reloadSkillsVerb(), a.renameVerb(), a.parkVerb(), a.deleteVerb())
	group("Find sessions:", a.listVerb(), a.searchVerb(), a.watchVerb())
	group("Look at one:", a.showVerb(), a.historyVerb(), a.diffVerb(), a.runsVerb(), a.skillsVerb(), a.eventsVerb())
	group("Work from a browser or an editor:", a.webVerb(), a.acpVerb())
	group("Move and back up:", a.exportVerb(), a.importVerb(), a.backupVerb())
	group("Run the server:", a.serveVerb(), a.shutdownVerb(), a.nodesVerb())
	const setUp = "Try it and set it up:"
	group(setUp, a.demoVerb(), a.doctorVerb(), a.versionVerb())
	root.SetHelpCommandGroupID(setUp)
	root.SetCompletionCommandGroupID(setUp)
	root.AddCommand(a.demoAgentVerb())
	a.completeNames(root)
	return root
}
