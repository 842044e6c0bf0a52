// Package job runs the Job for a change: from a CronJob's template, or as a copy of a Job.
// A Job that has opted in is never deleted, so no crash can lose it. Every step may be repeated.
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
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A Run is the Job of one rollout.
type Run struct {
	Client   kubernetes.Interface
	Workload *workload.View
	// Owner is the live JSON of the workload.
	Owner []byte
	Name  string
	Since time.Time
}

// A State is where a run stands.
type State uint8

// The states.
const (
	Unstarted State = iota
	Running
	Succeeded
	Failed
)

// Create makes the Job, suspended, unless it exists.
func (r *Run) Create(ctx context.Context) error {
	manifest, err := r.manifest()
	var body []byte
	if err == nil {
		body, err = manifest.MarshalJSON()
	}
	if err == nil {
		err = r.Client.BatchV1().RESTClient().Post().Namespace(r.Workload.Namespace).Resource("jobs").Param("fieldManager", api.FieldManager).
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating the Job %s: %w", r.Name, err)
	}
	return nil
}

// Follow starts the Job as soon as it may, and says how it stands.
func (r *Run) Follow(ctx context.Context) (State, error) {
	var schedule batchv1.CronJob
	if r.Workload.Kind.IsCronJob() {
		if err := json.Unmarshal(r.Owner, &schedule); err != nil {
			return Unstarted, err
		}
	}
	job, err := r.Client.BatchV1().Jobs(r.Workload.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	switch succeeded := schedule.Status.LastSuccessfulTime; {
	case apierrors.IsNotFound(err) && succeeded != nil && !succeeded.Time.Before(r.Since.Truncate(time.Second)):
		// A history limit has removed it.
		return Succeeded, nil
	case apierrors.IsNotFound(err) && isActive(&schedule, r.Name):
		// The CronJob's status has yet to say how it ended.
		return Running, nil
	case apierrors.IsNotFound(err):
		return Failed, nil
	case err != nil:
		return Unstarted, fmt.Errorf("reading the Job %s: %w", r.Name, err)
	case metav1.HasAnnotation(job.ObjectMeta, api.UnstartedAnnotation):
		return r.start(ctx, job, &schedule)
	}
	for _, c := range job.Status.Conditions {
		if state, final := map[batchv1.JobConditionType]State{batchv1.JobComplete: Succeeded, batchv1.JobFailed: Failed}[c.Type]; final && c.Status == corev1.ConditionTrue {
			return state, nil
		}
	}
	return Running, nil
}

func isActive(schedule *batchv1.CronJob, name string) bool {
	return slices.ContainsFunc(schedule.Status.Active, func(ref corev1.ObjectReference) bool { return ref.Name == name })
}

// start resumes the Job. The schedule is zero for the copy of a Job.
func (r *Run) start(ctx context.Context, job *batchv1.Job, schedule *batchv1.CronJob) (state State, err error) {
	switch forbidden := schedule.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(schedule.Status.Active) > 0; {
	case !r.Workload.Kind.IsCronJob():
		err = r.deleteEarlierCopies(ctx)
	case isActive(schedule, r.Name):
	case forbidden, ptr.Deref(schedule.Spec.Suspend, false):
		return Unstarted, nil
	default:
		err = r.activate(ctx, job, schedule)
	}
	if err == nil {
		// A template that asks for suspended Jobs leaves their start to a queue.
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:null}},"spec":{"suspend":%t}}`, job.UID, api.UnstartedAnnotation, ptr.Deref(schedule.Spec.JobTemplate.Spec.Suspend, false))
		_, err = r.Client.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager})
	}
	if err != nil {
		return Unstarted, fmt.Errorf("starting the Job %s: %w", r.Name, err)
	}
	return Running, nil
}

// activate lists the Job in the CronJob's status, by which the controller applies concurrencyPolicy to the scheduled runs.
// The write conflicts if one of those has started meanwhile.
func (r *Run) activate(ctx context.Context, job *batchv1.Job, schedule *batchv1.CronJob) error {
	active := schedule.Status.Active
	if schedule.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent {
		for _, other := range active {
			if err := r.delete(ctx, other.Name, other.UID); err != nil {
				return err
			}
		}
		active = nil
	}
	list, err := json.Marshal(append(active, corev1.ObjectReference{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID}))
	if err == nil {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"active":%s}}`, schedule.ResourceVersion, list)
		_, err = r.Client.BatchV1().CronJobs(job.Namespace).Patch(ctx, schedule.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager}, "status")
	}
	return err
}

// deleteEarlierCopies is to a Job what the history limits are to a CronJob.
func (r *Run) deleteEarlierCopies(ctx context.Context) error {
	copies, err := r.Client.BatchV1().Jobs(r.Workload.Namespace).List(ctx, metav1.ListOptions{LabelSelector: api.RunOfLabel + "=" + string(r.Workload.UID)})
	if err != nil {
		return err
	}
	for _, other := range copies.Items {
		if owner := metav1.GetControllerOfNoCopy(&other); other.Name != r.Name && owner != nil && owner.UID == r.Workload.UID {
			if err := r.delete(ctx, other.Name, other.UID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) delete(ctx context.Context, name string, uid types.UID) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := r.Client.BatchV1().Jobs(r.Workload.Namespace).Delete(ctx, name, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
