package faults

import (
	"fmt"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// judgeOrder takes a rollout that restamp has started. Each change that it is for must have reached all the pods
// of the workload that comes first. The record tells which those are, since a source may change as the patch travels.
func (l *ledger) judgeOrder(meta metav1.ObjectMeta, before, after *account) {
	if meta.Annotations[afterKey] == "" {
		return
	}
	firstName := path.Base(meta.Annotations[afterKey])
	first := l.workloads[firstName]
	followed := false
	for name, key := range after.uses {
		s, read := l.sources[name], after.record.versionOf(name)
		content := key.of(s.data[read])
		if content == key.of(s.data[before.started[name]]) {
			continue
		}
		followed = true
		if first.delivered < s.written[read] && key.of(s.data[s.at(first.delivered)]) != content {
			const format = "at revision %d, %s rolled for %s before %s had finished"
			l.page.wrong = append(l.page.wrong, fmt.Errorf(format, l.revision, meta.Name, name, firstName))
		}
	}
	if followed {
		l.page.followed++
	}
}
