package e2e

import (
	"fmt"
	"testing"
	"time"
)

func TestChangesWithinTheSettleTimeRollOnce(t *testing.T) {
	ns := newNamespace(t)
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags)).create()

	web.inOneSettle(func() {
		db.change()
		flags.change()
		db.change()
	})
	web.wantRollouts(1)
	web.awaitRecorded(db, flags)
	wantText(t, web.live().changeCause(), db.ref(), flags.ref())
}

func TestRevertWithinTheSettleTimeRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").with(mainKey, "good").save()
	web := ns.deployment("web", envFrom(db)).create()
	awaitDatedPods(web)

	web.inOneSettle(func() {
		db.change()
		db.with(mainKey, "good").save()
	})
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestSettleTimeIsPerWorkload(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	patient := ns.deployment("patient", envFrom(db), annotation(settleKey, "1h")).create()
	eager := ns.deployment("eager", envFrom(db), annotation(settleKey, "0")).create()
	usual := ns.deployment("usual", envFrom(db)).create()

	ns.wantRolledBy(db, eager, usual)
	patient.wantRolloutsSoFar(0)

	patient.edit(noAnnotation(settleKey))
	patient.wantRollouts(1)
}

func TestEachChangeRestartsTheSettleTime(t *testing.T) {
	const settle = 3 * time.Second
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(settleKey, settle.String())).create()

	for end := time.Now().Add(2 * settle); time.Now().Before(end); time.Sleep(pollInterval) {
		db.change()
	}
	web.wantRollouts(1)
	web.awaitRecorded(db)
}

func TestSourceThatNeverSettlesStillRolls(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(settleKey, "1s")).create()

	eventually(t, func() error {
		if web.history.latest() > 0 {
			return nil
		}
		db.change()
		return fmt.Errorf("%v is still waiting for %s to settle", web, db.ref())
	})
	web.awaitRecorded(db)
}

// A new resourceVersion of one source is worth recording, but not at the price of another's pending change.
func TestRecordAloneKeepsAPendingChange(t *testing.T) {
	ns := newNamespace(t)
	db, flags, extra := ns.secret("db").save(), ns.configMap("flags").save(), ns.configMap("extra").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags)).create()

	web.inOneSettle(func() {
		db.change()
		flags.touch()
		web.edit(annotation(includeKey, extra.ref()))
		ns.awaitDecisions(defaultSettle)
	})
	web.wantRollouts(1)
	web.wantChangeCause(causeOf(db))
	web.awaitRecorded(db, flags, extra)
}
