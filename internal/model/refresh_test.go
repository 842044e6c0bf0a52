package model

import (
	"strconv"
	"testing"
	"time"
)

func TestVersionsOfAWidelySharedSourceAreRecordedAfterAnHour(t *testing.T) {
	faults := play(t, []step{{do: func(w *world) {
		db := w.sources[0]
		w.write(db, consumedKey, "x")
		w.apps = nil
		for i := range 11 {
			a := &app{name: "app" + strconv.Itoa(i), kind: deployment, manifest: manifest{uses: [sourceCount]usage{byKey}}}
			w.apps = append(w.apps, a)
			w.apply(a, false)
		}
		w.pass(time.Second) // The watcher must know of all the dependents.
		w.write(db, unrelatedKey, "y")
		before := w.version
		if w.pass(time.Hour - time.Second); w.version != before {
			w.failf("%d writes within an hour, want none", w.version-before)
		}
		if w.pass(2 * time.Hour); w.version-before != len(w.apps) {
			w.failf("%d writes in three hours, want one for each of the %d apps", w.version-before, len(w.apps))
		}
	}}})
	if len(faults) > 0 {
		t.Error(faults)
	}
}

func TestVersionsAloneAreRecordedOnceInTenMinutes(t *testing.T) {
	writes := func(w *world) int { return len(w.logs["deployments"].events) }
	faults := play(t, []step{{do: func(w *world) {
		db, web := w.sources[0], w.apps[0]
		w.write(db, consumedKey, "x")
		web.uses[0] = byKey
		w.apply(web, false)
		w.pass(time.Second)

		before := writes(w)
		for minute := range 9 {
			w.write(db, unrelatedKey, time.Duration(minute).String())
			w.pass(time.Minute)
		}
		if got := writes(w) - before; got != 1 {
			w.failf("%d writes in nine minutes, want 1", got)
		}
		w.pass(2 * time.Minute)
		if entry, _ := entryOf(web.stored, db, byKey); writes(w)-before != 2 || entry.ResourceVersion != db.now().meta.ResourceVersion {
			w.failf("%d writes in eleven minutes left %+v, want 2 and the last version", writes(w)-before, entry)
		}
	}}})
	if len(faults) > 0 {
		t.Error(faults)
	}
}
