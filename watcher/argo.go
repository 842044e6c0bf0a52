package watcher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
)

var errReferrersUnknown = fmt.Errorf("an Argo Rollout runs this template, and the Rollouts have not been listed: %w", cache.ErrOutdated)

// followArgo makes the writes that follow from an Argo Rollout. It returns ErrOutdated if they change this workload.
func (r *reconciler) followArgo(ctx context.Context) error {
	w := r.workload
	if w.Referred != nil && len(w.Referrers()) == 0 {
		return errReferrersUnknown
	}
	if w.ByRollout && !slices.ContainsFunc(w.Referrers(), func(rollout *workload.View) bool { return rollout.Enrolment != workload.Out }) {
		return cmp.Or(r.setOptIn(ctx, w.ID, w.ResourceVersion, nil, nil), cache.ErrOutdated)
	}
	// The webhook sets restartAt along with the record, unless it is down or the record is on a Deployment.
	for _, rollout := range w.Unrestarted(time.Now()) {
		spec := object{"restartAt": metav1.NewTime(w.Record.LastRollout().RestartAt())}
		if err := r.merge(ctx, rollout.ID, object{"metadata": object{"resourceVersion": rollout.ResourceVersion}, "spec": spec}); err != nil {
			return err
		}
	}
	return nil
}

// passOptIn labels the Deployment that an opted-in Rollout takes its template from, so that the webhook and the watch see it.
func (r *reconciler) passOptIn(ctx context.Context) (notices []advice.Notice, err error) {
	id := r.cache.Holder(r.workload.View)
	if r.cache.Get(id) != nil {
		return nil, nil
	}
	holder, err := r.cache.Fetch(ctx, id)
	var trouble string
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking up %s: %w", id, err)
	case holder.Object == nil:
		trouble = "does not exist"
	case !r.Scope.WorkloadSelector.Matches(labels.Set(holder.Metadata.Labels)):
		trouble = "does not match restamp's workload selector"
	case holder.Enrolment(workload.Terms{Modes: r.Modes, Features: r.Features}) != workload.Out:
		// The watch is about to deliver it.
	case holder.SpeaksForItself(r.Modes):
		trouble = "opts out"
	default:
		err = r.setOptIn(ctx, id, holder.Metadata.ResourceVersion, new("true"), new(r.workload.From(id.Namespace)))
	}
	// No watch reports a Deployment that has not opted in.
	r.recheck()
	if trouble != "" {
		notices = advice.Complaints([]string{fmt.Sprintf("a change of config rolls nothing, since this Rollout's template is in deployment/%.253s, which %s", id.Name, trouble)})
	}
	return notices, err
}

// setOptIn removes the label and the annotation if they are nil.
func (r *reconciler) setOptIn(ctx context.Context, id workload.ID, resourceVersion string, enabled, by *string) error {
	return r.merge(ctx, id, object{"metadata": object{
		"resourceVersion": resourceVersion,
		"labels":          object{api.EnabledLabel: enabled},
		"annotations":     object{api.EnabledByAnnotation: by},
	}})
}

func (r *reconciler) merge(ctx context.Context, id workload.ID, patch object) error {
	body, _ := json.Marshal(patch) // Strings and a time always encode.
	err := feed.Request(r.Client.CoreV1().RESTClient().Patch(types.MergePatchType), id.Kind.Resource(), id.Namespace).Name(id.Name).
		Param("fieldManager", api.FieldManager).Body(body).Do(ctx).Error()
	if apierrors.IsConflict(err) {
		return cache.ErrOutdated
	} else if err != nil {
		return fmt.Errorf("patching %s: %w", id, err)
	}
	return nil
}
