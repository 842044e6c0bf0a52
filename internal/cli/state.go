package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/action/evict"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// addState reads the record and the workload's status.
func (in *inspector) addState(ctx context.Context, d *description) {
	d.addHistory()
	in.addDelay(ctx, d)

	phase := rollout.Phase(d.view, in.now)
	stale := cmp.Or(d.addStaleness(phase), in.addStuckPods(ctx, d))
	switch {
	case len(d.lacking) > 0:
		d.State, d.Detail = Blocked, "missing, or short of a key: "+advice.Names(slices.Compact(d.lacking))
	case phase == workload.Failed && !d.stored.RolledBack():
		in.addFailure(ctx, d, stale)
	case d.Due != nil:
		d.State, d.Detail = Due, d.describeDue()
	case d.stored.RolledBack():
		d.State, d.Detail = RolledBack, "an undo declined the live content of "+advice.Names(d.stored.Rollout.For)
		in.addUndo(ctx, d)
	case stale != "":
		d.State, d.Detail = Stale, stale
	case phase == workload.Rolling, phase != workload.Empty && !d.standing.Observed():
		d.State, d.Detail = Rolling, d.describeRolling()
	case len(d.stored.Declined()) > 0:
		d.State, d.Detail = RolledBack, "an undo declined the live content of "+advice.Names(d.stored.Declined())
	case len(d.written) > 0:
		d.State, d.Detail = Pending, "written since the record, "+
			"perhaps with the same content: "+advice.Names(slices.Compact(d.written))
	case len(d.unfollowed) > 0:
		d.State, d.Detail = Stale, "not watched, and written or deleted since the "+
			"pods started: "+advice.Names(slices.Compact(d.unfollowed))
	case len(d.skipped) > 0:
		d.State, d.Detail = Stale, "created or deleted since the pods started, "+
			"which restamp is set to ignore: "+advice.Names(slices.Compact(d.skipped))
	case d.unknown != "" || d.view.Progress.Silent:
		d.State, d.Detail = Unknown, cmp.Or(d.unknown, "its template is current, "+
			"but its status does not say whether its pods are")
	default:
		d.State = Current
	}
}

// describeRolling is empty unless restamp carries the rollout out itself.
func (d *description) describeRolling() string {
	switch {
	case d.stored.LastRollout().Job == api.JobWanted:
		return "restamp has yet to create the Job " + d.lastJob() + "; if that lasts, this workload's Events say why"
	case d.view.Kind.RunsJobs():
		return "the Job " + d.lastJob() + " has yet to finish"
	case d.view.Evicts && d.view.Progress.Phase == workload.Rolling:
		return "restamp evicts its pods one at a time, as their readiness and any PodDisruptionBudget allow"
	}
	return ""
}

// lastJob is the workload itself until restamp has run one.
func (d *description) lastJob() string {
	if d.LastRollout == nil {
		return d.view.Name
	}
	return d.LastRollout.Job
}

// addHistory reads what the record says of the last rollout, and of the next.
func (d *description) addHistory() {
	r := d.stored
	if r.Rollout != nil && !r.RolledBack() {
		d.LastRollout = &Rollout{At: r.Rollout.At, For: sourceNames(r.Rollout.For, d.Namespace)}
		if d.view.Kind.RunsJobs() {
			d.LastRollout.Job = d.view.JobName(*r.Rollout)
		}
	}
	if at := r.LastRollout().At; at.After(d.since) {
		d.since = at
	}
	if !r.Due.IsZero() || r.Waits != "" {
		d.Due = &Owed{
			Since:    r.Due,
			Waits:    r.Waits,
			For:      sourceNames(r.DueFor, d.Namespace),
			HaltedBy: workloadName(r.HaltedBy, d.Namespace),
		}
		if r.Waits == api.WaitOrder {
			d.Due.After, d.Due.HaltedBy = d.Due.HaltedBy, nil
		}
		d.since = cmp.Or(r.Due, d.since)
		if len(d.Due.For) == 0 {
			d.Due.For = sourceNames(slices.Compact(d.written), d.Namespace)
		}
	}
	for _, c := range r.Changes {
		for _, name := range sourceNames([]string{c.Ref}, d.Namespace) {
			d.Changes = append(
				d.Changes,
				Change{
					Name:        name,
					Keys:        c.Keys,
					MoreKeys:    c.More,
					RemovedKeys: c.Removed,
					Writer:      c.By,
					At:          c.At,
					text:        c.String(),
				},
			)
		}
	}
}

