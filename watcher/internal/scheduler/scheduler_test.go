package scheduler

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

const (
	stuckAfter = 5 * time.Minute
	flags      = "configmap/flags"
)

func epoch() time.Time { return time.Unix(1000, 0) }

func names(all ...string) []string { return all }

// A cluster drives a scheduler as the watcher does. Workloads are named NAMESPACE/NAME, and all consume a/configmap/flags.
type cluster struct {
	*testing.T
	*Scheduler
	kind   *workload.Kind
	source source.State
	views  map[string]*workload.View
	now    time.Time
	// woken has the workloads that the scheduler has asked to enqueue since they last tried.
	woken sets.Set[workload.ID]
}

func newCluster(t *testing.T, maxRollouts, sourceLimit int) *cluster {
	t.Helper()
	return &cluster{
		T: t, Scheduler: New(maxRollouts, stuckAfter), kind: workload.Kinds()[0], views: map[string]*workload.View{}, now: epoch(), woken: sets.New[workload.ID](),
		source: source.State{
			Use:  source.Use{Ref: api.Ref{Namespace: "a", Kind: api.ConfigMap, Name: "flags"}},
			Meta: source.Meta{Selected: true, MaxRollouts: sourceLimit},
		},
	}
}

func (c *cluster) view(name string) *workload.View {
	if c.views[name] == nil {
		namespace, short, _ := strings.Cut(name, "/")
		c.views[name] = &workload.View{ID: workload.ID{Kind: c.kind, Namespace: namespace, Name: short}, UID: "uid", Uses: []source.Use{c.source.Use}}
	}
	return c.views[name]
}

// update changes a workload, and has the scheduler observe it.
func (c *cluster) update(name string, change func(*workload.View)) {
	next := *c.view(name)
	change(&next)
	c.views[name] = &next
	o, wake := c.Observe(&next, c.now)
	if c.woken.Insert(wake...); o.Result != "" {
		next.Record = &api.Record{Rollout: &o.Rollout}
	}
}

func (c *cluster) acquire(name string) (api.Rollout, gate.Wait) {
	view := c.view(name)
	c.now = c.now.Add(time.Second)
	c.woken.Delete(view.ID)
	started, wait, wake := c.Acquire(Request{Workload: view, Causes: names(c.source.Use.From(view.Namespace)), Sources: []source.State{c.source}, Now: c.now})
	c.woken.Insert(wake...)
	return started, wait
}

// try asserts why a rollout waits, or that it starts. One that starts is patched.
func (c *cluster) try(name string, want api.Wait) gate.Wait {
	c.Helper()
	started, wait := c.acquire(name)
	if wait.Reason != want {
		c.Fatalf("%s waits for %q, want %q", name, wait.Reason, want)
	}
	if want == "" {
		c.update(name, func(v *workload.View) {
			v.Record, v.Progress = &api.Record{Rollout: &started}, workload.Progress{Phase: workload.Rolling, Unhealthy: true, SelfTimed: true}
		})
	}
	return wait
}

// retry is try for a workload that has to have been woken.
func (c *cluster) retry(name string, want api.Wait) gate.Wait {
	c.Helper()
	if !c.woken.Has(c.view(name).ID) {
		c.Fatalf("%s was not woken", name)
	}
	return c.try(name, want)
}

func (c *cluster) set(name string, phase workload.Phase) {
	c.update(name, func(v *workload.View) {
		v.Progress = workload.Progress{Phase: phase, Unhealthy: phase == workload.Failed}
	})
}

// look observes the workloads again, with that many more of their new pods ready.
func (c *cluster) look(moreReady int32, names ...string) {
	for _, name := range names {
		c.update(name, func(v *workload.View) { v.Counts = workload.Counts{Observed: true, Ready: v.Counts.Ready + moreReady} })
	}
}

func (c *cluster) restart() {
	c.Scheduler = New(c.slots.limit, stuckAfter)
	for _, view := range c.views {
		c.Resume(view, c.now)
	}
}

func (c *cluster) pass(d time.Duration) {
	c.now = c.now.Add(d)
	_, wake := c.Tick(c.now)
	c.woken.Insert(wake...)
}

