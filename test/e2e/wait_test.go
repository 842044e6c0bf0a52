package e2e

import "testing"

// wantWait runs restamp wait, and asserts its exit status and what it prints last.
func (c *caller) wantWait(status int, args []string, parts ...string) {
	t := c.ns.t
	t.Helper()
	stdout, stderr, got := c.run(append([]string{"wait", "-n", c.ns.name, "--timeout", patience.String()}, args...)...)
	if got != status {
		t.Fatalf("wait %v exited with %d, want %d:\n%s%s", args, got, status, stdout, stderr)
	}
	if status == 0 {
		stderr = stdout
	}
	wantText(t, stderr, parts...)
}

func TestWaitIsGreenOnlyOnNewPods(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		admin, db := ns.administrator(), ns.secret("db").save()
		web := ns.workload(kind, "web", env(db), annotation(settleKey, "2s"), label("team", "shop")).create()
		for _, args := range [][]string{{web.String()}, {db.ref()}, {"-l", "team=shop"}} {
			db.change()
			admin.wantWait(0, args, web.String()+": current")
			web.wantRolloutsSoFar(web.expected + 1)
			if pods := web.podsWith(web.live().hash()); len(pods) != 1 {
				t.Errorf("wait %v was green with the new pods %v", args, pods)
			}
		}
		// The record notes the first of these at once, and the second only after ten minutes.
		web.awaitRecorded(db.touch())
		db.with("unconsumed", "x").save()
		admin.wantWait(0, []string{db.ref()})
		web.wantRolloutsSoFar(3)
	})
}

func TestWaitNamesWhatWillNotRoll(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db, theme := ns.administrator(), ns.secret("db").save(), ns.configMap("theme").unwatched().save()
	held := ns.deployment("held", envFrom(db), annotation(holdKey, "true")).create()
	shut := ns.deployment("shut", envFrom(db), annotation(windowKey, shutWindow())).create()
	ns.deployment("slow", envFrom(db), annotation(settleKey, "1h")).create()
	ns.deployment("short", envFrom(ns.secret("absent"))).create()
	ns.deployment("unwatched", envFrom(theme)).create()
	parted := ns.workload(statefulSet, "parted", envFrom(db), replicas(2)).create()
	parted.awaitUnavailable(0)
	parted.patchSpec(`{"updateStrategy":{"rollingUpdate":{"partition":1}}}`)
	admin.wantWait(0, []string{theme.touch().ref()})
	db.change()
	theme.change()

	for name, want := range map[string]string{
		"deploy/held": "deployment/held: waiting: held", "deploy/shut": "outside its window", "deploy/short": "deployment/short: waiting: missing",
		"deploy/unwatched": "stale: not watched", "sts/parted": "stale: its partition is 1",
		"deploy/nosuch": "found no deployment/nosuch", "secret/nosuch": "found no opted-in workload",
	} {
		admin.wantWait(1, []string{name}, want)
	}
	admin.wantWait(1, []string{"deploy/slow", "--timeout=20s"}, "timed out", "deployment/slow")
	ns.viewer().wantWait(1, []string{"deploy/slow"}, "no telling")
	admin.awaitLines([]string{"explain", shut.String()}, "Window: Mon,Tue,Wed,Thu,Fri,Sat,Sun", "it opens at")

	held.edit(noAnnotation(holdKey))
	admin.wantWait(0, []string{"deploy", "held"})
	held.wantRolloutsSoFar(1)
}

func TestWaitFailsWithTheRolloutAndFollowsTheFix(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, gate, flags := ns.administrator(), ns.gate(), ns.oneAtATime("flags").save()
	failed, halted := gate.workload(deployment, "failed", envFrom(flags)), gate.workload(deployment, "halted", envFrom(flags))
	gate.halt(flags, failed, halted)
	admin.wantWait(1, []string{failed.String()}, "deployment/failed: failed")
	admin.wantWait(1, []string{halted.String()}, "deployment/halted: waiting: halted")

	gate.open()
	flags.change()
	admin.wantWait(0, []string{flags.ref()})
	halted.wantRolloutsSoFar(1)
}

func TestWaitIsNotGreenBeforeTheFirstPodsAreReady(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(_ *testing.T, ns *namespace, kind workloadKind) {
		admin, gate := ns.administrator(), ns.gate()
		gate.shutBehind()
		web := gate.workload(kind, "web", envFrom(ns.secret("db").save()))
		web.awaitUnavailable(1)
		admin.wantWait(1, []string{web.String(), "--timeout=0"}, web.String()+": rolling")

		if kind == deployment {
			web.shortenDeadline()
		} else {
			web.expireDeadline()
		}
		admin.wantWait(1, []string{web.String()}, web.String()+": failed")

		gate.free(web)
		web.awaitUp()
		admin.wantWait(0, []string{web.String()}, web.String()+": current")
		// A pod that goes down later says nothing about its config.
		web.breakPod()
		admin.wantWait(0, []string{web.String()}, web.String()+": current")
	})
}
