package main

import (
	"strings"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/app/client"
)

// addAddresses takes one use of --addr.
func (a *app) addAddresses(list string) error {
	for text := range strings.SplitSeq(strings.TrimRight(list, ", "), ",") {
		address, err := client.ParseAddress(text)
		if err != nil {
			return err
		}
		a.addrFlag = append(a.addrFlag, address)
	}
	return nil
}

func (a *app) connectRemote() (err error) {
	if a.configFlag != "" {
		return usageError("a remote server reads its own configuration; leave out --config or --addr")
	}
	remote := client.Remote{Addresses: a.addrFlag}
	if remote.Token, err = guard.TokenFromEnv(); err != nil {
		return err
	}
	if a.caFlag != "" {
		if remote.Roots, err = guard.Authorities(a.caFlag); err != nil {
			return err
		}
	}
	// Only a verb that keeps files of its own needs the home, and a container may have none.
	_ = a.findHome()
	a.api = client.NewRemote(remote)
	return nil
}

// serverFlags returns the flags by which another command reaches the same server.
func (a *app) serverFlags() []string {
	switch {
	case len(a.addrFlag) > 0 && a.caFlag != "":
		return []string{"--addr", strings.Join(a.addrFlag, ","), "--ca", a.caFlag}
	case len(a.addrFlag) > 0:
		return []string{"--addr", strings.Join(a.addrFlag, ",")}
	case a.homeFlag != "":
		return []string{"--home", string(a.home)}
	}
	return nil
}
