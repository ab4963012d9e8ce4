package permission

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// readers are the programs that can be certain to only read, each with the test that its arguments must pass.
// A test lists what is safe, so a flag that is new or shortened is asked about.
var readers = map[string]func(args []word) bool{
	"basename": anything, "cat": anything, "cd": anything, "cmp": anything, "comm": anything, "cut": anything,
	"df": anything, "diff": anything, "dirname": anything, "du": anything, "echo": anything, "false": anything,
	"fold": anything, "head": anything, "id": anything, "jq": anything, "ls": anything, "md5sum": anything,
	"nl": anything, "od": anything, "paste": anything, "pwd": anything, "readlink": anything, "realpath": anything,
	"rev": anything, "sha1sum": anything, "sha256sum": anything, "stat": anything, "tac": anything, "tail": anything,
	"tr": anything, "true": anything, "uname": anything, "wc": anything, "which": anything, "whoami": anything,

	"grep": grep, "egrep": grep, "fgrep": grep,
	"rg": flags("0FHILNPSUabchilnopqsuvwx.", "ABCEMTdefgjmrt", searchFlags+` case-sensitive column files follow glob heading hidden
		iglob json max-columns max-depth max-filesize multiline no-heading no-ignore no-ignore-vcs no-line-number pcre2
		replace smart-case sort sortr stats trim type type-list type-not unrestricted vimgrep`),
	"sort": flags("MRVbcdfghinrsuz", "kt", "field-separator human-numeric-sort ignore-case key numeric-sort reverse stable unique version-sort"),
	"tree": flags("CDFadfhilnprstu", "", "dirsfirst filelimit gitignore noreport prune", "-I", "-L", "-P"),
	"file": flags("Lbhik", "", "brief mime mime-encoding mime-type"),
	"find": flags("", "", "", strings.Fields(`-H -L -P -a -amin -and -atime -cmin -ctime -depth -empty -executable -false -follow
		-group -ilname -iname -inum -ipath -iregex -iwholename -links -lname -ls -maxdepth -mindepth -mmin -mount -mtime
		-name -newer -newermt -not -o -or -path -perm -print -print0 -printf -prune -quit -readable -regex -regextype
		-samefile -size -true -type -user -wholename -writable -xdev -xtype`)...),
	"printf": printf, "uniq": uniq, "sed": sed, "git": git,
}

const searchFlags = `after-context before-context color context count files-with-matches files-without-match fixed-strings
	ignore-case invert-match line-number line-regexp max-count no-filename no-messages null only-matching quiet regexp
	text with-filename word-regexp`

const (
	// Seds differ on a slash after a backslash or in brackets, so sedText has neither.
	sedText  = `[^/\\\[\n\x00\x01]*`
	sedPlace = `(\d+|\$|/` + sedText + `/)`
)

var (
	grep = flags("EFGHILPRZabchilnoqrsvwxz", "ABCefm", searchFlags+" binary-files exclude exclude-dir extended-regexp include perl-regexp recursive")

	gitHistory = flags("CMRabipsuwz", "GLSUn", `abbrev abbrev-commit after all author before branches cached check color date decorate
		diff-filter exit-code first-parent follow format full-history graph grep ignore-all-space max-count merge-base merges
		name-only name-status no-color no-ext-diff no-merges no-patch numstat oneline patch pretty quiet raw reverse
		shortstat since skip staged stat summary tags unified until word-diff`)
	gitBranch  = flags("arv", "", "all list remotes show-current verbose")
	gitReaders = map[string]func([]word) bool{
		"diff": gitHistory, "log": gitHistory, "show": gitHistory,
		"blame":     flags("CMelpsw", "L", "date line-porcelain porcelain"),
		"grep":      flags("EFHILPchilnoqvw", "ABCe", searchFlags+" cached extended-regexp name-only untracked"),
		"ls-files":  flags("cdimostz", "", "cached deleted exclude-standard ignored modified others stage"),
		"ls-tree":   flags("dlrtz", "", "full-tree long name-only"),
		"rev-parse": flags("q", "", "abbrev-ref git-dir is-inside-work-tree short show-toplevel verify"),
		"status":    flags("bsvz", "u", "branch ignored porcelain short untracked-files"),
		// With a name it makes a branch.
		"branch": func(args []word) bool { return gitBranch(args) && len(afterFlags(args)) == 0 },
	}

	number    = lazy.Regexp(`^-\d+[kMG]?$`)
	uniqFlag  = lazy.Regexp(`^-[cdiu]+$`)
	sedFlag   = lazy.Regexp(`^(-[Enr]+|--quiet)$`)
	sedScript = lazy.Regexp(`^( *(` + sedPlace + `(,(` + sedPlace + `|\+\d+))?)? *([dpq=]|s/` + sedText + `/` + sedText + `/[gip]*) *(;|$))+$`)
)

func (l *line) readOnly() bool {
	return l.plain && !slices.ContainsFunc(l.commands, func(c command) bool {
		safe, known := readers[c.words[0].text]
		return !known || len(c.env) > 0 || !safe(c.words[1:])
	})
}

// anything is for a program that has no way to write or to run another.
func anything([]word) bool { return true }

// flags accepts the letters in bare, those in valued with a value attached, the long flags and the whole words.
// It tests every word that starts with a dash, even a value or one after "--", so it cannot be misled about which is which.
func flags(bare, valued, long string, whole ...string) func([]word) bool {
	longs := append(strings.Fields(long), "")
	unsafe := func(arg word) bool {
		switch name, isLong := strings.CutPrefix(arg.text, "--"); {
		case strings.HasPrefix(arg.text, wild):
			return true // It may match a file that is named like a flag.
		case !isFlag(arg.text), number().MatchString(arg.text), slices.Contains(whole, arg.text):
			return false
		case isLong:
			name, _, _ = strings.Cut(name, "=")
			return !slices.Contains(longs, name)
		}
		rest := strings.TrimLeft(arg.text[1:], bare)
		return rest != "" && !strings.Contains(valued, rest[:1])
	}
	return func(args []word) bool { return !slices.ContainsFunc(args, unsafe) }
}

func afterFlags(args []word) []word {
	for len(args) > 0 && isFlag(args[0].text) && args[0].text != "--" {
		args = args[1:]
	}
	return args
}

// A shell's printf sets a variable with -v or %n.
var printfFormat = lazy.Regexp(`^([^-%\x00]|%[-\d.]*[sd%])([^%\x00]|%[-\d.]*[sd%])*$`)

func printf(args []word) bool { return len(args) > 0 && printfFormat().MatchString(args[0].text) }

// uniq writes to its second operand.
func uniq(args []word) bool {
	args = skip(args, uniqFlag())
	return len(args) == 0 || len(args) == 1 && args[0].literal() && !isFlag(args[0].text)
}

// sed passes only scripts that print, as others can write files and run commands.
func sed(args []word) bool {
	args = skip(args, sedFlag())
	if len(args) > 0 && args[0].text == "-e" {
		args = args[1:]
	}
	return len(args) > 0 && sedScript().MatchString(args[0].text) &&
		!slices.ContainsFunc(args[1:], func(arg word) bool { return isFlag(arg.text) || strings.HasPrefix(arg.text, wild) })
}

func git(args []word) bool {
	if len(args) > 0 && args[0].text == "--no-pager" {
		args = args[1:]
	}
	return len(args) > 0 && gitReaders[args[0].text] != nil && gitReaders[args[0].text](args[1:])
}

func skip(args []word, flag *regexp.Regexp) []word {
	for len(args) > 0 && flag.MatchString(args[0].text) {
		args = args[1:]
	}
	return args
}
