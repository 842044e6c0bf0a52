package cluster

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/kubeconfig"
)

// ConnectReadOnly is Connect for a command that must send no write, not even as a dry run.
// It asks no webhook, so the reader knows only the installations whose Deployments the caller may list.
func ConnectReadOnly(ctx context.Context, config *rest.Config, home string, parse ArgsParser) (*Reader, error) {
	kube, kubeErr := kubernetes.NewForConfig(config)
	metadataClient, metadataErr := kubeconfig.MetadataClient(config)
	dynamicClient, dynamicErr := dynamic.NewForConfig(config)
	if err := cmp.Or(kubeErr, metadataErr, dynamicErr); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	r := &Reader{Kube: kube, Metadata: metadataClient, dynamic: dynamicClient, Home: home}
	r.Refresh()
	r.RefreshKinds()
	if err := r.readDeployments(ctx, metav1.NamespaceAll, parse); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return r, nil
}

// EachMeta is ListMeta that holds one page at a time.
func (r *Reader) EachMeta(ctx context.Context, listing Listing, visit func(*metav1.ObjectMeta)) error {
	list := r.Metadata.Resource(listing.Resource).Namespace(listing.Namespace).List
	return feed.Each(ctx, list, paged(listing.Selector), func(object *metav1.PartialObjectMetadata) error {
		visit(&object.ObjectMeta)
		return nil
	})
}
