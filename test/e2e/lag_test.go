package e2e

import (
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/proxy"
)

// A blackout hides one stored patch of a StatefulSet: it loses the reply, and stalls the watch until it is lifted.
type blackout struct {
	armed atomic.Bool
	stall sync.RWMutex
}

func (b *blackout) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	resource := statefulSet.resource().Resource
	switch {
	case path.Base(r.URL.Path) == resource && r.URL.Query().Has("watch"):
		apiServer.ServeHTTP(stalled{w, &b.stall}, r)
	case path.Base(path.Dir(r.URL.Path)) == resource && b.armed.Load():
		b.stall.Lock()
		lost := httptest.NewRecorder()
		if apiServer.ServeHTTP(lost, r); lost.Code == http.StatusOK {
			b.armed.Store(false)
		} else {
			b.lift()
		}
		panic(http.ErrAbortHandler)
	default:
		apiServer.ServeHTTP(w, r)
	}
}

func (b *blackout) lift() { b.stall.Unlock() }

type stalled struct {
	http.ResponseWriter
	stall *sync.RWMutex
}

func (s stalled) Write(p []byte) (int, error) {
	s.stall.RLock()
	defer s.stall.RUnlock()
	return s.ResponseWriter.Write(p)
}

func (s stalled) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func TestSlotOutlastsALostReplyWhileTheWatchLags(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate, dark := ns.privateRelease(), ns.gate(), &blackout{}
	options := restamp.options(listed("namespaces", ns))
	through, err := proxy.Start(suite.cluster.Config, dark.intercept)
	must(t, err)
	t.Cleanup(through.Close)
	options.Proxy, options.Set = through, []string{"maxRollouts=1"}
	restamp.deploy(options).start()

	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	store, web := gate.workload(statefulSet, "store", envFrom(db)), gate.dependents(flags, 1)[0]
	gate.shutBehind(store, web)

	dark.armed.Store(true)
	db.change()
	store.awaitRollouts(1)
	func() {
		defer dark.lift()
		flags.change()
		web.wantWaiting("slot")
		db.change()
		ns.awaitDecisions(defaultSettle)
		web.wantRolloutsSoFar(0)
	}()
	store.awaitRollouts(2)
	web.wantWaiting("slot")

	if !slices.ContainsFunc(ns.requests(), func(e cluster.AuditEvent) bool {
		return e.Verb == "list" && e.Code == http.StatusOK && strings.Contains(e.URI, "metadata.name%3D"+store.name)
	}) {
		t.Errorf("restamp has not looked up %v", store)
	}
}
