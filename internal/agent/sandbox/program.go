package sandbox

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/agent/process"
)

// installed is what a program in bin needs from the folder above. That folder is not shown whole:
// it may be ~/.local or ~/.cargo, which hold keys.
var installed = []string{"bin", "lib", "lib64", "libexec", "pyvenv.cfg"}

// showCommand shows a command's program, and the scripts among its arguments.
func (v *view) showCommand(command, env []string, dir string) {
	if program, err := process.Find(command[0], env, dir); err == nil {
		v.showProgram(program, env, 0)
	}
	for _, arg := range command[1:] {
		if filepath.IsAbs(arg) {
			v.showProgram(arg, env, 0)
		}
	}
}

// showProgram shows a program or script, what it was installed with, and its interpreter.
func (v *view) showProgram(path string, env []string, depth int) {
	target, links, ok := v.trusted(path)
	if info, err := os.Stat(target); !ok || err != nil || !info.Mode().IsRegular() || depth > 4 {
		return
	}
	for _, place := range append(slices.Sorted(maps.Keys(links)), target) {
		if above, _, ok := strings.Cut(place, "/node_modules/"); ok {
			v.reveal(above + "/node_modules")
		} else if dir := filepath.Dir(place); filepath.Base(dir) == "bin" {
			for _, name := range installed {
				v.reveal(filepath.Join(filepath.Dir(dir), name))
			}
		}
	}
	v.reveal(path)
	for _, name := range interpreters(target) {
		if found, err := process.Find(name, env, "/"); err == nil {
			v.showProgram(found, env, depth+1)
		}
	}
}

// interpreters returns the program on a script's first line and, if that is env, the one that env starts.
func interpreters(script string) []string {
	file, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(start), "\n")
	line, ok := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !ok || len(words) == 0 {
		return nil
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}
