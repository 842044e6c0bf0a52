package faults

import (
	"fmt"
	"io"
)

// A tally counts one episode, or adds up many.
type tally struct {
	faults, changes, rollouts, missed, rejected int
	extra                                       [excuseCount]int
	coverage
}

// coverage counts what the features gave the ledger to judge.
type coverage struct {
	// pinned and unpinned count the pods of pinned revisions that got their copies, and those that did not.
	pinned, unpinned int
	evictions, jobs  int
	// followed counts the rollouts for a change that had to reach another workload first.
	followed int
}

func (c *coverage) add(other coverage) {
	c.pinned += other.pinned
	c.unpinned += other.unpinned
	c.evictions += other.evictions
	c.jobs += other.jobs
	c.followed += other.followed
}

func (t tally) plus(other tally) tally {
	t.faults += other.faults
	t.changes += other.changes
	t.rollouts += other.rollouts
	t.missed += other.missed
	t.rejected += other.rejected
	t.add(other.coverage)
	for x, n := range other.extra {
		t.extra[x] += n
	}
	return t
}

func (t tally) extras() (sum int) {
	for _, n := range t.extra {
		sum += n
	}
	return sum
}

func (t tally) String() string {
	return fmt.Sprintf("%d changes, %d rollouts, %d missed, %d extra, %d rejected writes", t.changes, t.rollouts, t.missed, t.extras(), t.rejected)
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

func (r report) write(w io.Writer) {
	fmt.Fprint(w, "| Fault | Times | Changes | Rollouts | Missed | Extra | Rejected writes |\n|---|---|---|---|---|---|---|\n")
	row := func(name string, t tally) {
		fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d | %d |\n", name, t.faults, t.changes, t.rollouts, t.missed, t.extras(), t.rejected)
	}
	for _, name := range Names() {
		if t, ran := r[name]; ran {
			row("`"+name+"`", t)
		}
	}
	total := r.total()
	row("all", total)

	fmt.Fprint(w, "\n| Extra rollouts | Case |\n|---|---|\n")
	for x := range excuseCount {
		fmt.Fprintf(w, "| %d | %s |\n", total.extra[x], x)
	}
	fmt.Fprintf(w, "\nOf the pods of pinned revisions, %d got their copies, and %d started on live config.\n", total.pinned, total.unpinned)
	fmt.Fprintf(w, "restamp evicted %d pods, created %d Jobs, and started %d rollouts after another's.\n", total.evictions, total.jobs, total.followed)
}
