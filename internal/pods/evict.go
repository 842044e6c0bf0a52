package pods

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Evict evicts this very pod, and never a successor of the same name.
func (p Pod) Evict(ctx context.Context, client kubernetes.Interface) error {
	err := p.evict(ctx, client, metav1.Preconditions{UID: &p.UID})
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// EvictAsListed fails with a conflict if the pod has changed since it was listed, as by turning ready.
func (p Pod) EvictAsListed(ctx context.Context, client kubernetes.Interface) error {
	return p.evict(ctx, client, metav1.Preconditions{UID: &p.UID, ResourceVersion: &p.ResourceVersion})
}

// evict tries once, however the API server asks for more.
func (p Pod) evict(ctx context.Context, client kubernetes.Interface, preconditions metav1.Preconditions) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &preconditions},
	}
	err := client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(p.Namespace).Resource("pods").Name(p.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
