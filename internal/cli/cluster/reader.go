// Package cluster reads what package inspect needs to know, with the caller's rights.
// What it may not read, it notes as unchecked.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/kubeconfig"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

const (
	// Concurrency bounds the requests that a command has in flight.
	Concurrency = 8

	pageSize = 250
)

// A Reader reads each object once, until it is refreshed. It is safe for concurrent use, except for refreshing.
type Reader struct {
	Kube     kubernetes.Interface
	Metadata metadata.Interface
	dynamic  dynamic.Interface

	// Home is the namespace of -n, or else of the caller's context.
	Home          string
	Installations inspect.Installations
	// Now is when the reader was last refreshed.
	Now time.Time

	// NamePods has each description name the stale pods, even where the state does not turn on them.
	NamePods bool

	Unchecked Unchecked

	objects *objectCache
	kinds   *kindCache
}

type objectCache struct {
	metadata  memo[objectKey, *metav1.ObjectMeta]
	workloads memo[inspect.Name, *workload.Object]
	siblings  memo[sibling, *workload.View]
	// These have a namespace as their key.
	referrers       memo[string, []*workload.View]
	holders         memo[string, pods.Holders]
	podsWithoutPins memo[string, []*metav1.ObjectMeta]
}

type objectKey struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// An ArgsParser reads the arguments of restamp run.
type ArgsParser func(args []string) (inspect.Settings, error)

// Connect returns a reader that has looked for the installations.
func Connect(ctx context.Context, config *rest.Config, home string, parse ArgsParser) (*Reader, error) {
	kube, kubeErr := kubernetes.NewForConfig(config)
	metadataClient, metadataErr := kubeconfig.MetadataClient(config)
	dynamicClient, dynamicErr := dynamic.NewForConfig(config)
	if err := cmp.Or(kubeErr, metadataErr, dynamicErr); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	r := &Reader{Kube: kube, Metadata: metadataClient, dynamic: dynamicClient, Home: home}
	r.Refresh()
	r.RefreshKinds()
	if err := r.findInstallations(ctx, parse); err != nil {
		return nil, err
	}
	return r, nil
}

// Refresh has every object read anew. It keeps the kinds, since the API server seldom gains one.
func (r *Reader) Refresh() {
	r.Now = time.Now()
	r.objects = &objectCache{}
}

// Meta gets an object's metadata.
func (r *Reader) Meta(ctx context.Context, object Target) (*metav1.ObjectMeta, error) {
	key := objectKey{object.Resource, object.Namespace, object.Name.Name}
	return r.objects.metadata.get(key, func() (*metav1.ObjectMeta, error) {
		found, err := r.Metadata.Resource(key.resource).Namespace(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &found.ObjectMeta, nil
	})
}

// A Listing names the objects to list. An empty namespace is all, and an empty selector matches everything.
type Listing struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Selector  string
}

// ListMeta lists the metadata of objects.
func (r *Reader) ListMeta(ctx context.Context, listing Listing) ([]*metav1.ObjectMeta, error) {
	var all []*metav1.ObjectMeta
	list := r.Metadata.Resource(listing.Resource).Namespace(listing.Namespace).List
	err := feed.Each(ctx, list, paged(listing.Selector), func(object *metav1.PartialObjectMetadata) error {
		all = append(all, &object.ObjectMeta)
		return nil
	})
	return all, err
}

func paged(selector string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
}

// Namespace has no metadata if the caller cannot read it.
func (r *Reader) Namespace(ctx context.Context, name string) inspect.Namespace {
	meta, err := r.Meta(ctx, NamespaceTarget(name))
	if err != nil {
		r.Unchecked.Addf("the labels, hold and window of namespace %s: %s", name, Why(err))
	}
	return inspect.Namespace{Name: name, Meta: meta}
}

// Namespaces lists those that match the selector.
func (r *Reader) Namespaces(ctx context.Context, selector string) ([]inspect.Namespace, error) {
	all, err := r.ListMeta(ctx, Listing{Resource: api.Namespaces(), Selector: selector})
	namespaces := make([]inspect.Namespace, len(all))
	for i, meta := range all {
		namespaces[i] = inspect.Namespace{Name: meta.Name, Meta: meta}
	}
	return namespaces, err
}
