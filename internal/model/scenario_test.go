package model

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/inspect"
)

// A history's oracle allows any rollout for changed content. These scenarios count the revisions too.

// running creates the first app, and lets its pod grow old. It consumes a key of the first source.
func running(setUp func(*world, *app)) step {
	return step{"create an app", func(w *world) {
		a := w.apps[0]
		w.nodes[0].skew, w.nodes[1].skew = mostSkew, -mostSkew
		a.uses[0] = byKey
		setUp(w, a)
		w.write(w.sources[0], consumedKey, "x")
		w.pass(time.Minute)
		w.apply(a, false)
		w.finish(a)
		w.pass(time.Hour + 100*time.Millisecond)
	}}
}

func asItIs(*world, *app) {}

// endsWith brings the world to rest, and judges the first app.
func endsWith(revisions int, state inspect.State) step {
	return step{"come to rest", func(w *world) {
		a := w.apps[0]
		w.pass(time.Minute)
		w.rest()
		if _, got := w.ask(a); len(a.revisions) != revisions || got != state {
			w.failf("%d revisions and %s, want %d and %s: %s", len(a.revisions), got, revisions, state, recordOf(a.stored))
		}
	}}
}

func expectNoFault(t *testing.T, history ...step) {
	t.Helper()
	for _, fault := range play(t, history) {
		t.Error(fault)
	}
}

func writeAndWait(value string, d time.Duration) step {
	return stepf(func(w *world) {
		w.write(w.sources[0], consumedKey, value)
		w.pass(d)
	}, "write %q", value)
}

func TestFolderInEitherOrderMakesOneRevision(t *testing.T) {
	config := writeAndWait("y", 20*time.Millisecond)
	release := step{"release", func(w *world) {
		w.apps[0].image++
		w.apply(w.apps[0], false)
		w.pass(20 * time.Millisecond)
	}}
	folders := map[string]step{"config first": sequence(config, release), "config last": sequence(release, config)}
	for order, folder := range folders {
		for _, kind := range []kind{deployment, statefulSet, daemonSet} {
			for _, serverSide := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s, %s, server-side: %t", order, kind, serverSide), func(t *testing.T) {
					setUp := func(_ *world, a *app) { a.kind, a.serverSide = kind, serverSide }
					expectNoFault(t, running(setUp), folder, endsWith(2, inspect.Current))
				})
			}
		}
	}
}

func TestPodThatTurnsReadyBeforeItsEvictionGetsARollout(t *testing.T) {
	release := step{"release", func(w *world) {
		w.apps[0].image++
		w.apply(w.apps[0], false)
		w.afterPodListing = func() { w.advanceToReady(w.apps[0]) }
	}}
	expectNoFault(t, running(asItIs), release, writeAndWait("y", 0), endsWith(3, inspect.Current))
}

func TestOrdinaryChangeListsNoPod(t *testing.T) {
	expectNoFault(t,
		running(asItIs),
		step{"count from here", func(w *world) { w.podListings = 0 }},
		writeAndWait("y", 0),
		endsWith(2, inspect.Current),
		step{"count", func(w *world) {
			if w.podListings > 0 {
				w.failf("%d listings of pods", w.podListings)
			}
		}})
}

func TestPassingValueRollsOnlyIfAContainerHasStartedOnIt(t *testing.T) {
	hold := step{"hold", func(w *world) { w.holdNamespace(true) }}
	occasions := map[string]step{
		"within the settle time":    writeAndWait("y", 0),
		"under a hold":              sequence(hold, writeAndWait("y", 10*time.Minute)),
		"in an outage of restamp":   sequence(step{"stop", (*world).stop}, writeAndWait("y", 10*time.Minute)),
		"while the watch is behind": sequence(step{"delay", func(w *world) { w.logs[w.sources[0].ref.Kind.Resource()].delayed = true }}, writeAndWait("y", time.Minute)),
	}
	starts := map[string]struct {
		do        func(*world, *app)
		revisions int
	}{
		"nothing starts":       {asItIs, 1},
		"a container restarts": {(*world).restartContainer, 2},
		"a pod is added":       {(*world).scaleUp, 2},
	}
	for when, pass := range occasions {
		for what, start := range starts {
			t.Run(when+", "+what, func(t *testing.T) {
				meanwhile := step{what, func(w *world) { start.do(w, w.apps[0]) }}
				expectNoFault(t, running(asItIs), pass, meanwhile, writeAndWait("x", 0), endsWith(start.revisions, inspect.Current))
			})
		}
	}
}

