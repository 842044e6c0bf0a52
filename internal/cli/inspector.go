package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/kubeconfig"
	"github.com/restamp/restamp/internal/workload"
)

const (
	pageSize = 250
	// concurrency bounds the requests in flight.
	concurrency = 8
)

// An inspector answers one question, with the caller's rights. It remembers what it has read.
type inspector struct {
	// Home is the namespace of -n, or else of the caller's context.
	Home     string
	kube     kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// parseArgs reads the arguments of restamp run. With none, it gives the defaults.
	parseArgs func(args []string) (Settings, error)

	now      time.Time
	defaults Settings

	installations []*installation
	// seesAll is whether there can be no other installation.
	seesAll bool

	mu        sync.Mutex
	lookUps   map[objectKey]func() (*metav1.ObjectMeta, error)
	referrers map[string]func() ([]*workload.View, error)
	objects   map[Name]func() (*workload.Object, error)
	siblings  map[sibling]func() (*workload.View, error)
	missed    map[string]func() ([]metav1.ObjectMeta, error)
	unchecked []string

	// allKinds and kindNames outlast forget, since the API server seldom gains a kind.
	allKinds  func() []*workload.Kind
	kindNames map[*workload.Kind]func() ([]string, error)
}

// newInspector looks for the installations that the caller may see.
func newInspector(
	ctx context.Context,
	config *rest.Config,
	home string,
	parseArgs func([]string) (Settings, error),
) (*inspector, error) {
	defaults, err := parseArgs(nil)
	if err != nil {
		return nil, err
	}
	in := &inspector{Home: home, parseArgs: parseArgs, defaults: defaults}
	in.forget()
	in.forgetKinds()
	in.kube, err = kubernetes.NewForConfig(config)
	if err == nil {
		in.dynamic, err = dynamic.NewForConfig(config)
	}
	if err == nil {
		in.metadata, err = kubeconfig.MetadataClient(config)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return in, in.findInstallations(ctx)
}

// forget makes the next question read everything anew.
func (in *inspector) forget() {
	in.now = time.Now()
	in.lookUps = map[objectKey]func() (*metav1.ObjectMeta, error){}
	in.referrers = map[string]func() ([]*workload.View, error){}
	in.objects = map[Name]func() (*workload.Object, error){}
	in.siblings = map[sibling]func() (*workload.View, error){}
	in.missed = map[string]func() ([]metav1.ObjectMeta, error){}
}

func (in *inspector) forgetKinds() {
	in.allKinds = sync.OnceValue(in.findKinds)
	in.kindNames = map[*workload.Kind]func() ([]string, error){}
}

// once reads what the cache lacks, however many ask for it at the same time.
func once[K comparable, V any](
	mu *sync.Mutex,
	cache map[K]func() (V, error),
	key K,
	read func() (V, error),
) (V, error) {
	mu.Lock()
	if cache[key] == nil {
		cache[key] = sync.OnceValues(read)
	}
	get := cache[key]
	mu.Unlock()
	return get()
}

// skip notes something that could not be checked.
func (in *inspector) skip(format string, args ...any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if note := fmt.Sprintf(format, args...); !slices.Contains(in.unchecked, note) {
		in.unchecked = append(in.unchecked, note)
	}
}

func (in *inspector) skipped() []string {
	return nonNil(slices.Sorted(slices.Values(in.unchecked)))
}

type objectKey struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// lookUp gets an object's metadata, once.
func (in *inspector) lookUp(
	ctx context.Context,
	resource schema.GroupVersionResource,
	namespace, name string,
) (*metav1.ObjectMeta, error) {
	return once(&in.mu, in.lookUps, objectKey{resource, namespace, name}, func() (*metav1.ObjectMeta, error) {
		object, err := in.metadata.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &object.ObjectMeta, nil
	})
}

// namespace returns nil if the caller cannot read it.
func (in *inspector) namespace(ctx context.Context, name string) *metav1.ObjectMeta {
	meta, err := in.lookUp(ctx, api.Namespaces(), "", name)
	if err != nil {
		in.skip("the labels, hold and window of namespace %s: %s", name, why(err))
	}
	return meta
}

// eachItem visits the objects of a listing, a page at a time.
func eachItem[Item, List runtime.Object](
	ctx context.Context,
	list func(context.Context, metav1.ListOptions) (List, error),
	selector string,
	visit func(Item) error,
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	return pages.EachListItem(
		ctx,
		metav1.ListOptions{LabelSelector: selector, Limit: pageSize},
		func(object runtime.Object) error {
			item, _ := object.(Item)
			return visit(item)
		},
	)
}

// why words the reason that something could not be checked.
func why(err error) string {
	if apierrors.IsForbidden(err) {
		return "you lack the right"
	}
	return err.Error()
}

// nonNil makes an empty list [] in JSON, and not null.
func nonNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
