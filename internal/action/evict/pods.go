package evict

import (
	"context"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

// A Pod is one of the workload's.
type Pod struct {
	pods.Pod
	// Old is whether it lacks the workload's present hash.
	Old bool
}

// podsOf lists the workload's pods. The list is live, so it shows every earlier eviction.
func podsOf(ctx context.Context, client kubernetes.Interface, current *workload.Object) (all []Pod, err error) {
	owned, err := pods.Owned(ctx, client, current)
	for _, pod := range owned {
		all = append(all, Pod{Pod: pod, Old: pod.Hash != current.Stamp().Hash})
	}
	return all, err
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
