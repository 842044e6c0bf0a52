package reload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/workload"
)

const (
	callTimeout = 30 * time.Second
	// These bound the calls that are on their way: of one workload's batch, and the batches of a namespace and of all.
	// So hung apps cannot take up every place.
	callsPerBatch       = 4
	batchesPerNamespace = 8
	maxBatches          = 32
)

// A Caller calls pods in the background, so that an app that hangs keeps no worker of the watcher's.
type Caller struct {
	Client kubernetes.Interface
	config *rest.Config
	calls  *prometheus.CounterVec

	batches chan batch
	mu      sync.Mutex
	calling map[workload.ID]bool
}

// NewCaller returns one that counts its calls by their result. It makes none until it runs.
func NewCaller(client kubernetes.Interface, config *rest.Config, calls *prometheus.CounterVec) *Caller {
	return &Caller{
		Client:  client,
		config:  config,
		calls:   calls,
		batches: make(chan batch),
		calling: map[workload.ID]bool{},
	}
}

// A batch is some of a workload's pods, which are due for their call.
type batch struct {
	workload workload.ID
	method   method
	pods     []Pod
}

// Run implements feature.Runner.
func (c *Caller) Run(ctx context.Context, cache feature.Cache) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case b := <-c.batches:
			running.Go(func() {
				err := c.callAll(ctx, b)
				c.leave(b.workload)
				// A call whose result could not be noted is repeated, and so has to wait for the next poll.
				if err == nil {
					cache.Enqueue(b.workload)
				}
			})
		}
	}
}

func (c *Caller) isCalling(id workload.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calling[id]
}

// enter takes a place for the workload's batch, if there is one.
func (c *Caller) enter(id workload.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	neighbours := 0
	for other := range c.calling {
		if other.Namespace == id.Namespace {
			neighbours++
		}
	}
	if neighbours >= batchesPerNamespace || len(c.calling) >= maxBatches {
		return false
	}
	c.calling[id] = true
	return true
}

func (c *Caller) leave(id workload.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calling, id)
}

// annotate has the kubelets refresh the pods' files.
func (l look) annotate(ctx context.Context, pods []Pod) error {
	for _, pod := range pods {
		now := api.Instant(time.Now())
		pod.Reload = api.PodReload{
			Rollout:   l.rollout.At,
			Confirms:  !now.Before(l.rollout.Reload.ConfirmAfter),
			Container: l.method.container,
			WasReady:  pod.Ready,
			Annotated: now,
		}
		if err := l.note(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// startCalls leaves the pods for a later look if too many calls are on their way.
func (l look) startCalls(ctx context.Context, pods []Pod) error {
	if !l.enter(l.workload.ID) {
		return nil
	}
	select {
	case l.batches <- batch{workload: l.workload.ID, method: l.method, pods: pods}:
		return nil
	case <-ctx.Done():
		l.leave(l.workload.ID)
		return ctx.Err()
	}
}

// callAll starts no further call once one has failed.
func (c *Caller) callAll(ctx context.Context, b batch) error {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(callsPerBatch)
	for _, pod := range b.pods {
		group.Go(func() error {
			if failed.Load() {
				return nil
			}
			pod.Reload = c.call(ctx, b.method, pod)
			if !pod.Reload.Accepted() {
				failed.Store(true)
			}
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			return c.note(ctx, pod)
		})
	}
	return group.Wait()
}

// call returns the pod's note with the result. It drops the text of any error, which may quote the app.
func (c *Caller) call(ctx context.Context, m method, pod Pod) api.PodReload {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	note := pod.Reload
	var err error
	switch {
	case m.request != nil:
		note.HTTPStatus, err = c.send(ctx, pod, *m.request)
	case m.command != nil:
		note.ExitCode, err = c.exec(ctx, pod, m.container, m.command)
	}
	note.Called = api.Instant(time.Now())

	result := "unreachable"
	switch {
	case err == nil && note.Refused():
		result, note.Obstacle = "refused", ""
	case err == nil:
		result, note.Obstacle, note.Failures = "accepted", "", 0
	case apierrors.IsForbidden(err):
		note.Obstacle = api.Forbidden
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		note.Obstacle = api.TimedOut
	default:
		note.Obstacle = api.NoAnswer
	}
	if result != "accepted" {
		note.Failures++
	}
	c.calls.WithLabelValues(result).Inc()
	return note
}

// note annotates this very pod, and never a successor of the same name.
func (c *Caller) note(ctx context.Context, pod Pod) error {
	annotations := map[string]string{api.PodReloadAnnotation: pod.Reload.String()}
	patch := new(corev1apply.PodApplyConfiguration).WithUID(pod.UID).WithAnnotations(annotations)
	body, _ := json.Marshal(patch) // Strings always encode.
	options := metav1.PatchOptions{FieldManager: api.FieldManager}
	_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, body, options)
	if err != nil && !apierrors.IsNotFound(err) && !isOtherPod(err) {
		return fmt.Errorf("annotating the pod %s for its reload: %w", pod.Name, err)
	}
	return nil
}

func isOtherPod(err error) bool {
	cause, invalid := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return invalid && cause.Field == "metadata.uid"
}
