package watcher

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// releaseStart is how long a release counts as just starting, if none of its pods is ready.
// After that, a change is more likely to be its fix than a part of it.
const releaseStart = 2 * time.Minute

// releasing goes by the status, so that an ordinary change lists no pod. The pods have the last word.
func (r *reconciler) releasing() bool {
	w := r.workload
	young := w.Released() != 0 && time.Since(w.Released().Time()) < releaseStart
	noneReady := !w.Counts.Observed || w.Counts.Ready == 0
	ownsRollout := w.Kind.BuiltIn() && w.TemplateStartsPods() && w.Referred == nil
	return young && noneReady && ownsRollout && w.Progress.Phase == workload.Rolling
}

// listPods adds to the facts what the decision needs of the pods.
func (r *reconciler) listPods(ctx context.Context, d decide.Decision, known *decide.Pods) (err error) {
	switch w := r.workload; {
	case w.Kind.RunsJobs(), w.Referred != nil:
		err = pods.ErrUnknowable
	case d.NeedsPods:
		known.Staying, err = r.stayingPods(ctx)
		known.Listed = err == nil
	default:
		known.Holders, err = pods.HoldersOf(ctx, r.Client, w.Namespace, refsOf(w.Uses))
	}
	if apierrors.IsForbidden(err) || errors.Is(err, pods.ErrUnknowable) {
		r.Log.Debug("going by the record alone", "workload", r.workload.String(), "error", err)
		*known = decide.Pods{Unknowable: true}
		return nil
	}
	return err
}

func refsOf(uses []source.Use) (refs []api.Ref) {
	for _, use := range uses {
		refs = append(refs, use.Ref)
	}
	return refs
}

func (r *reconciler) stayingPods(ctx context.Context) ([]pods.Pod, error) {
	w := r.workload
	current, err := live.Confirm(ctx, r.Client, w.View)
	if err != nil {
		return nil, err
	}
	if current.TemplateSum() != w.Template {
		return nil, live.ErrOutdated
	}
	staying, err := pods.Staying(ctx, r.Client, current.Object)
	if last := w.Record.LastRollout(); w.Evicts && last.Evicts && last.Result == "" {
		// restamp itself is replacing these.
		staying = slices.DeleteFunc(staying, func(p pods.Pod) bool { return p.Hash != w.Hash })
	}
	return staying, err
}

// mayEvict reports whether nothing would keep a rollout waiting but the settle time.
// The release has its place under the limit on all rollouts already, or needs none.
func (r *reconciler) mayEvict(ctx context.Context, s situation, d decide.Decision) (bool, error) {
	limited := slices.ContainsFunc(d.Triggers, func(s source.State) bool { return s.Meta.MaxRollouts > 0 })
	if limited || len(s.Gates) > 0 {
		return false, nil
	}
	in, err := r.gateInput(ctx, d, d.Triggers)
	return err == nil && gate.Check(in).Reason == "", err
}

// evictStarting evicts the pods of a starting release that may have read earlier content, and updates the facts.
// Their successors read the source later than restamp has, so they are fresh whatever their times say.
// It reports whether deciding again may give another result.
func (r *reconciler) evictStarting(ctx context.Context, s situation, d decide.Decision, f *decide.Facts) (bool, error) {
	if may, err := r.mayEvict(ctx, s, d); !may {
		return false, err
	}
	for _, pod := range d.Evictable {
		err := pod.EvictAsListed(ctx, r.Client)
		if apierrors.IsConflict(err) {
			// A starting pod's status changes often, and it may have turned ready.
			f.Pods.Listed = false
			return true, nil
		}
		if err != nil {
			r.Log.Info("cannot evict a starting pod; rolling instead", "workload", r.workload.String(), "error", err)
			return false, nil
		}
		f.Pods.Staying = slices.DeleteFunc(f.Pods.Staying, func(other pods.Pod) bool { return other.UID == pod.UID })
	}
	message := causeOf(d.Causes) + " changed while this release was starting, so restamp evicted its pods that " +
		"were not ready yet, in place of a second rollout: " + advice.Names(pods.Names(d.Evictable))
	r.event(corev1.EventTypeNormal, "PodsReplaced", message)
	return true, nil
}

// followCachedNodes polls while nodes serve the content of a replaced immutable source. The remedy is to leave
// them without a pod for a moment, which no watch of restamp's reports.
func (r *reconciler) followCachedNodes(p *plan) {
	if len(p.Troubles.Cached) == 0 {
		return
	}
	r.poll()
	if r.workload.Progress.Phase == workload.Empty {
		r.requeueAt(time.Now().Add(firstPoll))
	}
}
