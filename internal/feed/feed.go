// Package feed lists and watches one resource, holding one object at a time.
//
// It stands in for client-go's reflector, which collects the whole of a list
// before handing any of it over. That is memory in proportion to the cluster,
// on every start and every expired watch.
package feed

import (
	"context"
	"log/slog"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/features"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/metrics"
)

// An Object is a pointer to a struct that JSON decodes into.
type Object[T any] interface {
	*T
	Meta() *metav1.ObjectMeta
}

// Metadata is the object of a feed that asks for metadata only.
type Metadata struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
}

// Meta returns the metadata.
func (m *Metadata) Meta() *metav1.ObjectMeta { return &m.Metadata }

// MetadataSink gives a sink of Metadata its Decode method.
type MetadataSink struct{}

// Decode reads one object's metadata.
func (MetadataSink) Decode(read func(into any) error) (*Metadata, error) {
	object := new(Metadata)
	return object, read(object)
}

// A Change is how an object came to be delivered.
type Change uint8

// The changes. Added and Removed include entering and leaving the selectors.
const (
	Listed Change = iota
	Added
	Modified
	Removed
)

// A Sink receives a feed, one call at a time.
type Sink[T any] interface {
	// Decode makes an object of the JSON value that read unmarshals.
	Decode(read func(into any) error) (*T, error)
	// BeginList starts a listing. One that fails is begun again, and never ended.
	BeginList()
	Deliver(Change, *T)
	// EndList says that whatever was not delivered since BeginList is gone.
	EndList()
}

// A Target is what to follow. The API server applies all of its limits.
type Target struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all.
	Namespace     string
	LabelSelector string
	FieldSelector string
	// MayBeDenied is for a target that a tenant has named, so that a refusal is no fault of the installation.
	MayBeDenied bool
	// MayMove is for a custom resource. Run returns once its version is no longer served.
	MayMove bool
	// Closed is called when a watch ends that was delivering events, unless it is nil. Any that follow may be missed.
	Closed func()
}

// A Client is what all feeds share.
type Client struct {
	REST    rest.Interface
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// A Watch is all that Run takes but the resource and the sink, for a package that has those.
type Watch struct {
	Client Client
	Target Target
	// Covers reports whether it is this watch that delivers the objects of a namespace.
	Covers func(namespace string) bool
	Tried  func()
}

type feed[T any, P Object[T]] struct {
	Client
	Target
	sink Sink[T]
	// tried is called once the first listing has succeeded or failed.
	tried func()
	// version is where to resume. It is empty when a listing is needed.
	version         string
	failing, denied bool
	backoff         wait.Backoff
}

// Run feeds the sink until ctx ends, and retries every failure. It calls tried
// at least once, as soon as a listing has succeeded or failed.
func Run[T any, P Object[T]](ctx context.Context, client Client, target Target, sink Sink[T], tried func()) {
	f := &feed[T, P]{Client: client, Target: target, sink: sink, tried: tried, backoff: newBackoff()}
	defer tried()
	defer f.setFailing(false)
	for {
		verb, err := f.follow(ctx)
		if ctx.Err() != nil || f.MayMove && apierrors.IsNotFound(err) {
			return
		}
		if err != nil {
			f.fail(verb, err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(f.backoff.Step()):
		}
	}
}

func newBackoff() wait.Backoff {
	return wait.Backoff{
		Duration: 200 * time.Millisecond,
		Factor:   2,
		Jitter:   0.5,
		Steps:    math.MaxInt,
		Cap:      15 * time.Second,
	}
}

// follow lists if need be, then watches until the server hangs up.
func (f *feed[T, P]) follow(ctx context.Context) (verb string, err error) {
	if f.version == "" && features.FeatureGates().Enabled(features.WatchListClient) {
		// Servers refuse streamed lists in several ways, so any failure falls back.
		if err := f.watch(ctx); f.version != "" || ctx.Err() != nil {
			return "watch", err
		}
	}
	if f.version == "" {
		if err := f.list(ctx); err != nil {
			return "list", err
		}
	}
	return "watch", f.watch(ctx)
}

func (f *feed[T, P]) listed(version string) {
	f.version = version
	f.sink.EndList()
	f.tried()
}

func (f *feed[T, P]) fail(verb string, err error) {
	f.tried()
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
		f.version = ""
		return
	}
	if f.MayBeDenied && apierrors.IsForbidden(err) {
		if !f.denied {
			f.Log.Warn("missing RBAC for a dependency; retrying",
				"verb", verb, "resource", f.Resource.Resource, "namespace", f.Namespace)
		}
		f.denied = true
		return
	}
	f.setFailing(true)
	message := "cannot follow a resource; retrying"
	if apierrors.IsForbidden(err) {
		message = "missing RBAC; retrying"
	}
	f.Log.Error(message, "verb", verb, "resource", f.Resource.Resource, "namespace", f.Namespace, "error", err)
}

func (f *feed[T, P]) setFailing(failing bool) {
	gauge := f.Metrics.FailingWatches.WithLabelValues(f.Resource.Resource)
	switch {
	case failing && !f.failing:
		gauge.Inc()
	case !failing && f.failing:
		gauge.Dec()
	}
	f.failing = failing
}