func TestOptInRestartsNothing(t *testing.T) {
	optedOut := running(func(_ *world, a *app) { a.optedOut = true })
	expectNoFault(t, optedOut, endsWith(1, inspect.Current))
	expectNoFault(t, optedOut, writeAndWait("y", 0), endsWith(1, inspect.Stale))
}

func TestReplacedImmutableSourceIsStaleUntilItsNodesHaveHadNoPod(t *testing.T) {
	immutable := running(func(w *world, _ *app) { w.sources[0].immutable = true })
	drain := step{"leave the nodes without a pod for a while", func(w *world) {
		w.removePods(w.apps[0], func(*pod) bool { return true })
		w.podsChanged(w.apps[0])
	}}
	expectNoFault(t, immutable, writeAndWait("y", 0), endsWith(1, inspect.Stale))
	expectNoFault(t, immutable, writeAndWait("y", time.Minute), drain, endsWith(1, inspect.Current))

	pinned := running(func(w *world, a *app) { w.sources[1].immutable, a.pinned, a.uses[1] = true, true, optional })
	replace := func(value string) step {
		return step{"replace", func(w *world) {
			w.write(w.sources[1], consumedKey, value)
			w.pass(time.Minute)
			w.finish(w.apps[0])
		}}
	}
	expectNoFault(t, pinned, replace("x"), replace("y"), endsWith(3, inspect.Current))
}

func TestReleaseJustAfterADeletionMakesOneRevision(t *testing.T) {
	expectNoFault(t,
		running(func(_ *world, a *app) { a.uses[0] = optional }),
		step{"delete the source", func(w *world) { w.writeData(w.sources[0], nil) }},
		step{"release", func(w *world) {
			w.apps[0].image++
			w.apply(w.apps[0], false)
		}},
		endsWith(2, inspect.Current))
}

func TestNewLeaderDoubtsAllThatTheLastOneWasLettingSettle(t *testing.T) {
	restart := step{"restart a container", func(w *world) { w.restartContainer(w.apps[0]) }}
	history := []step{running(asItIs), writeAndWait("y", 0), restart}
	for _, value := range []string{"a", "b", "c", "d", "e"} {
		history = append(history, writeAndWait(value, 2*time.Second))
	}
	expectNoFault(t, append(history, step{"stop", (*world).stop}, writeAndWait("x", 0), endsWith(2, inspect.Current))...)
}

func TestKeyThatIsMissingAroundARestartRollsOnlyIfAContainerHasStartedWithoutIt(t *testing.T) {
	restartContainer := step{"restart a container", func(w *world) { w.restartContainer(w.apps[0]) }}
	restart := step{"restart restamp", func(w *world) { w.stop(); w.start() }}
	for name, use := range map[string]usage{"every key": whole, "optional": optional} {
		t.Run(name, func(t *testing.T) {
			app := running(func(w *world, a *app) {
				a.uses[0] = use
				w.write(w.sources[0], unrelatedKey, "x")
			})
			remove, restore := writeAndWait("", 0), writeAndWait("x", 0)
			expectNoFault(t, app, remove, restart, restore, endsWith(1, inspect.Current))
			expectNoFault(t, app, remove, restartContainer, restart, restore, endsWith(2, inspect.Current))
		})
	}
}

func TestSourceThatWasCreatedAgainWhileUnwatchedRollsOnlyIfItIsOptional(t *testing.T) {
	for use, revisions := range map[usage]int{optional: 2, whole: 1} {
		expectNoFault(t,
			running(func(_ *world, a *app) { a.uses[0] = use }),
			step{"stop watching the source", func(w *world) { w.label(w.sources[0], "") }},
			step{"delete it", func(w *world) { w.writeData(w.sources[0], nil) }},
			step{"restart a container", func(w *world) { w.restartContainer(w.apps[0]) }},
			writeAndWait("x", 0),
			endsWith(revisions, inspect.Current))
	}
}

