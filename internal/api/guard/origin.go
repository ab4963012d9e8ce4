package guard

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	connectcors "connectrpc.com/cors"
	"github.com/rs/cors"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
)

// preflightAge is how long a browser may go without asking again.
const preflightAge = 10 * time.Minute

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// ParseOrigin checks a site's origin, and returns it as a browser would send it.
func ParseOrigin(text string) (string, error) {
	origin := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
	u, err := url.Parse(origin)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
		return "", fmt.Errorf("%q is not an origin; give --allow-origin one site's scheme, host and port, such as http://localhost:5173", text)
	}
	return strings.TrimSuffix(origin, defaultPorts[u.Scheme]), nil
}

// shareWith answers browsers that ask whether these origins may call. They ask without the token.
func shareWith(origins []string, next http.Handler) http.Handler {
	// To the library, no origins means all.
	if len(origins) == 0 {
		return next
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: connectcors.AllowedMethods(),
		AllowedHeaders: append(connectcors.AllowedHeaders(), "Authorization"),
		ExposedHeaders: append(connectcors.ExposedHeaders(), rpc.SessionHeader),
		MaxAge:         int(preflightAge.Seconds()),
	}).Handler(next)
}
