package faults

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

const pinsKey = "restamp.io/pins"

var copySuffix = regexp.MustCompile(`-[0-9a-f]{10}$`)

// originalOf names the source of a copy. Any other name stays as it is.
func originalOf(name sourceName) sourceName {
	return sourceName(copySuffix.ReplaceAllString(string(name), ""))
}

// A revision is one workload's use of one source, under one hash.
type revision struct {
	workload, hash string
	source         sourceName
}

// judgePins takes a new pod. Each copy that it names must exist, and have the content that its revision's other pods got.
func (l *ledger) judgePins(pod *corev1.Pod) {
	if pod.Annotations[pinsKey] == "" {
		return
	}
	if pod.Labels["restamp.io/pinned"] == "true" {
		l.page.pinned++
	} else {
		l.page.unpinned++
	}
	for name, key := range usesOf(pod.Spec) {
		r := revision{pod.Labels[podLabel], pod.Annotations[hashKey], originalOf(name)}
		switch s := l.sources[name]; {
		case s == nil || s.gone:
			l.page.wrong = append(l.page.wrong, fmt.Errorf("the pod %s cannot start, since there is no %s", pod.Name, name))
		case r.source == name:
		case l.revisions[r] != "" && l.revisions[r] != key.of(s.data[s.now]):
			l.page.wrong = append(l.page.wrong, fmt.Errorf("the pod %s has other content of %s than its revision", pod.Name, r.source))
		default:
			l.revisions[r] = key.of(s.data[s.now])
		}
	}
}

// pinsOldContent reports whether the workload's pods get a copy that differs from the live source.
func (l *ledger) pinsOldContent(name string, w *account) bool {
	for source, key := range w.uses {
		s := l.sources[source]
		if content := l.revisions[revision{name, w.template.Annotations[hashKey], source}]; content != "" && content != key.of(s.data[s.now]) {
			return true
		}
	}
	return false
}
