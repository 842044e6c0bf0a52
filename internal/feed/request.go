package feed

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const (
	// A page is decoded as it arrives, so its size matters to the server alone.
	pageSize    = 500
	pageTimeout = 2 * time.Minute
	// Watches are renewed, so that they spread over the API servers.
	minWatchTime = 5 * time.Minute
	// A watch that ends sooner counts as a failure, for the purpose of backing off.
	steadyWatchTime = 10 * time.Second
)

// Request points a request at a resource of any group, and asks for JSON. An empty namespace is all.
func Request(request *rest.Request, resource schema.GroupVersionResource, namespace string) *rest.Request {
	root := []string{"apis", resource.Group, resource.Version}
	if resource.Group == "" {
		root = []string{"api", resource.Version}
	}
	return request.AbsPath(root...).
		NamespaceIfScoped(namespace, namespace != "").
		Resource(resource.Resource).
		SetHeader("Accept", runtime.ContentTypeJSON)
}

// AcceptMetadata asks for a kind of meta.k8s.io. With no alternative on offer, a server can never send more.
func AcceptMetadata(kind string) string {
	return runtime.ContentTypeJSON + ";as=" + kind + ";g=meta.k8s.io;v=v1"
}

func (f *feed[T, P]) request(metadataKind string) *rest.Request {
	request := Request(f.REST.Get(), f.Resource, f.Namespace)
	if _, ok := any(P(nil)).(*Metadata); ok {
		request.SetHeader("Accept", AcceptMetadata(metadataKind))
	}
	return params{"labelSelector": f.LabelSelector, "fieldSelector": f.FieldSelector}.on(request)
}

// params are the parameters of a request. Empty ones are left out.
type params map[string]string

func (p params) on(request *rest.Request) *rest.Request {
	for name, value := range p {
		if value != "" {
			request = request.Param(name, value)
		}
	}
	return request
}

func (f *feed[T, P]) list(ctx context.Context) error {
	f.sink.BeginList()
	for token := ""; ; {
		page, err := f.listPage(ctx, token)
		if err != nil {
			return err
		}
		token = page.Continue
		if token == "" {
			f.listed(page.ResourceVersion)
			return nil
		}
	}
}

func (f *feed[T, P]) listPage(ctx context.Context, token string) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	var page metav1.ListMeta
	query := params{"limit": strconv.Itoa(pageSize), "continue": token}
	body, err := query.on(f.request("PartialObjectMetadataList")).Stream(ctx)
	if err != nil {
		return page, err
	}
	defer func() { _ = body.Close() }()

	in := stream{json.NewDecoder(body)}
	err = in.eachField(func(name string) error {
		switch name {
		case "metadata":
			return in.Decode(&page)
		case "items":
			return in.eachItem(func() error {
				object, err := f.sink.Decode(in.lenient)
				if err == nil {
					f.sink.Deliver(Listed, object)
				}
				return err
			})
		default:
			return in.skip()
		}
	})
	return page, err
}

// watch resumes from the feed's version. With none, it has the server stream a listing first.
func (f *feed[T, P]) watch(ctx context.Context) error {
	lifetime := minWatchTime + rand.N(minWatchTime) //nolint:gosec // It is only jitter.
	ctx, cancel := context.WithTimeout(ctx, lifetime+time.Minute)
	defer cancel()
	query := params{
		"watch":               "true",
		"allowWatchBookmarks": "true",
		"timeoutSeconds":      strconv.Itoa(int(lifetime.Seconds())),
		"resourceVersion":     f.version,
	}
	if f.version == "" {
		query["sendInitialEvents"] = "true"
		query["resourceVersionMatch"] = string(metav1.ResourceVersionMatchNotOlderThan)
		f.sink.BeginList()
	}
	body, err := query.on(f.request("PartialObjectMetadata")).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()

	f.setFailing(false)
	open := f.Metrics.Watches.WithLabelValues(f.Resource.Resource)
	open.Inc()
	defer open.Dec()

	opened := time.Now()
	delivered := false
	for in := (stream{json.NewDecoder(body)}); err == nil; {
		err = f.nextEvent(in)
		delivered = delivered || err == nil
	}
	if time.Since(opened) > steadyWatchTime {
		f.backoff = newBackoff()
	}
	// A watch that cannot resume is opened too, and gets its error at once.
	_, refused := errors.AsType[*apierrors.StatusError](err)
	if f.Closed != nil && f.version != "" && (!refused || delivered || time.Since(opened) > time.Second) {
		f.Closed()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// nextEvent relies on the type coming before the object, as every API server sends it.
func (f *feed[T, P]) nextEvent(in stream) error {
	var event watch.EventType
	return in.eachField(func(name string) error {
		switch {
		case name == "type":
			return in.Decode(&event)
		case name != "object":
			return in.skip()
		case event == watch.Error:
			var failure apierrors.StatusError
			if err := in.Decode(&failure.ErrStatus); err != nil {
				return err
			}
			return &failure
		}
		object, err := f.sink.Decode(in.lenient)
		if err == nil {
			f.handle(event, object)
		}
		return err
	})
}

func (f *feed[T, P]) handle(event watch.EventType, object P) {
	listing := f.version == ""
	switch {
	case event == watch.Bookmark:
		if listing && object.Meta().Annotations[metav1.InitialEventsAnnotationKey] == "true" {
			f.listed(object.Meta().ResourceVersion)
		}
	case event == watch.Deleted:
		f.sink.Deliver(Removed, object)
	case listing:
		f.sink.Deliver(Listed, object)
	case event == watch.Added:
		f.sink.Deliver(Added, object)
	default:
		f.sink.Deliver(Modified, object)
	}
	if !listing {
		f.version = object.Meta().ResourceVersion
	}
}
