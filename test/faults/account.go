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

// An excuse is a case in which the manual allows an extra rollout.
type excuse uint8

const (
	noExcuse excuse = iota
	droppedHash
	missedAdmission
	lostKey
	lateWorkload
	changedMeanwhile
	excuseCount
)

func (x excuse) String() string {
	return [excuseCount]string{
		noExcuse:         "no case of the manual",
		droppedHash:      "a replace dropped the hash while the webhook was unreachable",
		missedAdmission:  "the webhook missed a new template, or could not read its sources",
		lostKey:          "the key was lost, and a source had left its recorded version",
		lateWorkload:     "a workload came more than the settle time after its config",
		changedMeanwhile: "a source changed between restamp's read and the write",
	}[x]
}

// An extra is a rollout that the promise does not call for.
type extra struct {
	app, workload string
	excuse        excuse
	detail        string
}

// An account is the ledger's view of one workload.
type account struct {
	template corev1.PodTemplateSpec
	uses     map[sourceName]consumedKey
	// started has the version of each source when the template was written.
	started map[sourceName]version
	// owed counts the changes that have not had a rollout each.
	owed int
	// unstamped is whether the template's author wrote it without the record following.
	unstamped bool

	// record is zero if there is none, and lastKey is that of the last that there was.
	record  record
	lastKey string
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
	Sources  []entry
}

type entry struct {
	Ref sourceName
	version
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

func (l *ledger) enterWorkload(meta metav1.ObjectMeta, template corev1.PodTemplateSpec) {
	before := l.workloads[meta.Name]
	w := *cmp.Or(before, &account{})
	l.workloads[meta.Name] = &w
	w.record = record{}
	_ = json.Unmarshal([]byte(meta.Annotations[recordKey]), &w.record) // Without one, it stays zero.
	w.lastKey = cmp.Or(w.record.Key, w.lastKey)
	if equality.Semantic.DeepEqual(w.template, template) {
		return
	}

	w.template, w.uses, w.started, w.owed = template, usesOf(template.Spec), map[sourceName]version{}, max(w.owed-1, 0)
	for name := range w.uses {
		w.started[name] = l.sources[name].now
	}
	// The apps have nothing but restamp's stamp in their template's annotations.
	hashOnly := before != nil && equality.Semantic.DeepEqual(before.template.Spec, template.Spec)
	w.unstamped = l.isBehind(&w) && (!hashOnly || template.Annotations[hashKey] == "")
	if before != nil {
		l.page.rollouts++
	}
	if hashOnly {
		if excuse, isExtra := l.classify(before, &w, meta.Annotations[holdKey] == "true"); isExtra {
			detail := fmt.Sprintf("at revision %d, from %+v to %+v", l.revision, before.record, w.record)
			l.page.extras = append(l.page.extras, extra{meta.Labels[appKey], meta.Name, excuse, detail})
		}
	}
}

// classify judges a rollout that changed nothing but the hash.
func (l *ledger) classify(before, after *account, held bool) (x excuse, isExtra bool) {
	switch stale := l.isStale(before); {
	case after.template.Annotations[hashKey] == "":
		return droppedHash, !stale
	case held:
		return noExcuse, true
	case stale:
		return lateWorkload, l.awaitsImage(before)
	case before.lastKey != "" && before.lastKey != after.lastKey:
		return lostKey, true
	case before.unstamped, before.record.Key == "":
		return missedAdmission, true
	case before.owed > 0 && l.isBehind(before):
		return changedMeanwhile, true
	default:
		return noExcuse, true
	}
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
		i := slices.IndexFunc(w.record.Sources, func(e entry) bool { return e.Ref == name })
		if i < 0 || l.differs(w, name, w.record.Sources[i].version) {
			return true
		}
	}
	return false
}

// awaitsImage reports whether a release has brought its config, and not yet its image.
func (l *ledger) awaitsImage(w *account) bool {
	for name, then := range w.started {
		if image := l.sources[name].forImage; image != "" && image != w.template.Spec.Containers[0].Image && l.differs(w, name, then) {
			return true
		}
	}
	return false
}
