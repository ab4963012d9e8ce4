package daemon

import (
	"net/http"
	"net/url"
	"os"
	"strconv"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// admit refuses, unread, the calls that are meant for another server, and counts the rest.
func (d *daemon) admit(next http.Handler) http.Handler {
	writer := connect.NewErrorWriter()
	version := url.QueryEscape(d.Version)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(why string, code connect.Code, failure *messages.Failure) {
			if why != "" {
				w.Header().Set(rpc.RefusedHeader, why)
			}
			_ = writer.Write(w, r, rpc.ErrorWithCode(code, failure))
		}
		w.Header().Set(rpc.VersionHeader, version)
		w.Header().Set(rpc.PromptBytesHeader, strconv.Itoa(d.rt.Limits().PromptBytes))
		wantedVersion := r.Header.Get(rpc.VersionHeader)
		replacing := r.Header.Get(rpc.ReplaceHeader)
		wantedConfig, _ := url.QueryUnescape(r.Header.Get(rpc.ConfigHeader))

		switch {
		// Two clients may both set out to replace an old server. The slower must leave the new one alone.
		case r.URL.Path == messagesconnect.RuntimeServiceShutdownProcedure && replacing != "" && replacing != version:
			refuse("", connect.CodeUnavailable, fault.New(fault.Closed, "the server of the other version has closed already"))
		case r.URL.Path == messagesconnect.RuntimeServiceShutdownProcedure && replacing != "" && !d.replaceable():
			refuse("", connect.CodeFailedPrecondition, fault.New(fault.Conflict,
				"the server was started with --listen, --store, --cluster or --config, which a new one would lack\nrestart it yourself with this version"))
		// These two are how a client of any version replaces this server.
		case r.URL.Path == messagesconnect.RuntimeServiceShutdownProcedure, r.URL.Path == messagesconnect.RuntimeServiceGetServerProcedure:
			next.ServeHTTP(w, r)
		case wantedVersion != "" && wantedVersion != version:
			refuse(rpc.RefusedVersion, connect.CodeFailedPrecondition, fault.New(fault.Conflict, "this server is version %s", d.Version))
		case wantedConfig != "" && !sameFile(wantedConfig, d.Config.Path):
			refuse("", connect.CodeFailedPrecondition, fault.New(fault.Conflict,
				"the running server reads %s, not %s; leave out --config, use another --home, or stop it first with: runtime shutdown",
				d.Config.Path, wantedConfig))
		case !d.calls.enter():
			refuse(rpc.RefusedClosing, connect.CodeUnavailable, fault.New(fault.Closed, "the server is closing; try again"))
		default:
			defer d.calls.leave()
			next.ServeHTTP(w, r)
		}
	})
}

// replaceable reports whether the server that a command would start serves all that this one does.
func (d *daemon) replaceable() bool {
	return d.ExitWhenIdle || (d.Port.Address == "" && d.Store == "" && d.Config.Optional)
}

func sameFile(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
