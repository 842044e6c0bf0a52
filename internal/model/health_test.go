package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
)

const (
	deadline = 10 * time.Minute
	// longestSlot is how long the manual lets a rollout keep its slot.
	longestSlot = time.Hour
)

type kind string

const deployment, statefulSet, daemonSet, cronJob kind = "Deployment", "StatefulSet", "DaemonSet", "CronJob"

func (k kind) group() string {
	if k == cronJob {
		return "batch"
	}
	return "apps"
}

func (k kind) resource() string { return strings.ToLower(string(k)) + "s" }

// An object has the fields of every kind. It is never modified once stored.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            status `json:"status"`
}

// optedIn is false for nil.
func (d *object) optedIn() bool { return d != nil && d.Labels[api.EnabledLabel] == "true" }

type spec struct {
	appsv1.DeploymentSpec
	UpdateStrategy    appsv1.StatefulSetUpdateStrategy `json:"updateStrategy,omitzero"`
	JobTemplate       batchv1.JobTemplateSpec          `json:"jobTemplate,omitzero"`
	ConcurrencyPolicy batchv1.ConcurrencyPolicy        `json:"concurrencyPolicy,omitempty"`
}

type status struct {
	appsv1.DeploymentStatus
	CurrentRevision string                   `json:"currentRevision,omitempty"`
	UpdateRevision  string                   `json:"updateRevision,omitempty"`
	Active          []corev1.ObjectReference `json:"active,omitempty"`
	Desired         int32                    `json:"desiredNumberScheduled,omitempty"`
	Updated         int32                    `json:"updatedNumberScheduled,omitempty"`
	Available       int32                    `json:"numberAvailable,omitempty"`
}

func (a *app) status(updated, available bool) status {
	count := map[bool]int32{true: 1}
	if a.kind == daemonSet {
		return status{Desired: 1, Updated: count[updated], Available: count[available]}
	}
	s := status{DeploymentStatus: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: count[updated], AvailableReplicas: count[available]}}
	if a.kind == statefulSet {
		// The new revision becomes the current one as its pod comes up, and stays so if that goes down.
		s.ReadyReplicas, s.CurrentRevision, s.UpdateRevision = count[available], "earlier", "present"
		if available || updated && a.healthy() {
			s.CurrentRevision = s.UpdateRevision
		}
	}
	return s
}

func progressing(reason string) []appsv1.DeploymentCondition {
	return []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Reason: reason, LastUpdateTime: metav1.Now()}}
}

// health is the truth about a workload's rollouts. The zero value is that of one that is up.
type health struct {
	// unfinished is since when its pod has been replaced and not come up, or zero.
	unfinished time.Time
	// lostPod is whether it has come up, and gone down since.
	lostPod bool
	// exceeded is whether its controller has given up on it.
	exceeded bool

	// rolling is whether a rollout of the watcher's is unfinished, and started when the last of those began.
	rolling bool
	started time.Time
	// wasBroken is whether that began on a workload that was already down.
	wasBroken bool
	// slotless is whether it began in an apply.
	slotless bool
	// rollsFor marks the sources whose change met it healthy.
	rollsFor [sourceCount]bool
}

func (a *app) healthy() bool { return a.unfinished.IsZero() && !a.lostPod }

func (a *app) failed() bool {
	return a.exceeded || a.kind != deployment && !a.unfinished.IsZero() && time.Since(a.unfinished) >= deadline
}

func (a *app) takesSlot() bool {
	timedOut := time.Since(a.started) >= map[kind]time.Duration{deployment: longestSlot, statefulSet: deadline, daemonSet: deadline}[a.kind]
	return a.rolling && !a.wasBroken && !a.slotless && !a.exceeded && !timedOut
}

// noteRestart follows a change of the template, which the watcher made if it has causes.
func (a *app) noteRestart(byWatcher bool, causes [sourceCount]bool) {
	if byWatcher {
		if a.healthy() {
			a.rollsFor = causes
		}
		a.wasBroken = a.wasBroken || a.lostPod || a.failed()
		a.rolling, a.started, a.exceeded = true, time.Now(), false
	}
	a.unfinished, a.lostPod = cmp.Or(a.unfinished, time.Now()), false
}

func (w *world) setStatus(a *app, s status) {
	next := *a.stored
	next.Status = s
	w.storeApp(a, &next)
}

// finish brings the app's pods up. Its status says so even if they lack a source, so that it frees its slot.
func (w *world) finish(a *app) {
	if a.stored == nil {
		return
	}
	w.bringUp(a)
	if !a.healthy() {
		s := a.status(true, true)
		if a.kind == deployment {
			s.Conditions = progressing("NewReplicaSetAvailable")
		}
		w.setStatus(a, s)
		a.hasFailed = a.hasFailed || a.failed()
		a.health = health{}
	}
}

// breakDown takes down the pods that are up, and else has the new ones fail to come up.
func (w *world) breakDown(a *app) {
	if a.stored == nil || a.lostPod {
		return
	}
	w.removePods(a, a.isOld)
	for _, p := range a.pods {
		w.crash(p)
	}
	s := a.status(true, false)
	if a.lostPod = a.healthy(); a.lostPod {
		s.Conditions = a.stored.Status.Conditions
	} else if a.kind == deployment {
		s.Conditions, a.exceeded = progressing("ProgressDeadlineExceeded"), true
		a.hasFailed = true
	}
	w.setStatus(a, s)
}

// causes marks the watched sources whose content the watcher's patch changes.
func (w *world) causes(a *app, next *object) (causes [sourceCount]bool) {
	for i, c := range w.sources {
		entry, _ := entryOf(next, c, a.written.uses[i])
		// A required source that arrives is no change.
		_, compares := c.recordedIn(a.stored, a.written.uses[i])
		// Neither is one that replaces an immutable one, unless the pods get a copy.
		replaced := entry.CachedOn != "" && w.pinnedIn(next, c, a.written.uses[i]) < 0
		causes[i] = compares && !replaced && entry.Watch == api.Watched && slices.Contains(api.ChangedSources(recordOf(a.stored), recordOf(next)), entry.Ref)
	}
	return causes
}

// checkLimits judges the start of a rollout on a healthy workload by --max-rollouts and by each source's limit.
func (w *world) checkLimits(a *app, next *object) {
	slots := 0
	for _, other := range w.apps {
		if other == a || !other.rolling {
			continue
		}
		if other.takesSlot() {
			slots++
		}
		for i, isCause := range w.causes(a, next) {
			c, use := w.sources[i], other.written.uses[i]
			if !isCause || !c.limited || !other.rollsFor[i] || use == unused {
				continue
			}
			mine, _ := c.recordedIn(next, a.written.uses[i])
			theirs, _ := c.recordedIn(other.stored, use)
			now, _ := use.content(c.states[max(mine, 0)])
			then, _ := use.content(c.states[max(theirs, 0)])
			if !other.failed() || now == then {
				w.failf("%s rolls for %s beside %s, which has failed on it: %t", a.name, c.ref, other.name, other.failed())
			}
		}
	}
	if slots >= w.maxRollouts {
		w.failf("%s rolls beside %d others", a.name, slots)
	}
}
