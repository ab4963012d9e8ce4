package daemon

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/api/web"
	"github.com/agentruntime/agentruntime/server"
)

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

func (d *daemon) api(local bool) http.Handler {
	return server.New(d.rt, server.Options{
		Version: d.Version, Local: local, Shutdown: d.shutdown,
		Serving: func() bool { return !d.closing.Load() },
	})
}

// routes wraps every route in protect, except the health check and the page. Only calls count as use of the server.
func (d *daemon) routes(api http.Handler, protect func(http.Handler) http.Handler) http.Handler {
	mux := http.NewServeMux()
	web.Mount(mux, protect)
	mux.Handle(rpc.HealthPath, api)
	mux.Handle("/metrics", protect(promhttp.HandlerFor(d.metrics, promhttp.HandlerOpts{})))
	mux.Handle("/", protect(d.admit(api)))
	return mux
}

func (d *daemon) socketRoutes() http.Handler {
	local, remote := d.api(true), d.api(false)
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(rpc.RemoteHeader) != "" {
			remote.ServeHTTP(w, r)
		} else {
			local.ServeHTTP(w, r)
		}
	})
	return d.routes(api, func(next http.Handler) http.Handler { return next })
}

func (d *daemon) portServer(port openPort) *http.Server {
	routes := d.routes(d.api(false), func(next http.Handler) http.Handler {
		return guard.RequireToken(port.token, guard.Unhurried(next))
	})
	return guard.NewServer(port.site.Check(routes), d.Logger)
}
