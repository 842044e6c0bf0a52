package model

import (
	"testing"
	"time"
)

// twoApps gives each of two running apps a source of its own. They share one slot.
func twoApps(w *world) {
	for i, a := range w.apps[:2] {
		w.write(w.sources[i], consumedKey, "x")
		a.uses[i] = byKey
		w.apply(a, false)
		w.finish(a)
	}
}

// failUnseen has the first app's rollout meet the mishap while the watch lags, and the second app wait for the slot.
func failUnseen(w *world, m mishap) {
	w.logs["deployments"].delayed, w.mishap = true, m
	w.write(w.sources[0], consumedKey, "y")
	w.pass(time.Second)
	w.write(w.sources[1], consumedKey, "y")
	w.pass(10 * time.Second)
}

// loseForGood loses the first app's patch, and leaves no way to find that out.
func loseForGood(w *world) {
	w.listsFail = true
	failUnseen(w, requestLost)
	w.logs["deployments"].delayed = false
}

func TestPatchThatSeemsToFailKeepsItsSlot(t *testing.T) {
	for _, m := range []mishap{replyLost, timedOut} {
		for _, listsFail := range []bool{false, true} {
			faults := play(t, []step{
				{"create two apps", twoApps},
				{"roll the first unseen", func(w *world) {
					w.listsFail = listsFail
					failUnseen(w, m)
				}},
				{"change its source again, so that it settles anew", func(w *world) { w.write(w.sources[0], consumedKey, "z") }},
				{"see the workloads again", func(w *world) {
					w.logs["deployments"].delayed = false
					w.pass(time.Minute)
					if !w.apps[0].rolling || w.apps[1].rolling {
						w.failf("want only the first app in flight")
					}
				}},
			})
			if len(faults) > 0 {
				t.Errorf("the patch %s, lists fail: %t: %v", m, listsFail, faults)
			}
		}
	}
}

func TestLostPatchThatIsMootGivesUpItsSlot(t *testing.T) {
	faults := play(t, []step{
		{"create two apps", twoApps},
		{"lose the first one's patch", loseForGood},
		{"revert its source", func(w *world) { w.write(w.sources[0], consumedKey, "x") }},
		{"let restamp find out", func(w *world) {
			w.listsFail = false
			w.pass(time.Minute)
			if w.apps[0].rolling || !w.apps[1].rolling {
				w.failf("want only the second app in flight")
			}
		}},
	})
	if len(faults) > 0 {
		t.Error(faults)
	}
}

func TestPatchOfUnknownFateKeepsItsSlotForAnHour(t *testing.T) {
	faults := play(t, []step{
		{"create two apps", twoApps},
		{"lose the first one's patch", loseForGood},
		{"wait", func(w *world) {
			if w.pass(59 * time.Minute); w.apps[1].rolling {
				w.failf("the second app got the slot early")
			}
			if w.pass(3 * time.Minute); !w.apps[1].rolling {
				w.failf("the second app did not get the slot")
			}
		}},
	})
	if len(faults) > 0 {
		t.Error(faults)
	}
}

func TestPatchThatConflictsHidesNoCompletion(t *testing.T) {
	faults := play(t, []step{
		{"create two apps", twoApps},
		{"roll the first, and queue the second", func(w *world) {
			w.write(w.sources[0], consumedKey, "y")
			w.pass(time.Second)
			w.write(w.sources[1], consumedKey, "y")
			w.pass(10 * time.Second)
		}},
		{"complete a release of the first unseen, so that its next patch conflicts", func(w *world) {
			w.logs["deployments"].delayed = true
			w.write(w.sources[0], consumedKey, "z")
			w.apps[0].image++
			w.apply(w.apps[0], false)
			w.finish(w.apps[0])
			w.pass(10 * time.Second)
		}},
		{"list anew, with no further write to prompt a reconcile", func(w *world) {
			w.logs["deployments"].expiries++
			w.logs["deployments"].delayed = false
			if w.pass(time.Minute); !w.apps[1].rolling {
				w.failf("the second app did not get the slot")
			}
		}},
	})
	if len(faults) > 0 {
		t.Error(faults)
	}
}
