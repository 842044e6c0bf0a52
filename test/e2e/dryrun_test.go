package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestDryRunRestartsNothingAndLosesNothing(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db, flags, fixed := ns.secret("db").save(), ns.configMap("flags").save(), ns.configMap("fixed").save()
	stale := ns.deployment("stale", envFrom(db)).create()
	released := ns.deployment("released", envFrom(db)).create()
	reverted := ns.deployment("reverted", envFrom(flags)).create()
	steady := ns.deployment("steady", envFrom(fixed)).create()
	hash := released.live().hash()
	awaitDatedPods(reverted)

	restamp.switchDryRun(true)
	db.change()
	flags.change()
	for _, w := range []*workload{stale, released, reverted} {
		w.wantWaiting("dry-run")
		w.wantOneEvent(corev1.EventTypeNormal, "RolloutDryRun")
	}
	restamp.awaitSample(3, "restamp_dry_run_rollouts_total")

	// The webhook writes no new hash either, but puts a stored one back.
	created := ns.deployment("created", envFrom(db)).create()
	if got := created.live().hash(); got != "" {
		t.Errorf("%v has the hash %q, want none", created, got)
	}
	if got := released.edit(image("2")).hash(); got != hash {
		t.Errorf("%v has the hash %q, want %q still", released, got, hash)
	}
	ns.kubectlWith(steady.manifest(), "replace")
	steady.wantRolloutsSoFar(0)

	// Each change is reported once, whoever leads.
	restamp.restart()
	flags.change()
	restamp.awaitSample(1, "restamp_dry_run_rollouts_total")
	flags.with(mainKey, "first").save()
	reverted.wantWaiting("")
	restamp.awaitSample(1, "restamp_dry_run_rollouts_total")
	stale.wantOneEvent(corev1.EventTypeNormal, "RolloutDryRun", db.ref())
	stale.wantWaiting("dry-run")

	restamp.switchDryRun(false)
	ns.wantRollouts(rollouts{stale: 1, released: 1, reverted: 0, steady: 0, created: 0})
	ns.wantRolledBy(db, stale, released, created)
}

// switchDryRun restarts the release with these values.
func (p *privateRelease) switchDryRun(on bool, values ...string) {
	p.ns.t.Helper()
	options := p.options(append(values, listed("namespaces", p.ns), fmt.Sprint("dryRun: ", on))...)
	p.whileDown(func() { must(p.ns.t, p.Upgrade(p.ns.t.Context(), options)) })
}

func TestDryRunEvictsNothing(t *testing.T) {
	ns := newNamespaceWith(t, eviction)
	g, config := ns.gate(), ns.configMap("config").save()
	db := g.workload(statefulSet, "db", envFrom(config), replicas(2), evicting)
	db.livePods()
	g.shutBehind(db)
	config.change()
	g.awaitStuck(db)
	db.wantRolloutsSoFar(1)

	ns.private.switchDryRun(true, eviction)
	g.open()
	g.free(db)
	db.awaitUnavailable(0)
	// The report of this change shows that restamp has looked at the pods again.
	config.change()
	db.wantWaiting("dry-run")
	if got := ns.evictions(); len(got) != 1 {
		t.Errorf("restamp has evicted %q, want only the pod from before the dry run", got)
	}

	// Asking for this very rollout is another matter.
	admin := ns.administrator()
	admin.ask("roll", db.String())
	admin.wantWait(0, []string{db.String()})
}

func TestDryRunCreatesNoJob(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	config := ns.configMap("config").save()
	report := ns.runner(cronJob, "report", envFrom(config), runOnChange())
	lift := ns.refuseJobs()
	config.change()
	report.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted")

	ns.private.switchDryRun(true, jobs)
	lift()
	config.change()
	report.wantWaiting("dry-run")
	wantNoText(t, ns.kubectl("get", "jobs", "--output=name"), "report")
}
