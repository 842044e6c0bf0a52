package apitest

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/workload"
)

const argoGroup, argoVersion = "argoproj.io", argoGroup + "/v1alpha1"

// A Server answers reads and watches. It notes writes, and stores none of them. It opens no socket, so it
// works under synctest.
type Server struct {
	Client   kubernetes.Interface
	Metadata metadata.Interface
	// Kinds are the built-in kinds of workload, and Argo's.
	Kinds []*workload.Kind

	mu       sync.Mutex
	version  int
	objects  map[key]Object
	watches  []*stream
	refusals map[string]int
	requests []Request
}

type key struct{ resource, namespace, name string }

func (o Object) key() key { return key{o.resource(), o.manifest.GetNamespace(), o.manifest.GetName()} }

// A Request is one that was not for a watch.
type Request struct {
	// Line is the method and the path from the resource on: "POST pods/db-0/eviction".
	Line string
	Body string
}

// NewServer has the objects as they are, with their resourceVersions.
func NewServer(t *testing.T, objects ...Object) *Server {
	t.Helper()
	s := &Server{version: 1, objects: map[key]Object{}, refusals: map[string]int{}}
	for _, o := range objects {
		s.objects[o.key()] = o
	}
	config := &rest.Config{Host: "http://in-memory.invalid", Transport: s, QPS: -1}
	config.ContentType = runtime.ContentTypeJSON
	s.Client, s.Metadata = kubernetes.NewForConfigOrDie(config), metadata.NewForConfigOrDie(config)

	rollouts, err := workload.ParseKind("Rollout." + argoGroup)
	if err == nil {
		_, err = rollouts.Discover(t.Context(), s.Client.Discovery())
	}
	if err != nil {
		t.Fatal(err)
	}
	s.Kinds = append(workload.Kinds(), rollouts)
	return s
}

// Put stores each object under a new resourceVersion, and tells the watches.
func (s *Server) Put(objects ...Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range objects {
		s.version++
		o = o.Set("metadata.resourceVersion", strconv.Itoa(s.version))
		s.publish(s.objects[o.key()], o)
		s.objects[o.key()] = o
	}
}

// Delete removes the object of that name, and tells the watches.
func (s *Server) Delete(o Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publish(s.objects[o.key()], Object{})
	delete(s.objects, o.key())
}

// Refuse answers the requests that have this Line with that status. Zero serves them again.
func (s *Server) Refuse(line string, code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[line] = code
}

// TakeRequests returns those since the last call.
func (s *Server) TakeRequests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}

// TakeWrites is TakeRequests without the reads.
func (s *Server) TakeWrites() (writes []Request) {
	for _, r := range s.TakeRequests() {
		if !strings.HasPrefix(r.Line, http.MethodGet) {
			writes = append(writes, r)
		}
	}
	return writes
}

// RoundTrip implements http.RoundTripper.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if found, is := discovery(r.URL.Path); is {
		return reply(http.StatusOK, found), nil
	}
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body) // It is in memory.
	}
	q := parseQuery(r)
	line, watches := r.Method+" "+q.path, r.URL.Query().Has("watch")

	s.mu.Lock()
	defer s.mu.Unlock()
	if !watches {
		s.requests = append(s.requests, Request{line, strings.TrimSpace(string(body))})
	}
	switch stored, exists := s.objects[q.key]; {
	case s.refusals[line] != 0:
		return failure(s.refusals[line]), nil
	case r.Method != http.MethodGet:
		return reply(http.StatusOK, Fields{}), nil
	case watches:
		return respond(http.StatusOK, s.watch(r.Context(), q)), nil
	case q.name == "":
		return reply(http.StatusOK, q.list(s.matching(q), s.version)), nil
	case exists:
		return reply(http.StatusOK, q.render(stored)), nil
	}
	return failure(http.StatusNotFound), nil
}

// matching is in the order of the names, as the API server has it.
func (s *Server) matching(q query) []Object {
	found := slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(o Object) bool { return !q.matches(o) })
	slices.SortFunc(found, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.key().namespace, b.key().namespace), cmp.Compare(a.key().name, b.key().name))
	})
	return found
}

func discovery(path string) (found any, is bool) {
	switch path {
	case "/api":
		return metav1.APIVersions{}, true
	case "/apis":
		versions := []metav1.GroupVersionForDiscovery{{GroupVersion: argoVersion, Version: "v1alpha1"}}
		return metav1.APIGroupList{Groups: []metav1.APIGroup{{Name: argoGroup, Versions: versions}}}, true
	case "/apis/" + argoVersion:
		rollouts := metav1.APIResource{Name: "rollouts", Kind: "Rollout", Namespaced: true}
		return metav1.APIResourceList{APIResources: []metav1.APIResource{rollouts}}, true
	}
	return nil, false
}

func failure(code int) *http.Response {
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	status.Message = http.StatusText(code)
	return reply(code, status)
}

func reply(code int, value any) *http.Response { return respond(code, bytes.NewReader(encode(value))) }

func respond(code int, body io.Reader) *http.Response {
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(body)}
}
