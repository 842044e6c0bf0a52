package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/restamp/restamp/test/proxy"
)

// administratorBehind returns an administrator whose every request goes to the interceptor.
func (ns *namespace) administratorBehind(intercept proxy.Interceptor) *caller {
	t, c := ns.t, ns.administrator()
	t.Helper()
	through, err := proxy.Start(suite.cluster.Config, intercept)
	must(t, err)
	t.Cleanup(through.Close)
	content, err := os.ReadFile(c.kubeconfig)
	must(t, err)
	c.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(c.kubeconfig, content, 0o600))
	must(t, through.Redirect(c.kubeconfig))
	return c
}

// A tally counts requests by their method and path.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	c.mu.Lock()
	c.counts[r.Method+" "+r.URL.Path]++
	c.mu.Unlock()
	apiServer.ServeHTTP(w, r)
}

// of adds up those that have all the parts.
func (c *tally) of(parts ...string) (sum int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for request, n := range c.counts {
		if containsAll(request, parts) {
			sum += n
		}
	}
	return sum
}

func TestWaitEndsAtItsTimeoutWhileARequestHangs(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(settleKey, "1h")).create()
	db.change()
	for _, hangs := range []func(*http.Request) bool{
		func(*http.Request) bool { return true },
		func(r *http.Request) bool { return r.Method == http.MethodPatch },
	} {
		admin := ns.administratorBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if hangs(r) {
				// The server notices that the caller has gone only once it has read the request.
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done()
				return
			}
			apiServer.ServeHTTP(w, r)
		})
		admin.wantWait(1, []string{web.String(), "--timeout=10s", "--request-timeout=1h"}, "timed out after 10s")
	}
}

func TestWaitAsksAboutEachWorkloadOnce(t *testing.T) {
	defaultProfileOnly(t)
	const dependents, polls = 10, 8
	ns := newNamespace(t)
	db := ns.secret("db").save()
	var all []*workload
	for i := range dependents {
		own := ns.configMap(fmt.Sprint("own-", i)).save()
		all = append(all, ns.deployment(fmt.Sprint("web-", i), envFrom(db), envFrom(own), replicas(0), annotation(settleKey, "1h")).create())
	}
	for _, w := range all {
		w.awaitUnavailable(0)
	}
	db.change()

	requests := &tally{counts: map[string]int{}}
	// The last poll fails, which ends the wait.
	admin := ns.administratorBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if requests.of(ns.name+"/daemonsets") == polls {
			answerInternalError(w)
			return
		}
		requests.intercept(w, r, apiServer)
	})
	admin.wantWait(1, []string{db.ref()})
	if got := requests.of(ns.name + "/daemonsets"); got != polls {
		t.Fatalf("wait has polled %d times, want %d", got, polls)
	}
	if got := requests.of(http.MethodPatch); got != dependents {
		t.Errorf("wait has sent %d dry runs for %d workloads", got, dependents)
	}
	if got := requests.of("/configmaps/own-0"); got >= polls-1 {
		t.Errorf("in %d polls, wait has looked up an unchanged workload's source %d times", polls, got)
	}
}

func TestStatusReadsEachWorkloadOfAChainOnce(t *testing.T) {
	const length = 12
	ns := newNamespace(t)
	ns.privateRelease().installWith(listed("namespaces", ns), "ordering: {enabled: true}")
	db := ns.secret("db").save()
	last := ns.deployment("link-0", envFrom(db), replicas(0), annotation(holdKey, "true")).create()
	first := last
	var later []*workload
	for i := 1; i < length; i++ {
		last = ns.deployment(fmt.Sprint("link-", i), envFrom(db), replicas(0), annotation("restamp.io/after", last.String())).create()
		later = append(later, last)
	}
	db.change()
	first.wantWaiting("hold")
	for _, w := range later {
		w.wantWaiting("order")
	}

	for command, status := range map[string]int{"status": 0, "wait " + db.ref(): 1, "wait " + last.String(): 1} {
		requests := &tally{counts: map[string]int{}}
		_, stderr, got := ns.administratorBehind(requests.intercept).run(append(strings.Fields(command), "-n", ns.name)...)
		if got != status {
			t.Fatalf("%s exited with %d: %s", command, got, stderr)
		}
		if reads := requests.of("GET", "/deployments/link-"); reads > length {
			t.Errorf("%s has read %d workloads %d times", command, length, reads)
		}
		if discoveries := requests.counts["GET /apis/apps/v1"]; discoveries > len(workloadKinds()) {
			t.Errorf("%s has asked %d times which kinds there are", command, discoveries)
		}
	}
}
