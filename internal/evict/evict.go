// Package evict replaces the pods that their controller leaves alone. It goes through
// the Eviction API, so the API server keeps it within PodDisruptionBudgets.
package evict

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A Pod is all that evictions depend on.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Old is whether it lacks the workload's present hash.
	Old, Terminating, Ready bool
	// Since is when it last became ready or unready or, if it is terminating, when it should be gone.
	Since time.Time
}

// Readiness reports whether the pod is ready, and since when it has been as it is.
func Readiness(pod *corev1.Pod) (ready bool, since time.Time) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && !c.LastTransitionTime.IsZero() {
			since = c.LastTransitionTime.Time
		}
		ready = ready || c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	}
	if since.IsZero() {
		since = pod.CreationTimestamp.Time
	}
	return ready, since
}

// PodsOf lists the workload's pods among those that match the selector. The list is live, so it shows every earlier eviction.
func PodsOf(ctx context.Context, client kubernetes.Interface, w *workload.View, selector string) (pods []Pod, err error) {
	const pageSize = 50
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods(w.Namespace).List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	err = pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		pod, _ := item.(*corev1.Pod)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.UID == w.UID {
			ready, since := Readiness(pod)
			if pod.DeletionTimestamp != nil {
				since = pod.DeletionTimestamp.Time
			}
			pods = append(pods, Pod{
				Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Ready: ready, Since: since,
				Old: api.Hash(pod.Annotations[api.HashAnnotation]) != w.Hash, Terminating: pod.DeletionTimestamp != nil,
			})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", w.ID, err)
	}
	return pods, nil
}

// Evict evicts this very pod, and never a successor of the same name. It tries once, however the API server asks for more.
func (p Pod) Evict(ctx context.Context, client kubernetes.Interface) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}, DeleteOptions: metav1.NewPreconditionDeleteOptions(string(p.UID))}
	err := client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(p.Namespace).Resource("pods").Name(p.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("evicting the pod %s: %w", p.Name, err)
	}
	return nil
}

// Stuck evicts a StatefulSet's pods that are of another revision than its template's, and not ready.
// Its controller waits for ever on such a pod, so a rollback would never end.
func Stuck(ctx context.Context, client kubernetes.Interface, set *workload.View) error {
	pods, err := PodsOf(ctx, client, set, appsv1.StatefulSetPodNameLabel)
	for _, pod := range pods {
		if err == nil && pod.Old && !pod.Ready && !pod.Terminating {
			err = pod.Evict(ctx, client)
		}
	}
	return err
}
