package faults

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An account is the ledger's view of one workload.
type account struct {
	name, app string
	delivery  delivery
	replicas  int
	template  corev1.PodTemplateSpec
	uses      map[sourceName]consumedKey
	// rolledFor has the version of each source when the last rollout began.
	// started is the same, until restamp finds that the pods have a later one.
	rolledFor, started map[sourceName]version
	// owed counts the changes that have not had a rollout each.
	owed int
	// unstamped is whether the template's author wrote it without the record following.
	unstamped bool
	// released is whether someone other than restamp wrote the template.
	released bool

	// delivered is the latest revision of the store whose content has reached all its pods, or a Job that succeeded.
	delivered int64
	// rolledAt and rolledTo are the start and the hash of the last rollout that evicts or runs a Job.
	rolledAt, rolledTo string
	// jobsOwed counts those rollouts that have yet to get their Job.
	jobsOwed int

	// record is zero if there is none, and lastKey is that of the last that there was.
	record  record
	lastKey string
	// recordText is the whole of it, for messages.
	recordText string
	// dueSinceLostKey is whether a rollout has had to wait for a Job or another workload since the key changed.
	dueSinceLostKey bool
}

// A consumedKey is empty for all keys.
type consumedKey string

func (key consumedKey) of(data map[string]string) string {
	if key == "" {
		return fmt.Sprint(data)
	}
	return data[string(key)]
}

// A record is restamp's. It tells when restamp is done, and why it made an extra rollout, but never whether one was missed.
type record struct {
	Key, Due string
	Waits    string
	Rollout  rollout
	Sources  []entry
}

// versionOf is zero for a source that the record lacks.
func (r record) versionOf(name sourceName) version {
	for _, e := range r.Sources {
		if e.Ref == name {
			return e.version
		}
	}
	return version{}
}

type rollout struct {
	At, Result, Job string
	Evicts          bool
}

// isUnfinished reports whether restamp has yet to see its own evictions or Job succeed.
func (r rollout) isUnfinished() bool { return (r.Evicts || r.Job != "") && r.Result != "complete" }

type entry struct {
	Ref sourceName
	version
	Doubt *doubt
}

type doubt struct{ NoRollout bool }

// isDue reports whether restamp has yet to roll, or to find out whether it must.
func (r record) isDue() bool {
	return r.Due != "" || slices.ContainsFunc(r.Sources, func(e entry) bool { return e.Doubt != nil && !e.Doubt.NoRollout })
}

// leavesToUser reports whether restamp has doubts about pods that it does not restart, as after an opt-in.
func (r record) leavesToUser() bool {
	return slices.ContainsFunc(r.Sources, func(e entry) bool { return e.Doubt != nil && e.Doubt.NoRollout })
}

func usesOf(pod corev1.PodSpec) map[sourceName]consumedKey {
	uses := map[sourceName]consumedKey{}
	for _, c := range pod.Containers {
		for _, from := range c.EnvFrom {
			uses[configMapNamed(from.ConfigMapRef.Name)] = ""
		}
		for _, env := range c.Env {
			uses[secretNamed(env.ValueFrom.SecretKeyRef.Name)] = consumedKey(env.ValueFrom.SecretKeyRef.Key)
		}
	}
	return uses
}

func deliveryOf(meta metav1.ObjectMeta) delivery {
	if meta.Annotations[strategyKey] == "evict" {
		return byEviction
	}
	return byTemplate
}

func (l *ledger) enterWorkload(meta metav1.ObjectMeta, template corev1.PodTemplateSpec, d delivery, replicas int) {
	before := l.workloads[meta.Name]
	w := *cmp.Or(before, &account{name: meta.Name, app: meta.Labels[appKey], delivery: d, replicas: replicas})
	l.workloads[meta.Name] = &w
	w.template, w.uses = template, usesOf(template.Spec)
	w.enterRecord(meta.Annotations[recordKey])

	switch {
	case before == nil:
		l.begin(&w)
		w.unstamped = l.isBehind(&w)
	case d != byTemplate:
		l.enterStart(meta, before, &w)
	case !equality.Semantic.DeepEqual(before.template, template):
		l.enterTemplate(meta, before, &w)
	}
	// restamp may record content with no rollout. Its word counts only where no pod says otherwise.
	if d != byJob && !w.record.isDue() && !l.isBehind(&w) && l.podsHave(&w) != otherContent {
		w.started = l.presentVersions(&w)
	}
}

func (l *ledger) presentVersions(w *account) map[sourceName]version {
	versions := map[sourceName]version{}
	for name := range w.uses {
		versions[name] = l.sources[name].now
	}
	return versions
}

func (w *account) enterRecord(text string) {
	w.record, w.recordText = record{}, text
	_ = json.Unmarshal([]byte(text), &w.record) // Without one, it stays zero.
	rekeyed := w.lastKey != "" && w.record.Key != "" && w.record.Key != w.lastKey
	waits := w.record.Waits == "order" || w.record.Waits == "job" || w.record.Waits == "hold"
	w.dueSinceLostKey = waits && (rekeyed || w.dueSinceLostKey)
	w.lastKey = cmp.Or(w.record.Key, w.lastKey)
}

// begin notes that pods are about to start on the present content.
func (l *ledger) begin(w *account) {
	w.started, w.owed = l.presentVersions(w), max(w.owed-1, 0)
	w.rolledFor = w.started
	w.rolledAt, w.rolledTo = w.record.Rollout.At, w.template.Annotations[hashKey]
}

// enterTemplate takes a new template that starts pods, whoever wrote it.
func (l *ledger) enterTemplate(meta metav1.ObjectMeta, before, w *account) {
	l.begin(w)
	l.page.mixes[mixOf(w.app)].rollouts++
	// The apps have nothing but restamp's stamp in their template's annotations.
	hashOnly := equality.Semantic.DeepEqual(before.template.Spec, w.template.Spec)
	byRestamp := hashOnly && w.template.Annotations[hashKey] != ""
	w.unstamped = l.isBehind(w) && !byRestamp
	w.released = !byRestamp
	if w.unstamped && w.template.Annotations[pinsKey] != "" {
		// Its pins are still those of the earlier content, so it has delivered no change.
		w.owed = before.owed
	}
	if hashOnly {
		l.judgeRollout(meta, before, w)
	}
	if byRestamp {
		l.judgeOrder(meta, before, w)
	}
}

// enterStart takes a write to a workload whose template starts no pod. The record says when a rollout begins, and
// each eviction and Job must then belong to one.
func (l *ledger) enterStart(meta metav1.ObjectMeta, before, w *account) {
	if at := w.record.Rollout.At; at == "" || at == w.rolledAt {
		w.unstamped = w.unstamped || w.record.Key == ""
		return
	}
	l.begin(w)
	l.page.mixes[mixOf(w.app)].rollouts++
	w.unstamped = false
	if w.delivery == byJob {
		w.jobsOwed++
	}
	l.judgeRollout(meta, before, w)
}

// differs reports whether the workload would get other content from the source than at that version.
func (l *ledger) differs(w *account, name sourceName, then version) bool {
	s := l.sources[name]
	return w.uses[name].of(s.data[then]) != w.uses[name].of(s.data[s.now])
}

func (l *ledger) isStale(w *account) bool {
	for name, then := range w.started {
		if l.differs(w, name, then) {
			return true
		}
	}
	return false
}

// isBehind reports whether the record lacks the present content of some source.
func (l *ledger) isBehind(w *account) bool {
	for name := range w.uses {
		if l.differs(w, name, w.record.versionOf(name)) {
			return true
		}
	}
	return false
}