func TestNewLeaderReportsOnlyAFailureThatTheRecordLacks(t *testing.T) {
	for name, tc := range map[string]struct {
		recorded api.Result
		phase    workload.Phase
		want     api.Result
	}{
		"it failed unseen":      {phase: workload.Failed, want: api.ResultFailed},
		"it has been reported":  {recorded: api.ResultFailed, phase: workload.Failed},
		"it may have been seen": {phase: workload.Complete},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 0, 0)
			view := c.view("a/web")
			view.Record, view.Progress.Phase = &api.Record{Rollout: &api.Rollout{At: epoch(), For: names(flags), Result: tc.recorded}}, tc.phase
			c.restart()
			for _, want := range []api.Result{tc.want, ""} {
				if o, _ := c.Observe(view, c.now); o.Ended != want {
					t.Errorf("it has ended with %q, want %q", o.Ended, want)
				}
			}
		})
	}
}

func TestSourceLimitAndHaltOutlastARestart(t *testing.T) {
	c := newCluster(t, 0, 1)
	c.try("a/first", "")
	c.restart()
	c.try("a/second", api.WaitSourceLimit)
	c.set("a/first", workload.Failed)
	if by := c.retry("a/second", api.WaitHalted).By; by != "deployment/first" {
		t.Errorf("halted by %q", by)
	}
	c.set("a/first", workload.Empty)
	c.restart()
	c.try("a/second", api.WaitHalted)
	c.set("a/first", workload.Complete)
	c.retry("a/second", "")
}

func TestUnhealthyDependentsKeepOnlyEachOtherWaiting(t *testing.T) {
	c := newCluster(t, 0, 1)
	c.set("a/broken", workload.Failed)
	c.set("a/also-broken", workload.Failed)
	c.try("a/broken", "")
	c.try("a/also-broken", api.WaitSourceLimit)
	c.try("a/healthy", "")
	c.set("a/broken", workload.Failed)
	c.set("a/healthy", workload.Complete)
	c.retry("a/also-broken", "")
}

func TestDependentWithoutConsentTakesNoPlace(t *testing.T) {
	c := newCluster(t, 0, 1)
	c.try("b/stranger", "")
	c.set("b/stranger", workload.Failed)
	c.try("a/web", "")
}

func TestNoLimitIsJudgedBeforeTheListing(t *testing.T) {
	for name, tc := range map[string]struct {
		maxRollouts, sourceLimit int
		unlisted                 string
		want                     api.Wait
	}{
		"a source's limit":                 {0, 1, "", api.WaitListing},
		"slots":                            {5, 0, "", api.WaitListing},
		"slots, in the unlisted namespace": {5, 0, "a", api.WaitListing},
		"no limit at all":                  {0, 0, "", ""},
		"another namespace stalls no first rollout": {5, 1, "b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, tc.maxRollouts, tc.sourceLimit)
			c.SetListed(tc.unlisted, false, c.now)
			c.try("a/web", tc.want)
			if c.woken.Insert(c.SetListed(tc.unlisted, true, c.now)...); tc.want != "" {
				c.retry("a/web", "")
			}
		})
	}
}

func TestPendingRolloutCountsUntilItIsReleased(t *testing.T) {
	for wait, c := range map[api.Wait]*cluster{api.WaitSlot: newCluster(t, 1, 0), api.WaitSourceLimit: newCluster(t, 0, 1)} {
		c.acquire("a/first")
		c.try("a/second", wait)
		c.woken.Insert(c.Release(c.view("a/first"), nil, c.now)...)
		c.retry("a/second", "")
	}
}

func TestLimitHoldsWhileRolloutsMakeProgress(t *testing.T) {
	c := newCluster(t, 3, 0)
	for _, name := range names("a/web", "b/web", "c/web") {
		c.try(name, "")
	}
	for range 5 {
		c.try("d/web", api.WaitSlot)
		c.try("e/web", api.WaitSlot)
		c.pass(stuckAfter - time.Minute)
		c.look(1, "a/web", "b/web", "c/web")
	}

	// One that is stuck makes room for one.
	c.pass(stuckAfter)
	c.look(1, "a/web", "b/web")
	c.look(0, "c/web")
	c.retry("d/web", "")
	c.try("e/web", api.WaitSlot)
}

