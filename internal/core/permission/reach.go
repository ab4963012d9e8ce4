package permission

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

const (
	// parseCost is how much dearer a byte is to parse than to compare.
	parseCost = 16
	// maxNesting bounds the wrappers and shells round a command, and maxFolders the folders that "cd" may lead to.
	maxNesting = 8
	maxFolders = 16
)

// wrappers run their arguments as a command. The number says how many operands come before it.
var wrappers = map[string]int{
	".": 0, "builtin": 0, "bunx": 0, "busybox": 0, "caffeinate": 0, "command": 0, "doas": 0, "env": 0, "exec": 0,
	"fakeroot": 0, "ionice": 0, "ltrace": 0, "nice": 0, "nohup": 0, "npx": 0, "parallel": 0, "pkexec": 0, "script": 0,
	"setsid": 0, "source": 0, "stdbuf": 0, "strace": 0, "sudo": 0, "time": 0, "trap": 0, "unshare": 0, "uvx": 0,
	"watch": 0, "xargs": 0,
	"chroot": 1, "chrt": 1, "flock": 1, "runuser": 1, "ssh": 1, "su": 1, "taskset": 1, "timeout": 1,
}

var (
	// launchers are wrappers under their subcommands "run" and "exec".
	launchers  = []string{"bundle", "npm", "pipenv", "pnpm", "poetry", "uv", "yarn"}
	shells     = []string{"ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "sh", "tcsh", "zsh"}
	findRuns   = []string{"-exec", "-execdir", "-ok", "-okdir"}
	assignment = lazy.Regexp(`^\w+=`)
	scriptFlag = lazy.Regexp(`^(-[a-zA-Z]*c[a-zA-Z]*|--command)$`)
	// attached is the flag in "--command=rm x" or "-Srm x".
	attached = lazy.Regexp(`^(--[\w-]+=|-[a-zA-Z])`)
)

// reach is all that a request may run or touch, as deny rules see it.
type reach struct {
	lines    []string
	commands [][]word
	// files are resolved and in lower case.
	files [][]string
	// hidden is set if it may run something else too, and anyFile if it may touch any other file.
	hidden, anyFile bool

	folders [][]string
	names   []word
	*budget
}

func (r *request) reach() *reach {
	found := &reach{folders: [][]string{r.cwd}, budget: &r.budget}
	for _, name := range r.paths {
		found.file(r.cwd, markTilde(name))
	}
	if r.line == nil {
		found.anyFile = len(r.paths) == 0 && r.access != "" && r.call.GetKind() != "search" && !r.isTool()
		return found
	}
	if folder := r.call.GetDirectory(); folder != "" {
		found.folders[0] = resolve(r.cwd, folder)
		found.file(r.cwd, folder)
	}
	found.line(r.line, 0)
	for _, name := range found.names {
		if r.spent() {
			break
		}
		found.anyFile = found.anyFile || name.open || strings.HasPrefix(name.text, tilde) && !strings.HasPrefix(name.text+"/", tilde+"/")
		// A path may be the end of a word, as in --file=x, -fx, @x or HEAD:x.
		ends := strings.FieldsFunc(name.text, func(c rune) bool { return strings.ContainsRune("=:@,", c) })
		for _, text := range slices.Compact(append([]string{name.text, attached().ReplaceAllString(name.text, "")}, ends...)) {
			for _, folder := range found.folders {
				found.file(folder, text)
			}
		}
	}
	return found
}

func (h *reach) file(folder []string, name string) {
	if name != "" && h.spend(parseCost*(len(name)+len(folder))) && h.spend(len(strings.Join(folder, "/"))) {
		h.files = append(h.files, lower(resolve(folder, name)))
	}
}

func (h *reach) line(l *line, depth int) {
	h.lines, h.names = append(h.lines, l.text), append(h.names, l.files...)
	h.hidden = h.hidden || !l.understood
	for _, c := range l.commands {
		if len(c.words) > 0 {
			if h.names = append(h.names, c.words[1:]...); strings.Contains(c.words[0].text, "/") {
				h.names = append(h.names, c.words[0])
			}
			h.command(c.words, c.input, depth)
		}
	}
}

func (h *reach) script(w word, depth int) {
	h.hidden = h.hidden || !w.literal()
	if h.spend(parseCost * len(w.text)) {
		h.line(parseLine(strings.NewReplacer(wild, "$_", tilde, "~").Replace(w.text)), depth+1)
	}
}

func (h *reach) command(words []word, input *word, depth int) {
	if len(words) == 0 {
		return
	}
	if depth > maxNesting || !h.spend(parseCost*len(words)) {
		h.hidden = true
		return
	}
	h.commands = append(h.commands, words)
	h.hidden = h.hidden || !words[0].literal()
	name, args := program(words[0]), words[1:]
	before, wraps := wrappers[name]
	switch {
	case name == "command" && len(args) > 0 && strings.EqualFold(args[0].text, "-v"):
	case name == "xargs", name == "parallel":
		// They add arguments that nobody has seen.
		h.anyFile = true
		h.wrapped(args, 0, []word{{wild, true}}, input, depth)
	case wraps:
		h.wrapped(args, before, nil, input, depth)
	case slices.Contains(launchers, name) && len(args) > 0 && (args[0].text == "run" || args[0].text == "exec"):
		h.wrapped(args[1:], 0, nil, input, depth)
	case slices.Contains(shells, name):
		h.shell(args, input, depth)
	case name == "eval":
		h.script(word{text: strings.Join(texts(args), " ")}, depth)
	case name == "alias":
		for _, arg := range args {
			h.script(word{text: arg.text[strings.IndexByte(arg.text, '=')+1:]}, depth)
		}
	case name == "find":
		for i, arg := range args {
			if slices.Contains(findRuns, arg.text) {
				h.command(args[i+1:], nil, depth+1)
			}
		}
	case name == "cd", name == "pushd":
		h.enter(args)
	}
}

// wrapped knows no wrapper's flags, so it takes a word after a flag both as its value and as the program.
func (h *reach) wrapped(args []word, before int, added []word, input *word, depth int) {
	for i, arg := range args {
		if assignment().MatchString(arg.text) || !h.spend(len(args)) {
			continue
		}
		if strings.ContainsAny(arg.text, " \t\n;&|<>`(") {
			h.script(word{text: attached().ReplaceAllString(arg.text, "")}, depth)
		}
		if strings.HasPrefix(arg.text, "-") {
			continue
		}
		h.command(slices.Concat(args[i:], added), input, depth+1)
		if i == 0 || !strings.HasPrefix(args[i-1].text, "-") || args[i-1].text == "--" {
			if before--; before < 0 {
				return
			}
		}
	}
}

func (h *reach) shell(args []word, input *word, depth int) {
	if at := slices.IndexFunc(args, func(arg word) bool { return scriptFlag().MatchString(arg.text) }); at >= 0 {
		for _, arg := range args[at+1:] {
			h.script(arg, depth)
		}
		return
	}
	if input != nil {
		h.script(*input, depth)
	}
	// With no file to run, it runs whatever comes on its input.
	files := operands(args)
	h.hidden = h.hidden || len(files) == 0 || files[0].text == "-" || strings.HasPrefix(files[0].text, "/dev/") ||
		slices.Contains(texts(args), "-s")
	h.wrapped(args, 0, nil, nil, depth)
}

// enter adds the folders that a "cd" may lead to. Which of them a command runs in is left open.
func (h *reach) enter(args []word) {
	target := word{text: tilde}
	if len(args) > 0 {
		target = args[len(args)-1]
	}
	if 2*len(h.folders) > maxFolders || len(target.text) > maxPattern {
		h.anyFile = true
		return
	}
	for _, folder := range h.folders {
		h.folders = append(h.folders, resolve(folder, target.text))
	}
}