func (in *inspector) addFailure(ctx context.Context, d *description, stale string) {
	if d.stored.LastRollout().Job == api.JobWanted {
		d.State, d.Detail = Failed, "the Job "+d.lastJob()+" could not be created"
		d.trouble("RolloutFailed", d.Detail+": this workload's Events say why", kubectl(d.Name, "describe"))
		return
	}
	if d.view.Kind.RunsJobs() {
		d.State, d.Detail = Failed, "the Job "+d.lastJob()+" has failed, or was deleted"
		d.trouble(
			"RolloutFailed",
			d.Detail+": find out why, and mend the config, which runs another",
			kubectl(Name{d.Namespace, "job", d.lastJob()}, "describe"),
		)
		return
	}
	d.State, d.Detail = Failed, cmp.Or(stale, "its new pods were not ready in time")
	remedy := "find out why, and mend the config, which rolls it again"
	if d.view.Progress.Aborted {
		d.Detail, remedy = "its rollout was aborted", "mend the config, which rolls it again, "+
			"or undo or retry the rollout with Argo's plugin"
	}
	if d.view.Kind.IsStatefulSet() && !d.view.Evicts && d.view.Pins == "" {
		remedy = "find out why, mend the config, and then delete the pod that is not ready, " +
			"since a StatefulSet does not replace it"
		if pods := in.unreadyPods(ctx, d, false); len(pods) > 0 {
			remedy += " (" + advice.Names(pods) + ")"
		}
	}
	if stale == "" {
		d.trouble("RolloutFailed", d.Detail+": "+remedy, kubectl(d.runner(), "describe"))
	}
}

// addStaleness says why the pods stay on an earlier template, if they do.
func (d *description) addStaleness(overall workload.Phase) (reason string) {
	const earlier = "its pods have an earlier template, since "
	if d.view.Referred != nil && d.view.Progress.Phase == workload.Paused {
		return d.runner().from(d.Namespace) + " is paused, so its pods may have an earlier template"
	}
	if !d.standing.HasOldPods() {
		return ""
	}
	switch phase := d.view.Own().Progress.Phase; {
	case phase == workload.Paused && d.standing.Spec.Paused:
		reason = "it is paused"
		d.trouble(
			"PodsStale",
			earlier+reason+": resuming it restarts them",
			kubectl(d.Name, "patch", "--type=merge", "-p", `{"spec":{"paused":false}}`),
		)
	case phase == workload.Paused:
		reason = "its update strategy is paused"
		d.trouble("PodsStale", earlier+reason+": resuming it restarts them", kubectl(d.Name, "edit"))
	case phase == workload.OnDelete:
		reason = "its update strategy is OnDelete"
		d.trouble(
			"PodsStale",
			earlier+reason+": delete each to restart it",
			shell("kubectl", "-n", d.Namespace, "delete", "pod", "POD"),
		)
	case overall == workload.Complete && d.standing.Partition() > 0:
		reason = fmt.Sprintf("its partition is %d", d.standing.Partition())
		d.trouble("PodsStale", "some of "+earlier+reason+": lowering that restarts them", kubectl(d.Name, "edit"))
	}
	return reason
}

// addStuckPods finds what keeps a StatefulSet from its present template:
// the controller waits for ever on a pod of an earlier one that is not ready.
func (in *inspector) addStuckPods(ctx context.Context, d *description) (reason string) {
	if !d.view.Kind.IsStatefulSet() || !d.standing.HasOldPods() || d.view.Unavailable == 0 || d.view.Evicts {
		return ""
	}
	pods := in.unreadyPods(ctx, d, true)
	if len(pods) == 0 {
		return ""
	}
	reason = "it waits for the pod " + strings.Join(pods, " and ") + ", which has an earlier template and is not ready"
	d.trouble(
		"PodStuck",
		reason+": delete that pod, and the rollout goes on",
		shell(append([]string{"kubectl", "-n", d.Namespace, "delete", "pod"}, pods...)...),
	)
	return reason
}

// unreadyPods names a StatefulSet's pods that are not ready:
// all, or only those that its controller will neither replace nor get past.
func (in *inspector) unreadyPods(ctx context.Context, d *description, stuckOnly bool) (names []string) {
	set, err := in.kube.AppsV1().StatefulSets(d.Namespace).Get(ctx, d.Name.Name, metav1.GetOptions{})
	if err == nil {
		err = eachItem(
			ctx,
			in.kube.CoreV1().Pods(d.Namespace).List,
			metav1.FormatLabelSelector(set.Spec.Selector),
			func(pod *corev1.Pod) error {
				stuck := pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision &&
					set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
				ready, _ := evict.Readiness(pod)
				if metav1.IsControlledBy(pod, set) && pod.DeletionTimestamp == nil && !ready && (stuck || !stuckOnly) {
					names = append(names, pod.Name)
				}
				return nil
			},
		)
	}
	if err != nil {
		in.skip("the pods of %s: %s", d.from(""), why(err))
	}
	return names
}