func TestSlotsGoRoundTheNamespaces(t *testing.T) {
	c := newCluster(t, 2, 0)
	c.try("a/1", "")
	c.try("a/2", "")
	c.look(0, "a/1", "a/2")
	c.try("a/3", api.WaitSlot)
	c.try("a/4", api.WaitSlot)
	c.try("b/1", api.WaitSlot)
	// Behind stuck rollouts, a namespace without a slot gets one, up to twice the limit.
	c.pass(stuckAfter)
	c.look(0, "a/1", "a/2")
	c.retry("b/1", "")
	c.try("b/2", api.WaitSlot)
	c.try("c/1", "")
	c.try("d/1", api.WaitSlot)

	c.set("c/1", workload.Complete)
	c.retry("d/1", "")
	c.set("d/1", workload.Complete)
	c.set("a/1", workload.Complete)
	c.try("a/3", api.WaitSlot)
	c.set("b/1", workload.Complete)
	c.retry("b/2", "")
	c.set("a/2", workload.Complete)
	c.retry("a/3", "")
	c.try("a/4", api.WaitSlot)
}

func TestNamespacesThatHaveHadNoSlotGoInTheOrderInWhichTheyAsked(t *testing.T) {
	c := newCluster(t, 1, 0)
	holder := "a/web"
	c.try(holder, "")
	waiting := names("h/web", "c/web", "f/web", "b/web", "g/web", "e/web", "d/web")
	for _, name := range waiting {
		c.try(name, api.WaitSlot)
	}
	for _, next := range waiting {
		c.set(holder, workload.Complete)
		c.retry(next, "")
		holder = next
	}
}

func TestDeadlineCountsFromTheLastProgress(t *testing.T) {
	const deadline, perPod = 10 * time.Minute, 4 * time.Minute
	type pods struct{ old, ready int32 }
	for name, tc := range map[string]struct {
		statuses []pods
		// failsAt is the index of the status at which it has failed, or their number.
		failsAt int
	}{
		"each pod takes four minutes":     {[]pods{{4, 0}, {3, 1}, {2, 2}, {1, 3}, {0, 4}}, 5},
		"the third is never ready":        {[]pods{{2, 0}, {1, 1}, {0, 2}, {0, 2}, {0, 2}, {0, 2}}, 5},
		"the first keeps turning unready": {[]pods{{2, 1}, {2, 0}, {2, 1}, {2, 0}}, 3},
	} {
		for _, newLeader := range []bool{false, true} {
			c := newCluster(t, 0, 0)
			c.try("a/db", "")
			for i, status := range tc.statuses {
				if i == 1 && newLeader {
					c.restart()
				}
				c.update("a/db", func(v *workload.View) {
					v.Progress = workload.Progress{Phase: workload.Rolling, Deadline: deadline}
					if counts := (workload.Counts{Observed: true, Old: status.old, Ready: status.ready, Written: v.Counts.Written}); counts != v.Counts {
						v.Counts, v.Counts.Written = counts, c.now
					}
				})
				if got, want := c.view("a/db").Record.Rollout.Result == api.ResultFailed, i >= tc.failsAt; got != want {
					t.Errorf("%s, with a new leader: %t: at status %d it has failed: %t, want %t", name, newLeader, i, got, want)
				}
				c.pass(perPod)
			}
		}
	}
}

func TestFurtherChangesKeepNoSlotForEver(t *testing.T) {
	c := newCluster(t, 1, 0)
	c.try("a/busy", "")
	c.try("a/other", api.WaitSlot)
	c.pass(longestHold / 2)
	c.try("a/busy", "")
	c.try("a/other", api.WaitSlot)
	c.pass(longestHold / 2)
	c.retry("a/other", "")
}

func TestNothingIsKeptOfWorkloadsThatHaveGone(t *testing.T) {
	c := newCluster(t, 1, 1)
	c.try("a/first", "")
	c.try("a/second", api.WaitSourceLimit)
	c.woken.Insert(c.Forget(c.view("a/first").ID, c.now)...)
	c.retry("a/second", "")
	c.Forget(c.view("a/second").ID, c.now)
	if entries := slices.Collect(c.entries.Values()); len(entries)+len(c.waiters)+len(c.slots.shares)+c.slots.held > 0 {
		t.Errorf("kept %v, %v and %+v", entries, c.waiters, c.slots)
	}
}
