package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/pki"
)

const (
	reloadKey = "restamp.io/reload"
	// syncPeriod stands in for the kubelet's. It leaves time for a first round of three pods.
	syncPeriod = 12 * time.Second
	// appsSecret is in all that the apps say, and must get no further.
	appsSecret = "said-by-the-app" //nolint:gosec // It only has to stay out of the output.

	plainPort, tlsPort = "9090", "9443"
)

// newReloadingNamespace has a release of its own with reloads on, and apps in its pods.
func newReloadingNamespace(t *testing.T, values ...string) (*namespace, *apps) {
	t.Helper()
	ns := newNamespace(t)
	reloads := fmt.Sprintf("reload: {enabled: true, exec: true, syncPeriod: %v}", syncPeriod)
	ns.privateRelease().installWith(append(values, listed("namespaces", ns), reloads)...)
	a := &apps{ns: ns}
	suite.apps.Store(ns.name, a)
	t.Cleanup(a.wantNoLeak)
	return ns, a
}

func reloading(how string) option { return annotation(reloadKey, how) }

func port(name string, number int32) option {
	return func(m *manifest) {
		m.container().Ports = append(m.container().Ports, corev1.ContainerPort{Name: name, ContainerPort: number})
	}
}

// A call is a request's line or a command, and the pod that got it.
type call struct {
	pod, what string
	at        time.Time
}

// An answer writes an app's reply or output, and returns its exit status.
type answer func(pod string, out io.Writer) int

func replying(status string, headers ...string) answer {
	return func(_ string, out io.Writer) int {
		fmt.Fprintf(out, "HTTP/1.1 %s %s\r\n%s\r\n%s", status, appsSecret, strings.Join(append(headers, ""), "\r\n"), appsSecret)
		if strings.HasPrefix(status, "2") {
			return 0
		}
		return 3
	}
}

// apps are those of one namespace. They accept every call until they are told otherwise.
type apps struct {
	ns *namespace

	mu      sync.Mutex
	calls   []call
	answers map[string]answer
}

// answerWith is for the workload's pods.
func (a *apps) answerWith(w *workload, how answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.answers == nil {
		a.answers = map[string]answer{}
	}
	a.answers[w.name] = how
}

// hang keeps each call to the workload's pods waiting, until resume is called.
func (a *apps) hang(w *workload) (resume func()) {
	resumed := make(chan struct{})
	a.answerWith(w, func(pod string, out io.Writer) int {
		<-resumed
		return replying("200")(pod, out)
	})
	resume = sync.OnceFunc(func() { close(resumed) })
	a.ns.t.Cleanup(resume)
	return resume
}

func (a *apps) take(pod, what string, out io.Writer) int {
	a.mu.Lock()
	a.calls = append(a.calls, call{pod, what, time.Now()})
	name, _, _ := strings.Cut(pod, "-")
	how := a.answers[name]
	a.mu.Unlock()
	if how == nil {
		how = replying("200")
	}
	return how(pod, out)
}

// callsTo returns those to the pods whose name starts so.
func (a *apps) callsTo(prefix string) []call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.calls), func(c call) bool { return !strings.HasPrefix(c.pod, prefix) })
}

func (a *apps) awaitCalls(prefix string, n int) (calls []call) {
	a.ns.t.Helper()
	eventually(a.ns.t, func() error {
		if calls = a.callsTo(prefix); len(calls) < n {
			return fmt.Errorf("%s has got the calls %v, want %d", prefix, calls, n)
		}
		return nil
	})
	return calls
}

func (a *apps) wantCalls(prefix string, n int) {
	a.ns.t.Helper()
	if calls := a.callsTo(prefix); len(calls) != n {
		a.ns.t.Errorf("%s has got the calls %v, want %d", prefix, calls, n)
	}
}

// wantConfirmed asserts that each of the workload's pods has got that call after its kubelet must have had the change.
func (a *apps) wantConfirmed(w *workload, what string, changed time.Time) {
	a.ns.t.Helper()
	for _, pod := range w.livePods() {
		confirms := func(c call) bool { return c.what == what && c.at.Sub(changed) > syncPeriod }
		// A pod that has started since needs none.
		if calls := a.callsTo(pod.Name); !slices.ContainsFunc(calls, confirms) && pod.CreationTimestamp.Sub(changed) < syncPeriod {
			a.ns.t.Errorf("the pod %s has got the calls %v, want %q after %v", pod.Name, calls, what, changed.Add(syncPeriod))
		}
	}
}

func (a *apps) wantNoLeak() {
	t := a.ns.t
	t.Helper()
	out, err := suite.cluster.Kubectl(context.WithoutCancel(t.Context()), "get", "events,pods,deployments,statefulsets", "-n", a.ns.name, "-o", "json").Output()
	must(t, err)
	wantNoText(t, string(out)+a.ns.logs(), appsSecret)
}

// appsByNamespace implements cluster.Apps.
type appsByNamespace struct{ sync.Map }

func (all *appsByNamespace) of(pod types.NamespacedName) *apps {
	found, _ := all.Load(pod.Namespace)
	return found.(*apps)
}

func (all *appsByNamespace) Exec(pod types.NamespacedName, container string, command []string, stdout io.Writer) int {
	return all.of(pod).take(pod.Name, fmt.Sprintf("%s %q", container, command), stdout)
}

func (all *appsByNamespace) Serve(pod types.NamespacedName, port string, conn io.ReadWriter) bool {
	switch port {
	case plainPort:
	case tlsPort:
		conn = tls.Server(streamConn{stream: conn}, &tls.Config{GetCertificate: selfSigned, MinVersion: tls.VersionTLS12})
	default:
		return false
	}
	if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		all.of(pod).take(pod.Name, r.Method+" "+r.Host+r.RequestURI, conn)
	}
	return true
}

func selfSigned(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	authority, err := pki.NewAuthority("app")
	if err != nil {
		return nil, err
	}
	pair, err := authority.Issue("app.example.com")
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	return &certificate, err
}

// A streamConn has the two methods of a net.Conn that a TLS server calls.
type streamConn struct {
	net.Conn
	stream io.ReadWriter
}

func (c streamConn) Read(p []byte) (int, error)  { return c.stream.Read(p) }
func (c streamConn) Write(p []byte) (int, error) { return c.stream.Write(p) }

func podNames(pods []corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Name+"/"+string(pod.UID))
	}
	return names
}

// wantSamePods asserts that none has been replaced, and that the template is as it was.
func (w *workload) wantSamePods(before []corev1.Pod) {
	w.ns.t.Helper()
	w.wantRolloutsSoFar(w.expected)
	if was, is := podNames(before), podNames(w.livePods()); !slices.Equal(was, is) {
		w.ns.t.Errorf("%v has the pods %v, want %v still", w, is, was)
	}
}
