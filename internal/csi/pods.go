package csi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// mayOwn reports whether a pod is named after the workload, or after a Rollout that runs its template.
// A status has no label of its pod's, so this is all that tells which are worth keeping.
func mayOwn(w *workload.View, pod string) bool {
	// The API server cuts a longer stem short when it generates a name.
	const longestStem = 58
	return slices.ContainsFunc(append([]*workload.View{w}, w.Referrers()...), func(owner *workload.View) bool {
		stem := owner.Name + "-"
		return strings.HasPrefix(pod, stem[:min(len(stem), longestStem)])
	})
}

// presentPods are those that have a workload's present template, by name.
type presentPods map[string]types.UID

// pick returns their reports, of those that are given by the name of the pod.
func (p presentPods) pick(reports map[string]Report) (selected []Report) {
	for name, uid := range p {
		if r, ok := reports[name]; ok && r.pod == uid {
			selected = append(selected, r)
		}
	}
	return selected
}

// A Reader asks the API server.
type Reader struct{ Client kubernetes.Interface }

// pods leaves out those that a rollout is about to replace.
func (r Reader) pods(ctx context.Context, w *workload.View) (presentPods, error) {
	present := presentPods{}
	restartAt := w.Record.LastRollout().RestartAt()
	err := pods.Each(ctx, r.Client, w.Namespace, w.PodLabels.String(), func(pod *corev1.Pod) {
		hasTemplate := api.Hash(pod.Annotations[api.HashAnnotation]) == w.Hash
		if hasTemplate && pod.DeletionTimestamp == nil && !pod.CreationTimestamp.Time.Before(restartAt) {
			present[pod.Name] = pod.UID
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", w.ID, err)
	}
	return present, nil
}

// reports gets the statuses of those pods that have one, by the names that the driver gives them.
func (r Reader) reports(ctx context.Context, class api.Ref, pods presentPods) (map[string]Report, error) {
	const parallelReads = 4
	var mu sync.Mutex
	reports := map[string]Report{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for pod := range pods {
		group.Go(func() error {
			body, err := feed.Request(r.Client.CoreV1().RESTClient().Get(), Statuses(), class.Namespace).
				Name(pod + "-" + class.Namespace + "-" + class.Name).
				DoRaw(ctx)
			if apierrors.IsNotFound(err) {
				return nil
			}
			var status Status
			if err == nil {
				err = json.Unmarshal(body, &status)
			}
			if err != nil {
				return fmt.Errorf("reading what the pod %s has of %s: %w", pod, class, err)
			}
			mu.Lock()
			defer mu.Unlock()
			reports[pod] = status.Report()
			return nil
		})
	}
	return reports, group.Wait()
}

// Mounts is what the pods of the workload's present template report of the class now.
func (r Reader) Mounts(ctx context.Context, w *workload.View, use source.Use, key *digest.Key) ([]source.Mount, error) {
	pods, err := r.pods(ctx, w)
	if err != nil {
		return nil, err
	}
	reports, err := r.reports(ctx, use.Ref, pods)
	return mountsOf(pods.pick(reports), key, use.Ref), err
}
