package job

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/live"
)

// create makes the Job, suspended, unless it exists.
func (r *run) create(ctx context.Context) (action.Progress, error) {
	err := r.post(ctx)
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
		created := r.rollout
		created.Job = api.JobCreated
		return action.Progress{Note: &created}, nil
	case time.Since(r.rollout.At) >= r.workload.Progress.Deadline:
		return r.failed(fmt.Sprintf("could not be created by the deadline: %.500s", err)), nil
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		obstacle := advice.Notice{
			Topic:   "JobRefused",
			Problem: fmt.Sprintf("the Job %s cannot be created: %.500s", r.name, err),
			Remedy:  "restamp keeps trying until the deadline",
		}
		// There is no Job, so that of a later change can take its place.
		return action.Progress{Obstacle: obstacle, Polled: true, Yields: true}, nil
	}
	return action.Progress{}, fmt.Errorf("creating the Job %s: %w", r.name, err)
}

func (r *run) post(ctx context.Context) error {
	manifest, err := r.manifest()
	if err != nil {
		return err
	}
	body, err := manifest.MarshalJSON()
	if err != nil {
		return err
	}
	return r.client.BatchV1().RESTClient().Post().Namespace(r.workload.Namespace).Resource("jobs").
		Param("fieldManager", api.FieldManager).SetHeader("Content-Type", runtime.ContentTypeJSON).
		Body(body).Do(ctx).Error()
}

// starting is the step that resumes the Job. It is nil while the CronJob lets none start.
func (r *run) starting(job *batchv1.Job, bookmark action.Bookmark) action.Step {
	spec := r.cronJob.Spec
	forbidden := spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(r.cronJob.Status.Active) > 0
	if !r.isActive() && (forbidden || ptr.Deref(spec.Suspend, false)) {
		return nil
	}
	return func(ctx context.Context) (action.Progress, error) {
		err := r.start(ctx, job)
		if apierrors.IsConflict(err) {
			return action.Progress{}, live.ErrOutdated
		}
		if err != nil {
			return action.Progress{}, fmt.Errorf("starting the Job %s: %w", r.name, err)
		}
		progress := running()
		progress.Bookmark = bookmark
		return progress, nil
	}
}

func (r *run) start(ctx context.Context, job *batchv1.Job) (err error) {
	switch {
	case !r.workload.Kind.IsCronJob():
		err = r.deleteEarlierCopies(ctx)
	case !r.isActive():
		err = r.activate(ctx, job)
	}
	if err != nil {
		return err
	}
	// A template that asks for suspended Jobs leaves their start to a queue.
	suspend := ptr.Deref(r.cronJob.Spec.JobTemplate.Spec.Suspend, false)
	const format = `{"metadata":{"uid":%q,"annotations":{%q:null}},"spec":{"suspend":%t}}`
	patch := fmt.Appendf(nil, format, job.UID, api.UnstartedAnnotation, suspend)
	options := metav1.PatchOptions{FieldManager: api.FieldManager}
	_, err = r.client.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, options)
	return err
}

func (r *run) isActive() bool {
	return slices.ContainsFunc(r.cronJob.Status.Active, func(job corev1.ObjectReference) bool {
		return job.Name == r.name
	})
}

// activate lists the Job in the CronJob's status, by which the controller applies concurrencyPolicy to
// the scheduled runs. The write conflicts if one of those has started meanwhile.
func (r *run) activate(ctx context.Context, job *batchv1.Job) error {
	active := r.cronJob.Status.Active
	if r.cronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent {
		for _, other := range active {
			if err := r.delete(ctx, other.Name, other.UID); err != nil {
				return err
			}
		}
		active = nil
	}
	list, err := json.Marshal(append(active, corev1.ObjectReference{
		APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID,
	}))
	if err != nil {
		return err
	}
	const format = `{"metadata":{"resourceVersion":%q},"status":{"active":%s}}`
	patch := fmt.Appendf(nil, format, r.cronJob.ResourceVersion, list)
	options := metav1.PatchOptions{FieldManager: api.FieldManager}
	cronJobs := r.client.BatchV1().CronJobs(job.Namespace)
	_, err = cronJobs.Patch(ctx, r.cronJob.Name, types.MergePatchType, patch, options, "status")
	return err
}

// deleteEarlierCopies is to a Job what the history limits are to a CronJob.
func (r *run) deleteEarlierCopies(ctx context.Context) error {
	ofOriginal := metav1.ListOptions{LabelSelector: api.RunOfLabel + "=" + string(r.workload.UID)}
	copies, err := r.client.BatchV1().Jobs(r.workload.Namespace).List(ctx, ofOriginal)
	if err != nil {
		return err
	}
	for _, other := range copies.Items {
		owner := metav1.GetControllerOfNoCopy(&other)
		if other.Name == r.name || owner == nil || owner.UID != r.workload.UID {
			continue
		}
		if err := r.delete(ctx, other.Name, other.UID); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) delete(ctx context.Context, name string, uid types.UID) error {
	options := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if err := r.client.BatchV1().Jobs(r.workload.Namespace).Delete(ctx, name, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
