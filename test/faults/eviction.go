package faults

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// expectDeletion takes a pod that the campaign is about to delete.
func (l *ledger) expectDeletion(uid types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deletedByUser[uid] = true
}

// judgeEviction takes a pod that has begun to go. No controller removes those of a workload that restamp evicts.
func (l *ledger) judgeEviction(w *account, evicted *corev1.Pod) {
	l.page.evictions++
	if isReady(evicted) && l.countServing(w.name) < w.replicas-1 {
		l.page.wrong = append(l.page.wrong, fmt.Errorf("the pod %s was evicted while another was down", evicted.Name))
	}
	if evicted.Annotations[hashKey] != w.rolledTo {
		return
	}
	x := noExcuse
	if w.template.Annotations[hashKey] == "" {
		x = droppedHash
	}
	detail := fmt.Sprintf("the pod %s was evicted, though it came of the last rollout", evicted.Name)
	l.noteExtra(w, extra{excuse: x, byRestamp: true, detail: detail})
}

// judgeEarlyEviction takes an evicted pod of a workload whose rollouts evict none. It must be an unready one of a release.
func (l *ledger) judgeEarlyEviction(name string, evicted pod) {
	switch {
	case evicted.ready:
		l.page.wrong = append(l.page.wrong, fmt.Errorf("the ready pod %s was evicted outside a rollout", name))
	case !evicted.ofRelease:
		l.page.wrong = append(l.page.wrong, fmt.Errorf("the pod %s was evicted, though it came of no release", name))
	default:
		l.page.earlyEvictions++
	}
}
