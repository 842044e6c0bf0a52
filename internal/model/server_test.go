package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/keyring"
)

// RoundTrip plays the API server, for as much of it as restamp uses.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var sent []byte
	if r.Body != nil {
		sent = must(io.ReadAll(r.Body))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	name, parent := path.Base(r.URL.Path), path.Base(path.Dir(r.URL.Path))
	selector := must(labels.Parse(r.URL.Query().Get("labelSelector")))
	metadataOnly := strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata")
	switch {
	case name == "api", name == "apis":
		return reply(http.StatusOK, metav1.APIGroupList{}), nil
	case r.URL.Query().Has("watch"):
		return respond(http.StatusOK, w.watch(r.Context(), name, r.URL.Query().Get("resourceVersion"))), nil
	case name == "events":
		return reply(http.StatusCreated, corev1.Event{}), nil
	case name == "eviction":
		return w.evict(sent), nil
	case name == "pods":
		return w.listPods(selector, metadataOnly), nil
	case isForJobs(r):
		return w.serveJobs(r, sent), nil
	case r.Method == http.MethodPost:
		w.key = fromJSON[corev1.Secret](sent)
		w.key.CreationTimestamp = metav1.Now()
		return reply(http.StatusCreated, w.key), nil
	case name == keyring.SecretName && w.key != nil:
		return reply(http.StatusOK, w.key), nil
	case parent == "namespaces":
		hold := map[string]string{api.HoldAnnotation: strconv.FormatBool(!w.namespaceHeld.IsZero())}
		return reply(http.StatusOK, partial(metav1.ObjectMeta{Name: name, Annotations: hold})), nil
	case r.Method == http.MethodPatch:
		return w.patch(name, r, sent)
	case name == "replicasets", name == "controllerrevisions":
		return w.listRevisions(name, selector), nil
	case w.logs[name] != nil && w.logs[name].refused && !w.asking:
		return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError), nil
	case w.logs[name] != nil:
		return w.list(name, selector, must(fields.ParseSelector(r.URL.Query().Get("fieldSelector")))), nil
	}
	return w.serveSource(r, name, metadataOnly), nil
}

func (w *world) serveSource(r *http.Request, name string, metadataOnly bool) *http.Response {
	i := slices.IndexFunc(w.sources[:], func(c *config) bool { return c.ref.Name == name })
	if i < 0 {
		return failure(http.StatusNotFound, metav1.StatusReasonNotFound)
	}
	c := w.sources[i]
	if !metadataOnly && r.UserAgent() == watcherAgent {
		c.states[len(c.states)-1].compared = true
	}
	return w.get(c, metadataOnly)
}

func (w *world) get(c *config, metadataOnly bool) *http.Response {
	s := c.now()
	if after := w.afterRead; after != nil && !metadataOnly && !w.asking {
		w.afterRead = nil
		after()
	}
	switch {
	case s.data == nil:
		return failure(http.StatusNotFound, metav1.StatusReasonNotFound)
	case metadataOnly:
		return reply(http.StatusOK, partial(s.meta))
	case c.ref.Kind == api.ConfigMap:
		return reply(http.StatusOK, corev1.ConfigMap{ObjectMeta: s.meta, Data: s.data, Immutable: &c.immutable})
	}
	secret := corev1.Secret{ObjectMeta: s.meta, Data: map[string][]byte{}, Immutable: &c.immutable}
	for key, value := range s.data {
		secret.Data[key] = []byte(value)
	}
	return reply(http.StatusOK, secret)
}

func (w *world) list(resource string, byLabel labels.Selector, byField fields.Selector) *http.Response {
	if w.listsFail && !w.asking {
		return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	}
	var list struct{ Items []object }
	for _, a := range w.workloads() {
		if a.stored != nil && a.kind.resource() == resource &&
			byLabel.Matches(labels.Set(a.stored.Labels)) && byField.Matches(fields.Set{metav1.ObjectNameField: a.name}) {
			list.Items = append(list.Items, *a.stored)
		}
	}
	return reply(http.StatusOK, list)
}

// A mishap is a way for a patch to fail.
type mishap string

const (
	requestLost mishap = "is lost"
	replyLost   mishap = "is stored, and its reply lost"
	// client-go repeats the request, which then meets a conflict.
	timedOut mishap = "is stored, and answered with Retry-After"
)

