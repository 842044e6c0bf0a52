package faults

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A pod is the ledger's view of one.
type pod struct {
	// created is the revision of the store whose content it has at the least.
	created            int64
	ready, terminating bool
}

func (l *ledger) enterPod(stored *corev1.Pod) {
	name := stored.Labels[podLabel]
	if l.pods[name] == nil {
		l.pods[name] = map[string]pod{}
	}
	before, known := l.pods[name][stored.Name]
	if !known {
		before.created = l.revision
		l.judgePins(stored)
	}
	p := pod{created: before.created, ready: isReady(stored), terminating: stored.DeletionTimestamp != nil}
	l.pods[name][stored.Name] = p

	w := l.workloads[name]
	if w.delivery == byEviction && p.terminating && !before.terminating {
		l.judgeEviction(name, stored)
	}
	if w.delivery == byJob && stored.Status.Phase == corev1.PodSucceeded {
		w.delivered = max(w.delivered, p.created)
	}
	l.noteDelivery(name)
}

func isReady(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (l *ledger) removePod(podName string) {
	for name, pods := range l.pods {
		if _, has := pods[podName]; has {
			delete(pods, podName)
			l.noteDelivery(name)
		}
	}
}

// noteDelivery takes a workload whose pods are all up to have the content of the oldest.
func (l *ledger) noteDelivery(name string) {
	w := l.workloads[name]
	if w.delivery == byJob || l.countServing(name) < w.replicas {
		return
	}
	oldest := l.revision
	for _, p := range l.pods[name] {
		if !p.terminating {
			oldest = min(oldest, p.created)
		}
	}
	w.delivered = max(w.delivered, oldest)
}

func (l *ledger) countServing(name string) (n int) {
	for _, p := range l.pods[name] {
		if p.ready && !p.terminating {
			n++
		}
	}
	return n
}

// hasOldPods reports whether some pod, or the last Job to succeed, lacks the present content.
func (l *ledger) hasOldPods(w *account) bool {
	for name := range w.uses {
		if l.differs(w, name, l.sources[name].at(w.delivered)) {
			return true
		}
	}
	return false
}

// judgeEviction takes a pod that has begun to go. Nobody but restamp removes those of a workload that it evicts.
func (l *ledger) judgeEviction(name string, evicted *corev1.Pod) {
	w := l.workloads[name]
	l.page.evictions++
	if isReady(evicted) && l.countServing(name) < w.replicas-1 {
		l.page.wrong = append(l.page.wrong, fmt.Errorf("the pod %s was evicted while another was down", evicted.Name))
	}
	if evicted.Annotations[hashKey] != w.rolledTo {
		return
	}
	x := noExcuse
	if w.template.Annotations[hashKey] == "" {
		x = droppedHash
	}
	l.noteExtra(name, x, fmt.Sprintf("the pod %s was evicted, though it came of the last rollout", evicted.Name))
}
