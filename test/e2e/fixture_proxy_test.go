package e2e

import (
	"net/http"
	"path"
	"sync/atomic"

	"github.com/restamp/restamp/test/proxy"
	"github.com/restamp/restamp/test/release"
)

// installBehind is install for replicas whose every request goes to the interceptor.
func (p *privateRelease) installBehind(intercept proxy.Interceptor, args ...string) *privateRelease {
	p.ns.t.Helper()
	return p.startBehind(intercept, p.options(listed("namespaces", p.ns)), args...)
}

func (p *privateRelease) startBehind(intercept proxy.Interceptor, options release.Options, args ...string) *privateRelease {
	t := p.ns.t
	t.Helper()
	through, err := proxy.Start(suite.cluster.Config, intercept)
	must(t, err)
	t.Cleanup(through.Close)
	options.Proxy, options.Args = through, args
	p.deploy(options).start()
	return p
}

func answerInternalError(w http.ResponseWriter) {
	http.Error(w, "the test fails this request", http.StatusInternalServerError)
}

// A listingOutage fails new lists and watches of one kind while it is on.
type listingOutage struct {
	kind workloadKind
	// partial lets a list deliver the workload that is first by name, and fails its next page.
	partial bool
	on      atomic.Bool
}

func (o *listingOutage) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	switch query := r.URL.Query(); {
	case !o.on.Load() || path.Base(r.URL.Path) != o.kind.resource().Resource:
		apiServer.ServeHTTP(w, r)
	case o.partial && !query.Has("watch") && !query.Has("continue"):
		query.Set("limit", "1")
		r.URL.RawQuery = query.Encode()
		apiServer.ServeHTTP(w, r)
	default:
		answerInternalError(w)
	}
}

// begin restarts restamp, so that it has to list again.
func (o *listingOutage) begin(restamp *privateRelease) {
	restamp.ns.t.Helper()
	restamp.whileDown(func() { o.on.Store(true) })
}

func (o *listingOutage) end() { o.on.Store(false) }