func TestNewRolloutOfEvictionsPollsPromptlyAfterOneThatWasStuck(t *testing.T) {
	expectNoFault(t,
		step{"create a StatefulSet that evicts, under a budget that refuses", func(w *world) {
			w.write(w.sources[0], consumedKey, "x")
			w.createEvicting(0)
			w.budgetRefuses = true
			w.pass(time.Hour)
		}},
		writeAndWait("y", 5*time.Minute),
		writeAndWait("z", settle),
		step{"let the budget allow", func(w *world) {
			w.budgetRefuses = false
			w.pass(10 * time.Second)
			if e := w.evicting; !slices.ContainsFunc(e.pods, func(p *pod) bool { return !e.isOld(p) }) {
				w.failf("no pod has been evicted")
			}
		}})
}

func TestPassingValueLeavesPinnedPodsOnWhatAnUndoChose(t *testing.T) {
	expectNoFault(t,
		running(func(_ *world, a *app) { a.pinned = true }),
		writeAndWait("y", time.Minute),
		step{"undo", func(w *world) { w.undo(w.apps[0]) }},
		writeAndWait("passing", 0),
		writeAndWait("y", 0),
		endsWith(2, inspect.RolledBack))
}

func TestReleaseThatConsumesOtherKeysOfAReplacedSourceIsStale(t *testing.T) {
	expectNoFault(t,
		running(func(w *world, _ *app) { w.sources[0].immutable = true }),
		step{"have a pod on each node", func(w *world) { w.scaleUp(w.apps[0]) }},
		writeAndWait("y", time.Minute),
		step{"release", func(w *world) {
			w.apps[0].uses[0] = whole
			w.apply(w.apps[0], false)
		}},
		endsWith(2, inspect.Stale))
}

func TestReleaseWhileAnImmutableSourceIsDeletedIsStale(t *testing.T) {
	expectNoFault(t,
		running(func(w *world, _ *app) { w.sources[0].immutable = true }),
		step{"have a pod on each node", func(w *world) { w.scaleUp(w.apps[0]) }},
		step{"delete the source", func(w *world) { w.writeData(w.sources[0], nil) }},
		step{"release", func(w *world) {
			w.apps[0].image++
			w.apply(w.apps[0], false)
			w.finish(w.apps[0])
		}},
		writeAndWait("y", time.Minute),
		endsWith(2, inspect.Stale))
}

func TestUndoDeclinesWhatAReleaseBroughtDuringARollout(t *testing.T) {
	expectNoFault(t,
		running(func(_ *world, a *app) { a.kind, a.uses[1] = daemonSet, optional }),
		writeAndWait("y", 10*time.Second),
		step{"release with another source", func(w *world) {
			w.write(w.sources[1], consumedKey, "z")
			w.apps[0].image++
			w.apply(w.apps[0], false)
		}},
		step{"undo", func(w *world) {
			a := w.apps[0]
			w.undo(a)
			if declined := recordOf(a.stored).Declined(); !slices.Contains(declined, w.sources[1].ref.From(home)) {
				w.failf("the undo has declined only %v", declined)
			}
		}})
}

func TestFollowerDoesNotWaitForAChangeThatIsNoLongerWatched(t *testing.T) {
	expectNoFault(t,
		running(asItIs),
		step{"create a follower", func(w *world) {
			follower := w.apps[1]
			follower.after, follower.uses[0] = w.apps[0], byKey
			w.apply(follower, false)
			w.finish(follower)
		}},
		step{"keep the first from noting the change", func(w *world) {
			w.logs[w.apps[0].kind.resource()].delayed = true
			w.podsChanged(w.apps[0])
		}},
		writeAndWait("y", 10*time.Second),
		step{"stop watching the source", func(w *world) { w.label(w.sources[0], "") }})
}
