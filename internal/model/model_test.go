package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	histories    = flag.Int("histories", 200, "how many histories to draw")
	firstSeed    = flag.Int("seed", 1, "the seed of the first history")
	mostFailures = flag.Int("failures", 1, "after how many failed histories each core stops")
)

// A step is one thing that happens. It runs with the world locked.
type step struct {
	name string
	do   func(*world)
}

func stepf(do func(*world), format string, args ...any) step {
	return step{fmt.Sprintf(format, args...), do}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawWrite(r *rand.Rand) step {
	s, key, value := r.IntN(sourceCount), pick(r, consumedKey, consumedKey, consumedKey, unrelatedKey), pick(r, "x", "y", "z", "x", "y", "z", "")
	return stepf(func(w *world) { w.write(w.sources[s], key, value) }, "write s%d %s=%q", s, key, value)
}

func drawApply(r *rand.Rand, a int) step {
	var uses [sourceCount]usage
	for i := range uses {
		uses[i] = pick(r, unused, byKey, whole, optional)
	}
	replace := r.IntN(2) == 0
	return stepf(func(w *world) {
		w.apps[a].uses = uses
		w.apply(w.apps[a], replace)
	}, "apply app%d with usages %v, replacing: %t", a, uses, replace)
}

func drawSourceStep(r *rand.Rand) step {
	s := r.IntN(sourceCount)
	switch r.IntN(9) {
	case 0:
		return stepf(func(w *world) { w.writeData(w.sources[s], nil) }, "delete s%d", s)
	case 1, 2:
		value := pick(r, "true", "true", "false", "")
		return stepf(func(w *world) { w.label(w.sources[s], value) }, "label s%d %q", s, value)
	case 3:
		write := drawWrite(r)
		return stepf(func(w *world) { w.afterRead = func() { write.do(w) } }, "just after the next read: %s", write.name)
	default:
		return drawWrite(r)
	}
}

func drawAppStep(r *rand.Rand) step {
	a, yes := r.IntN(appCount), r.IntN(2) == 0
	edit := func(change func(*app)) func(*world) {
		return func(w *world) {
			change(w.apps[a])
			w.apply(w.apps[a], yes)
		}
	}
	switch r.IntN(16) {
	case 12, 13:
		return stepf(func(w *world) { w.undo(w.apps[a]) }, "undo app%d", a)
	case 0:
		return drawApply(r, a)
	case 1:
		return stepf(edit(func(a *app) { a.image++ }), "new image for app%d, replacing: %t", a, yes)
	case 2, 14:
		return stepf(edit(func(*app) {}), "apply app%d unchanged, replacing: %t", a, yes)
	case 3:
		return stepf(edit(func(a *app) { a.held = !a.held }), "toggle the hold of app%d, replacing: %t", a, yes)
	case 4:
		return stepf(func(w *world) { w.deleteApp(w.apps[a]) }, "delete app%d", a)
	case 15:
		return stepf(edit(func(a *app) { a.optedOut = false }), "opt app%d in, replacing: %t", a, yes)
	case 5, 6, 7:
		return stepf(func(w *world) { w.breakDown(w.apps[a]) }, "the pod of app%d goes down, or fails to come up", a)
	default:
		return stepf(func(w *world) { w.finish(w.apps[a]) }, "finish the rollout of app%d", a)
	}
}

func drawActionStep(r *rand.Rand) step {
	refuses := r.IntN(2) == 0
	return pick(r,
		step{"the pods of the StatefulSet that evicts turn ready", (*world).readyPods},
		step{"the running Job succeeds", (*world).finishJobs},
		stepf(func(w *world) { w.budgetRefuses = refuses }, "a budget refuses evictions: %t", refuses))
}

// drawGap is the time between two writes of one tool or person. With none, restamp does not run between them.
func drawGap(r *rand.Rand) step {
	d := pick(r, 0, 20*time.Millisecond, 300*time.Millisecond, 1100*time.Millisecond, 3*time.Second, 8*time.Second)
	return stepf(func(w *world) {
		if d > 0 {
			w.pass(d)
			w.checkStates()
		}
	}, "%v later", d)
}

// sequence makes one step of several, with no time between them.
func sequence(steps ...step) step {
	var names []string
	for _, s := range steps {
		names = append(names, s.name)
	}
	return step{strings.Join(names, "; "), func(w *world) {
		for _, s := range steps {
			s.do(w)
		}
	}}
}

func drawPodStep(r *rand.Rand) step {
	a := pick(r, 0, 0, 0, 1, 1, 2)
	switch r.IntN(12) {
	case 0, 1, 2:
		return stepf(func(w *world) { w.restartContainer(w.apps[a]) }, "a container of app%d restarts", a)
	case 3, 4:
		return stepf(func(w *world) { w.scaleUp(w.apps[a]) }, "scale app%d up", a)
	case 5:
		return stepf(func(w *world) {
			if len(w.apps[a].pods) > 0 {
				w.deletePod(w.apps[a], w.apps[a].pods[0])
			}
		}, "delete a pod of app%d", a)
	case 6:
		return step{"a container of the StatefulSet that evicts restarts", func(w *world) {
			if w.evicting != nil {
				w.restartContainer(w.evicting)
			}
		}}
	case 7:
		return stepf(func(w *world) { w.afterPodListing = func() { w.advanceToReady(w.apps[a]) } },
			"just after the next listing of pods, those of app%d turn ready", a)
	default:
		return stepf(func(w *world) { w.advancePods(w.apps[a]) }, "the pods of app%d reach their next phase", a)
	}
}

func drawPassingValue(r *rand.Rand) step {
	s, value := r.IntN(sourceCount), pick(r, "passing", "passing", "passing", "")
	// Each play of the history sets this before it reads it.
	var before map[string]string
	write := stepf(func(w *world) {
		before = w.sources[s].now().data
		w.write(w.sources[s], consumedKey, value)
	}, "write s%d %s=%q", s, consumedKey, value)
	revert := step{"revert it", func(w *world) { w.writeData(w.sources[s], before) }}
	return sequence(write, drawGap(r), drawPodStep(r), drawGap(r), revert)
}

// drawRelease applies a folder, whose files come in any order.
func drawRelease(r *rand.Rand) step {
	a, images := pick(r, 0, 0, 1, 2), pick(r, 0, 1, 1)
	files := []step{drawWrite(r), stepf(func(w *world) {
		w.apps[a].image += images
		w.apply(w.apps[a], false)
	}, "apply app%d, with a new image: %t", a, images > 0)}
	if r.IntN(2) == 0 {
		files = append(files, drawWrite(r))
	}
	r.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	steps := files[:1:1]
	for _, file := range files[1:] {
		if r.IntN(4) == 0 {
			steps = append(steps, stepf(func(w *world) { w.advancePods(w.apps[a]) }, "its pods reach their next phase"))
		}
		steps = append(steps, drawGap(r), file)
	}
	return sequence(steps...)
}

func drawFault(r *rand.Rand) step {
	resource, yes := pick(r, "secrets", "configmaps", "deployments", "statefulsets", "daemonsets", "cronjobs"), r.IntN(2) == 0
	switch r.IntN(12) {
	case 0:
		return stepf((*world).stop, "stop restamp")
	case 1, 2:
		return stepf(func(w *world) { w.stop(); w.start() }, "restart restamp")
	case 3:
		return stepf(func(w *world) { w.webhookDown = yes }, "webhook unreachable: %t", yes)
	case 4:
		mishap := pick(r, requestLost, replyLost, replyLost, timedOut)
		return stepf(func(w *world) { w.mishap, w.listsFail = mishap, yes }, "the next patch %s; lists fail: %t", mishap, yes)
	case 5:
		return stepf(func(w *world) { w.logs[resource].expiries++; w.noteImpairment(0) }, "expire the watch of %s, so that events repeat", resource)
	case 7:
		return stepf(func(w *world) { w.logs[resource].refused = yes }, "listings of %s fail: %t", resource, yes)
	case 8:
		return stepf(func(w *world) { w.logs[resource].refused = true; w.stop(); w.start() }, "restart restamp, and fail the listings of %s", resource)
	case 6:
		return stepf(func(w *world) { w.holdNamespace(yes) }, "namespace held: %t", yes)
	default:
		return stepf(func(w *world) { w.logs[resource].delayed = yes }, "events of %s delayed: %t", resource, yes)
	}
}

func drawPause(r *rand.Rand) step {
	d := pick(r, time.Second, 2*time.Second, 6*time.Second, 6*time.Second, 35*time.Second)
	if r.IntN(25) == 0 {
		d = deadline
	}
	return stepf(func(w *world) { w.pass(d) }, "wait %v", d)
}

func drawHistory(seed int) []step {
	r := rand.New(rand.NewPCG(uint64(seed), 0)) //nolint:gosec // A history must follow from its seed.
	var history []step
	for n := range nodeCount {
		skew := pick(r, -mostSkew, -1700*time.Millisecond, 0, 2400*time.Millisecond, mostSkew)
		history = append(history, stepf(func(w *world) { w.nodes[n].skew = skew }, "the clock of node%d is off by %v", n, skew))
	}
	for s := range sourceCount {
		if r.IntN(8) == 0 {
			history = append(history, stepf(func(w *world) { w.sources[s].immutable = true }, "s%d is immutable", s))
		}
		if r.IntN(2) == 0 {
			history = append(history, stepf(func(w *world) { w.sources[s].limited = true }, "s%d has a limit of one", s))
		}
		if r.IntN(5) > 0 {
			history = append(history, stepf(func(w *world) { w.write(w.sources[s], consumedKey, "x") }, "create s%d", s))
		}
	}
	if r.IntN(2) == 0 {
		history = append(history, step{"there is a slot for every app", func(w *world) { w.maxRollouts = appCount; w.stop(); w.start() }})
	}
	history = append(history, drawApps(r)...)
	for a := range pick(r, 1, 2, 2, appCount, appCount) {
		if history = append(history, drawApply(r, a)); r.IntN(4) > 0 {
			history = append(history, stepf(func(w *world) { w.finish(w.apps[a]) }, "app%d comes up", a))
		}
	}
	if s := r.IntN(2 * sourceCount); s < sourceCount {
		history = append(history, stepf(func(w *world) { w.createEvicting(s) }, "create a StatefulSet that evicts for s%d", s))
	}
	if s := r.IntN(2 * sourceCount); s < sourceCount {
		fails := r.IntN(2) == 0
		create := func(w *world) { w.createRunner(s, fails) }
		history = append(history, stepf(create, "create a CronJob that runs for s%d; writing its status fails: %t", s, fails))
	}
	if r.IntN(3) > 0 {
		// A pod that has only just started is in doubt about any change.
		history = append(history, step{"wait 3m", func(w *world) { w.pass(3 * time.Minute) }})
	}
	for range 5 + r.IntN(25) {
		draw := pick(r, drawActionStep, drawSourceStep, drawSourceStep, drawSourceStep, drawAppStep, drawAppStep, drawAppStep,
			drawFault, drawFault, drawPause, drawPause, drawPodStep, drawPassingValue, drawRelease)
		history = append(history, draw(r))
	}
	return history
}

func drawApps(r *rand.Rand) (history []step) {
	for a := range appCount {
		if kind := pick(r, deployment, deployment, statefulSet, daemonSet); kind != deployment {
			history = append(history, stepf(func(w *world) { w.apps[a].kind = kind }, "app%d is a %s", a, kind))
		}
		if a > 0 && r.IntN(3) == 0 {
			history = append(history, stepf(func(w *world) { w.apps[a].after = w.apps[a-1] }, "app%d comes after app%d", a, a-1))
		}
		if r.IntN(2) == 0 {
			history = append(history, stepf(func(w *world) { w.apps[a].serverSide = true }, "app%d is applied server-side", a))
		}
		if r.IntN(3) == 0 {
			history = append(history, stepf(func(w *world) { w.apps[a].pinned = true }, "app%d is pinned", a))
		}
		if r.IntN(3) == 0 {
			history = append(history, stepf(func(w *world) { w.apps[a].slow = true }, "the pods of app%d start slowly", a))
		}
		if r.IntN(6) == 0 {
			history = append(history, stepf(func(w *world) { w.apps[a].optedOut = true }, "app%d has not opted in", a))
		}
	}
	return history
}

// pass lets restamp work for that long.
func (w *world) pass(d time.Duration) {
	if w.isImpaired() {
		w.noteImpairment(d)
	}
	w.wake.Broadcast()
	w.mu.Unlock()
	defer w.mu.Lock()
	time.Sleep(d)
	synctest.Wait()
}

// quiet is longer than the longest wait that leaves no mark: the back-off of a retry, then the grace for a source that has gone.
const quiet = 100 * time.Second

// rest mends every fault, lifts every hold, opts every app in, and waits until nothing is left to do.
func (w *world) rest() {
	w.start()
	w.webhookDown, w.mishap, w.listsFail, w.afterRead = false, "", false, nil
	w.holdNamespace(false)
	w.budgetRefuses, w.afterPodListing = false, nil
	for _, log := range w.logs {
		log.delayed, log.refused = false, false
	}
	for _, a := range w.apps {
		if a.stored != nil && (a.held || a.optedOut) {
			a.held, a.optedOut = false, false
			w.apply(a, false)
		}
	}
	for round, busy := 0, true; busy && round < 30; round++ {
		before := w.version
		if round > 0 {
			w.releaseUndone()
		}
		for _, a := range w.apps {
			w.finish(a)
		}
		w.readyPods()
		w.finishJobs()
		w.pass(quiet)
		busy = w.version != before || slices.ContainsFunc(w.apps, func(a *app) bool {
			return a.stored != nil && recordOf(a.stored) != nil && recordOf(a.stored).Waits != "" && recordOf(a.stored).Waits != "blocked" && !w.waitsForGood(a)
		})
	}
}

func play(t *testing.T, history []step) (faults []string) {
	synctest.Test(t, func(*testing.T) {
		w := newWorld()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.start()
		for _, s := range history {
			s.do(w)
			// A rollout's conditions count whole seconds, so steps are that far apart.
			w.pass(time.Second)
			w.checkStates()
		}
		w.rest()
		w.checkAtRest()
		w.stop()
		w.pass(0)
		faults = w.faults
	})
	return faults
}

// shrink drops every step that the failure does not need.
func shrink(t *testing.T, history []step, faults []string) ([]step, []string) {
	for length := 0; length != len(history); {
		length = len(history)
		for i := range slices.Backward(history) {
			shorter := slices.Delete(slices.Clone(history), i, i+1)
			if still := play(t, shorter); len(still) > 0 {
				history, faults = shorter, still
			}
		}
	}
	return history, faults
}

func TestHistories(t *testing.T) {
	shards := runtime.GOMAXPROCS(0)
	for shard := range shards {
		t.Run(strconv.Itoa(shard), func(t *testing.T) {
			t.Parallel()
			failures := 0
			for seed := *firstSeed + shard; seed < *firstSeed+*histories; seed += shards {
				history := drawHistory(seed)
				if faults := play(t, history); len(faults) > 0 {
					history, faults = shrink(t, history, faults)
					var story strings.Builder
					for _, s := range history {
						story.WriteString("\n  " + s.name)
					}
					t.Errorf("-seed %d -histories 1:%s\n%s", seed, &story, strings.Join(faults, "\n"))
					if failures++; failures == *mostFailures {
						return
					}
				}
			}
		})
	}
}
