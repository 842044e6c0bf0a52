package faults

import (
	"fmt"
	"io"
)

// A tally counts one episode, or adds up many.
type tally struct {
	faults, rejected int
	mixes            [mixCount]counts
	coverage
}

// counts are for the apps of one mix.
type counts struct {
	// changes counts writes to sources that changed what some workload consumes.
	changes, rollouts, missed int
	// byRestamp counts those of the extra rollouts that restamp started, and not a user's write.
	extra, byRestamp [excuseCount]int
}

func (c *counts) add(other counts) {
	c.changes += other.changes
	c.rollouts += other.rollouts
	c.missed += other.missed
	for x := range excuseCount {
		c.extra[x] += other.extra[x]
		c.byRestamp[x] += other.byRestamp[x]
	}
}

func (c *counts) addExtra(x extra) {
	c.extra[x.excuse]++
	if x.byRestamp {
		c.byRestamp[x.excuse]++
	}
}

func sum(cases [excuseCount]int) (total int) {
	for _, n := range cases {
		total += n
	}
	return total
}

// coverage counts what the features gave the ledger to judge.
type coverage struct {
	// pinned and unpinned count the pods of pinned revisions that got their copies, and those that did not.
	pinned, unpinned int
	evictions, jobs  int
	// followed counts the rollouts for a change that had to reach another workload first.
	followed int
	// earlyEvictions counts the unready pods that were evicted as a release started.
	earlyEvictions int
	// staleAsked counts the states that restamp status gave for a workload with a stale pod.
	staleAsked int
	// rolledByUser counts the workloads that an opt-in left stale, and that the campaign then restarted.
	rolledByUser int
}

func (c *coverage) add(other coverage) {
	c.pinned += other.pinned
	c.unpinned += other.unpinned
	c.evictions += other.evictions
	c.jobs += other.jobs
	c.followed += other.followed
	c.earlyEvictions += other.earlyEvictions
	c.staleAsked += other.staleAsked
	c.rolledByUser += other.rolledByUser
}

func (t tally) plus(other tally) tally {
	t.faults += other.faults
	t.rejected += other.rejected
	t.add(other.coverage)
	for m, counted := range other.mixes {
		t.mixes[m].add(counted)
	}
	return t
}

func (t tally) String() string {
	var c counts
	for _, counted := range t.mixes {
		c.add(counted)
	}
	return fmt.Sprintf("%d changes, %d rollouts, %d missed, %d extra, %d rejected writes", c.changes, c.rollouts, c.missed, sum(c.extra), t.rejected)
}

// A report has a tally for each kind of fault.
type report map[string]tally

func (r report) add(fault string, t tally) { r[fault] = r[fault].plus(t) }

func (r report) total() (total tally) {
	for _, t := range r {
		total = total.plus(t)
	}
	return total
}

// write gives the everyday mix by fault, and the racing mix in a row of its own.
func (r report) write(w io.Writer) {
	fmt.Fprint(w, "| Fault | Times | Changes | Rollouts | Missed | Extra | Rejected writes |\n|---|---|---|---|---|---|---|\n")
	row := func(name string, t tally) {
		c := t.mixes[everydayMix]
		fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d | %d |\n", name, t.faults, c.changes, c.rollouts, c.missed, sum(c.extra), t.rejected)
	}
	for _, name := range Names() {
		if t, ran := r[name]; ran {
			row("`"+name+"`", t)
		}
	}
	total := r.total()
	row("all", total)
	everyday, racing := total.mixes[everydayMix], total.mixes[racingMix]
	fmt.Fprintf(w, "\nBeside those, the racing apps had %d changes and %d rollouts, with %d missed and %d extra.\n",
		racing.changes, racing.rollouts, racing.missed, sum(racing.extra))

	fmt.Fprint(w, "\n| Extra rollouts | Started by restamp | Of the racing apps | Started by restamp | Case |\n|---|---|---|---|---|\n")
	const caseRow = "| %d | %d | %d | %d | %s |\n"
	for x := range excuseCount {
		fmt.Fprintf(w, caseRow, everyday.extra[x], everyday.byRestamp[x], racing.extra[x], racing.byRestamp[x], x)
	}
	fmt.Fprintf(w, caseRow, sum(everyday.extra), sum(everyday.byRestamp), sum(racing.extra), sum(racing.byRestamp), "all")

	fmt.Fprintf(w, "\nOf the pods of pinned revisions, %d got their copies, and %d started on live config.\n", total.pinned, total.unpinned)
	fmt.Fprintf(w, "restamp evicted %d pods in rollouts and %d unready pods of releases, created %d Jobs, and started %d rollouts after another's.\n",
		total.evictions, total.earlyEvictions, total.jobs, total.followed)
	fmt.Fprintf(w, "restamp status gave the state of a workload with a stale pod %d times.\n", total.staleAsked)
	fmt.Fprintf(w, "An opt-in left %d workloads stale, and said so.\n", total.rolledByUser)
}
