package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// wantRecordNotWritten waits for the Event that says so, and asserts that the workload has never rolled.
func (w *workload) wantRecordNotWritten() {
	w.ns.t.Helper()
	eventually(w.ns.t, func() error {
		w.wantRolloutsSoFar(0)
		if len(w.events(corev1.EventTypeWarning, "RecordNotWritten")) == 0 {
			return fmt.Errorf("%v has no RecordNotWritten Event", w)
		}
		return nil
	})
}

func TestMetadataEditRollsNothingBesideAMutatingWebhook(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.wantRollouts(0)
	web.mutateOnUpdate()

	web.awaitRecorded(db.touch())
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestHoldHoldsBesideAMutatingWebhook(t *testing.T) {
	defaultProfileOnly(t)
	t.Parallel()
	for name, reverted := range map[string]bool{"changed": false, "changed back": true} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			restamp := ns.privateRelease()
			other := restamp.neighbour()
			// So the record can be kept only in memory.
			restamp.installWith(listed("namespaces", ns, other)).revoke("deployments/status")
			db := ns.secret("db").with(mainKey, "before").save()
			web := ns.deployment("web", envFrom(db)).create()
			web.wantRollouts(0)
			web.mutateOnUpdate()

			// The hold is on the namespace, since an edit of the workload would itself roll it.
			ns.setPolicy(ns.name, holdKey, "true")
			db.change()
			web.wantRecordNotWritten()
			web.newPod()
			if reverted {
				db.with(mainKey, "before").save()
			}
			// A witness in this namespace would be held too.
			other.awaitDecisions(defaultSettle)
			web.wantRolloutsSoFar(0)

			ns.setPolicy(ns.name, holdKey, "")
			web.wantRollouts(1)
			web.wantRolledBy(db)
		})
	}
}

// wantMutationReported asserts that recording the source has rolled the workload once, with a warning.
func (w *workload) wantMutationReported(recorded *source) {
	w.ns.t.Helper()
	w.wantRollouts(1)
	w.awaitRecorded(recorded)
	w.wantOneEvent(corev1.EventTypeWarning, "TemplateMutated")
}

func TestFirstRecordThatRollsIsReported(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.mutateOnUpdate()

	// A workload that is older than the installation is recorded as it is.
	awaitNextSecond()
	restamp.install()
	web.wantMutationReported(db)
}

func TestRecordOfANewSourceThatRollsIsReported(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db, extra := ns.secret("db").save(), ns.configMap("extra").save()
	web := ns.deployment("web", envFrom(db)).create()

	// While restamp is down, its webhook cannot record the include along with the edit.
	restamp.whileDown(func() {
		web.edit(annotation(includeKey, extra.ref()))
		web.mutateOnUpdate()
	})
	web.wantMutationReported(extra)
}

func TestRecordOfAWatchLabelThatRollsIsReported(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	theme := ns.configMap("theme").unwatched().save()
	web := ns.deployment("web", envFrom(theme)).create()
	web.wantRollouts(0)
	web.mutateOnUpdate()

	theme.watched().save()
	web.wantMutationReported(theme)
}
