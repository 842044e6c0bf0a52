package faults

import (
	"fmt"
	"time"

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
	readNewContent
	startedNearChange
	unwatchedWrite
	excuseCount
)

func (x excuse) String() string {
	return [excuseCount]string{
		noExcuse:          "no case of the manual",
		droppedHash:       "a replace dropped the hash while the webhook was unreachable",
		missedAdmission:   "the webhook missed a new template, or could not read its sources",
		lostKey:           "the key was lost, and a source had left its recorded version",
		lateWorkload:      "a workload came more than the settle time after its config",
		changedMeanwhile:  "a source changed between restamp's read and the write",
		readNewContent:    "a source changed after the last rollout began, and before its pods read it",
		startedNearChange: "a container started within a second of a change",
		unwatchedWrite:    "a source was written while restamp was not watching, soon after a container had started",
	}[x]
}

const (
	// nearChange is a second, and as much again because both times are in whole seconds.
	nearChange = 2 * time.Second
	// nearOutage is the most that lies between the start of an outage, as restamp reckons it, and a write in it.
	nearOutage = 15 * time.Second
)

// An extra is a rollout that the promise does not call for.
type extra struct {
	app, workload string
	excuse        excuse
	byRestamp     bool
	detail        string
}

func (l *ledger) judgeRollout(meta metav1.ObjectMeta, before, after *account) {
	if excuse, isExtra := l.classify(before, after, meta.Annotations[holdKey] == "true"); isExtra {
		detail := fmt.Sprintf("with the pods %+v, from %s to %s", l.staying(before), before.recordText, after.recordText)
		l.noteExtra(after, extra{excuse: excuse, byRestamp: !after.hasDroppedHash(), detail: detail})
	}
}

func (w *account) hasDroppedHash() bool {
	return w.delivery == byTemplate && w.template.Annotations[hashKey] == ""
}

func (l *ledger) noteExtra(w *account, x extra) {
	x.app, x.workload = w.app, w.name
	x.detail = fmt.Sprintf("at revision %d, %s", l.revision, x.detail)
	l.page.extras = append(l.page.extras, x)
}

// classify judges a rollout that brings nothing but config. It goes by the pods, and by the template until they have started.
func (l *ledger) classify(before, after *account, held bool) (x excuse, isExtra bool) {
	changed, found := l.isStale(before), l.podsHave(before)
	needed := found == otherContent || found == nothingYet && changed
	switch {
	case after.hasDroppedHash():
		return droppedHash, !needed
	case held:
		return noExcuse, true
	case after.delivery == byTemplate && l.awaitsImage(before):
		// An image that starts no pod brings no second rollout.
		return lateWorkload, true
	case needed:
		return noExcuse, false
	case changed:
		return readNewContent, true
	case before.lastKey != "" && before.lastKey != after.lastKey, before.dueSinceLostKey:
		return lostKey, true
	case before.unstamped, before.record.Key == "":
		return missedAdmission, true
	case before.owed > 0 && (l.isBehind(before) || l.isBehind(after)):
		return changedMeanwhile, true
	case before.owed > 0 && l.startedNearWrite(before, nearChange):
		return startedNearChange, true
	case l.startedNearWrite(before, nearOutage):
		return unwatchedWrite, true
	default:
		return noExcuse, true
	}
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

// startedNearWrite reports whether a staying pod started that close to a write which no rollout has been for.
func (l *ledger) startedNearWrite(w *account, margin time.Duration) bool {
	for name, then := range w.rolledFor {
		s := l.sources[name]
		for v, at := range s.writtenAt {
			if s.written[v] > s.written[then] && l.isStartingAround(w, at, margin) {
				return true
			}
		}
	}
	return false
}

func (l *ledger) isStartingAround(w *account, at time.Time, margin time.Duration) bool {
	for _, p := range l.staying(w) {
		if at.After(p.created.Add(-margin)) && (!p.ready || at.Before(p.reported.Add(margin))) {
			return true
		}
	}
	return false
}
