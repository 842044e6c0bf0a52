package pin

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// IsReady reports whether the pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// EvictStuck evicts a StatefulSet's pods that are of another revision than its template's, and not ready.
// Its controller waits for ever on such a pod, so a rollback would never end.
func EvictStuck(ctx context.Context, client kubernetes.Interface, set *workload.View) error {
	const pageSize = 50
	pods := client.CoreV1().Pods(set.Namespace)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return pods.List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	return pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: appsv1.StatefulSetPodNameLabel}, func(item runtime.Object) error {
		pod, _ := item.(*corev1.Pod)
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || owner.UID != set.UID || api.Hash(pod.Annotations[api.HashAnnotation]) == set.Hash || IsReady(pod) || pod.DeletionTimestamp != nil {
			return nil
		}
		err := pods.EvictV1(ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("evicting the pod %s of the failed revision: %w", pod.Name, err)
		}
		return nil
	})
}
