// Package guard is what stands between a TCP port and the API: the token, the checks of Host and
// Origin, time-outs and TLS. A server's listener and the web verb's use the same.
package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// RequireToken lets through the requests that bear the token. An empty token lets none through.
func RequireToken(token string, next http.Handler) http.Handler {
	// Digests are compared, so that the time gives away not even the length.
	want := sha256.Sum256([]byte(token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		given = strings.TrimSpace(given)
		got := sha256.Sum256([]byte(given))
		var failure *messages.Failure
		switch {
		case !strings.EqualFold(scheme, "Bearer") || given == "":
			failure = fault.New(fault.Unauthenticated,
				`this server needs its token; set AGENTRUNTIME_TOKEN, or send the header "Authorization: Bearer TOKEN"`)
		case subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			failure = fault.New(fault.Unauthenticated, "the token is not this server's; ask whoever runs it for the one in use")
		default:
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, r, failure)
	})
}

// Site is the names by which a listener is known, besides localhost and any IP address.
// Another name is that of a page which has pointed its own domain at this port.
type Site struct {
	// Names are also trusted as origins, since a proxy may pass a page's calls on under another Host.
	Names []string
	// Origins are those of other sites whose pages may call, as [ParseOrigin] gives them.
	Origins []string
	// Own are the names of the machine itself.
	Own []string
	// Certificate, if there is one, adds the names that it is valid for.
	Certificate *x509.Certificate
}

// Check refuses a request for another host, and one that a page of another origin has made.
func (s Site) Check(next http.Handler) http.Handler {
	next = shareWith(s.Origins, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case !s.knownAs(host):
			refuse(w, r, fault.New(fault.Forbidden,
				"this server is not known as %q; use its address, or start serve with --allow-host and that name", host))
		case !s.madeHere(r):
			refuse(w, r, fault.New(fault.Forbidden, "a page of another origin may not call this server; open the server's own page, or start serve with --allow-origin"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s Site) knownAs(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil || Loopback(host) || has(s.Names, host) || has(s.Own, host) {
		return true
	}
	return s.Certificate != nil && s.Certificate.VerifyHostname(host) == nil
}

func (s Site) madeHere(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" || slices.Contains(s.Origins, header) {
		return true
	}
	origin, err := url.Parse(header)
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || has(s.Names, origin.Hostname()))
}

func has(names []string, host string) bool {
	host = strings.TrimSuffix(host, ".")
	return host != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}

// Loopback reports whether a host, with no port, can only be this machine.
func Loopback(host string) bool {
	return has([]string{"localhost"}, host) || net.ParseIP(host).IsLoopback()
}

var errorWriter = connect.NewErrorWriter()

func refuse(w http.ResponseWriter, r *http.Request, failure *messages.Failure) {
	_ = errorWriter.Write(w, r, rpc.Error(failure))
}
