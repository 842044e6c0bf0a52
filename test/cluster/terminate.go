package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

// terminatePods removes each terminating pod until ctx ends, as a kubelet does. kwok
// would delete by name alone, which can hit the pod that a StatefulSet has put in its place.
func (c *Cluster) terminatePods(ctx context.Context) {
	remove := func(object any) {
		pod, ok := object.(*corev1.Pod)
		if !ok || pod.DeletionTimestamp == nil {
			return
		}
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		// The pod may be gone already. If it is not, the next resync tries again.
		go func() { _ = c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options) }()
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.OneTermEqualSelector("spec.nodeName", nodeName)),
		ObjectType:    &corev1.Pod{},
		ResyncPeriod:  5 * time.Second,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: remove, UpdateFunc: func(_, object any) { remove(object) }},
	})
	informer.RunWithContext(ctx)
}
