package bench

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// rollouts notes each change to a pod template, whoever makes it and however.
type rollouts struct {
	mu        sync.Mutex
	workloads map[string]template
	tally     tally
}

// A template is a workload's current one.
type template struct {
	sum [sha256.Size]byte
	// since and seen are zero for the one that it was created with.
	since revision
	seen  time.Time
}

// A tally sums up the rollouts so far.
type tally struct {
	count  int
	last   time.Time
	lastOf string
}

func newRollouts() *rollouts { return &rollouts{workloads: map[string]template{}} }

func (r *rollouts) follow(ctx context.Context, client kubernetes.Interface) error {
	return watchDeployments(ctx, client, metav1.NamespaceAll, func(d *appsv1.Deployment) error {
		seen := time.Now()
		encoded, err := d.Spec.Template.Marshal()
		if err != nil {
			return err
		}
		since, err := revisionOf(d)
		if err != nil {
			return err
		}
		r.note(d.Name, template{sha256.Sum256(encoded), since, seen})
		return nil
	})
}

func (r *rollouts) note(name string, t template) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch before, known := r.workloads[name]; {
	case !known:
		r.workloads[name] = template{sum: t.sum}
	case before.sum != t.sum:
		r.workloads[name] = t
		r.tally = tally{r.tally.count + 1, t.seen, name}
	}
}

func (r *rollouts) soFar() tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tally
}

// outstanding counts the workloads that have not rolled since their sources were
// written, and returns when the last of the others did.
func (r *rollouts) outstanding(c change) (n int, last time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, due := range c.due {
		if t := r.workloads[name]; t.since <= due {
			n++
		} else if t.seen.After(last) {
			last = t.seen
		}
	}
	return n, last
}

// watchDeployments calls see for each stored version of each Deployment, until
// something fails or ctx ends.
func watchDeployments(ctx context.Context, client kubernetes.Interface, namespace string, see func(*appsv1.Deployment) error) error {
	// The server hangs up on a watcher that falls behind.
	for version := "0"; ; {
		watcher, err := client.AppsV1().Deployments(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		if err == nil {
			err = drain(watcher, func(d *appsv1.Deployment) error {
				version = d.ResourceVersion
				return see(d)
			})
		}
		if err != nil {
			return fmt.Errorf("watching Deployments: %w", err)
		}
	}
}

func drain(watcher watch.Interface, see func(*appsv1.Deployment) error) error {
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		d, ok := event.Object.(*appsv1.Deployment)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		if err := see(d); err != nil {
			return err
		}
	}
	return nil
}
