// Package hush keeps the chat's libraries from slowing the start of every other verb.
//
// While they are initialised, lipgloss reads terminfo and runs "tmux info", and the clipboard package searches
// the PATH for five programs. The chat uses neither result. Both import os/exec, and Go initialises ready
// packages in the order of their paths, so this one comes first as long as it imports nothing but os.
package hush

import "os"

var hidden = [...]struct{ name, meanwhile, value string }{{name: "TERM", meanwhile: "dumb"}, {name: "PATH"}}

func init() {
	for i := range hidden {
		if v := &hidden[i]; os.Getenv(v.name) != "" {
			v.value = os.Getenv(v.name)
			_ = os.Setenv(v.name, v.meanwhile)
		}
	}
}

// End gives the environment back. The package that imports the libraries calls it from its init.
func End() {
	for _, v := range hidden {
		if v.value != "" {
			_ = os.Setenv(v.name, v.value)
		}
	}
}
