package evict

import (
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// A Pod is all that evictions depend on.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Revision names its ControllerRevision, if it is a StatefulSet's.
	Revision string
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

// podsOf lists the workload's pods among those that match the selector.
// The list is live, so it shows every earlier eviction.
func podsOf(ctx context.Context, client kubernetes.Interface, w *workload.View, selector string) ([]Pod, error) {
	var pods []Pod
	options := metav1.ListOptions{LabelSelector: selector, Limit: 50}
	err := feed.Each(ctx, client.CoreV1().Pods(w.Namespace).List, options, func(pod *corev1.Pod) error {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.UID == w.UID {
			pods = append(pods, podOf(pod, w.Hash))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", w.ID, err)
	}
	return pods, nil
}

func podOf(pod *corev1.Pod, present api.Hash) Pod {
	ready, since := Readiness(pod)
	if pod.DeletionTimestamp != nil {
		since = pod.DeletionTimestamp.Time
	}
	return Pod{
		Namespace:   pod.Namespace,
		Name:        pod.Name,
		UID:         pod.UID,
		Revision:    pod.Labels[appsv1.StatefulSetRevisionLabel],
		Old:         api.Hash(pod.Annotations[api.HashAnnotation]) != present,
		Terminating: pod.DeletionTimestamp != nil,
		Ready:       ready,
		Since:       since,
	}
}

// evict evicts this very pod, and never a successor of the same name.
// It tries once, however the API server asks for more.
func (p Pod) evict(ctx context.Context, client kubernetes.Interface) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(p.UID)),
	}
	err := client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(p.Namespace).Resource("pods").Name(p.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// refusal names the budget, if it is one that refuses.
func (p Pod) refusal(err error) advice.Notice {
	reason := strings.TrimSuffix(err.Error(), ".")
	remedy := "restamp keeps trying"
	if budget, refuses := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); refuses {
		reason += " (" + budget.Message + ")"
		if !p.Ready {
			remedy = "the pod is not ready, so delete it, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow"
		}
	}
	problem := fmt.Sprintf("the rollout waits: evicting the pod %s: %.500s", p.Name, reason)
	return advice.Notice{Topic: "EvictionRefused", Problem: problem, Remedy: remedy}
}