func (w *world) patch(name string, r *http.Request, patch []byte) (*http.Response, error) {
	dryRun := r.URL.Query().Has("dryRun")
	if w.mishap != "" && !dryRun {
		w.noteImpairment(0)
	}
	if w.mishap == requestLost && !dryRun {
		w.mishap = ""
		return nil, errors.New("the request was lost")
	}
	a := w.workloads()[slices.IndexFunc(w.workloads(), func(a *app) bool { return a.name == name })]
	old := a.stored
	if old == nil {
		return failure(http.StatusNotFound, metav1.StatusReasonNotFound), nil
	}
	if w.asking {
		return w.compare(a), nil
	}
	patched, err := jsonpatch.MergePatch(toJSON(old), patch)
	if r.Header.Get("Content-Type") == string(types.JSONPatchType) {
		patched, err = must(jsonpatch.DecodePatch(patch)).Apply(toJSON(old))
	}
	if err != nil {
		return failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid), nil //nolint:nilerr // The response carries it.
	}
	next := fromJSON[object](patched)
	if dryRun && next.ResourceVersion == old.ResourceVersion {
		return reply(http.StatusOK, next), nil
	}
	if next.ResourceVersion != old.ResourceVersion || !w.update(a, old, next, api.FieldManager) {
		return failure(http.StatusConflict, metav1.StatusReasonConflict), nil
	}
	switch w.mishap {
	case replyLost:
		w.mishap = ""
		return nil, errors.New("the reply was lost")
	case timedOut:
		w.mishap = ""
		timeout := failure(http.StatusGatewayTimeout, metav1.StatusReasonTimeout)
		timeout.Header.Set("Retry-After", "1")
		return timeout, nil
	default:
		return reply(http.StatusOK, a.stored), nil
	}
}

func partial(meta metav1.ObjectMeta) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}, ObjectMeta: meta}
}

func failure(code int32, reason metav1.StatusReason) *http.Response {
	return reply(int(code), metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason})
}

func reply(code int, object any) *http.Response {
	return respond(code, bytes.NewReader(toJSON(object)))
}

func respond(code int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}
}

// An eventLog is the history of one resource, as its label selector shows it.
type eventLog struct {
	events []event
	// delayed holds events back, and each expiry drops those that were held.
	delayed  bool
	expiries int
	// refused cuts every new listing short, and unlisted is whether the last one was.
	refused, unlisted bool
}

func (l *eventLog) lags() bool { return l.delayed || l.unlisted }

type event struct {
	version int
	text    []byte
}

func watchEvent(eventType string, object any) []byte {
	return append(append([]byte(`{"type":"`+eventType+`","object":`), toJSON(object)...), '}', '\n')
}

func (w *world) publish(resource string, was, is bool, last, next any) {
	var text []byte
	switch {
	case was && is:
		text = watchEvent("MODIFIED", next)
	case is:
		text = watchEvent("ADDED", next)
	case was:
		text = watchEvent("DELETED", last)
	default:
		return
	}
	w.logs[resource].events = append(w.logs[resource].events, event{w.version, text})
	w.wake.Broadcast()
}

// A stream is an open watch.
type stream struct {
	world   *world
	ended   func() error
	log     *eventLog
	expiry  int
	version int
	pending bytes.Buffer
}

func (w *world) watch(ctx context.Context, resource, version string) *stream {
	s := &stream{world: w, ended: ctx.Err, log: w.logs[resource], expiry: w.logs[resource].expiries}
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.wake.Broadcast()
	})
	if version != "" {
		s.version = must(strconv.Atoi(version))
		return s
	}
	for _, c := range w.sources {
		if c.ref.Kind.Resource() == resource && c.now().selected() {
			s.pending.Write(watchEvent("ADDED", partial(c.now().meta)))
		}
	}
	for _, a := range w.workloads() {
		if resource == a.kind.resource() && a.stored.optedIn() {
			s.pending.Write(watchEvent("ADDED", a.stored))
		}
	}
	if s.log.unlisted = s.log.refused; s.log.refused {
		first, _ := s.pending.ReadBytes('\n')
		s.pending = *bytes.NewBuffer(append(first, watchEvent("ERROR", metav1.Status{Code: http.StatusInternalServerError})...))
		return s
	}
	s.version = w.version
	s.pending.Write(watchEvent("BOOKMARK", partial(metav1.ObjectMeta{
		ResourceVersion: strconv.Itoa(w.version), Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
	})))
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	for s.pending.Len() == 0 {
		next := slices.IndexFunc(s.log.events, func(e event) bool { return e.version > s.version })
		switch {
		case s.ended() != nil:
			return 0, s.ended()
		case s.expiry != s.log.expiries:
			s.pending.Write(watchEvent("ERROR", metav1.Status{Code: http.StatusGone, Reason: metav1.StatusReasonExpired}))
		case next >= 0 && !s.log.delayed:
			s.version = s.log.events[next].version
			s.pending.Write(s.log.events[next].text)
		default:
			s.world.wake.Wait()
		}
	}
	return s.pending.Read(p)
}
