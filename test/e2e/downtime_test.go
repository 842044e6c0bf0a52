package e2e

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestInstallAndUninstallRollNothing(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	db := ns.secret("db").save()
	var running []*workload
	want := rollouts{}
	for _, kind := range workloadKinds() {
		w := ns.workload(kind, kind.name(), envFrom(db)).create()
		running, want[w] = append(running, w), 0
	}
	// Pods that look stale are left alone too, if they are older than restamp.
	awaitNextSecond()
	db.change()

	restamp.install()
	for _, w := range running {
		w.awaitRecorded(db)
	}
	ns.wantRollouts(want)
	ns.wantRolledBy(db, running...)

	must(t, restamp.Uninstall(t.Context()))
	for _, w := range running {
		w.edit(label("team", "payments"))
		w.wantRolloutsSoFar(1)
	}
}

func TestRestartRollsNothingAndReadsNothing(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db)).create()
	touched := ns.deployment("touched", envFrom(flags)).create()
	web.wantRolledBy(db)
	touched.awaitRecorded(flags.touch())

	flags.wantReads(0, func() {
		db.wantReads(0, func() {
			restamp.restart()
			ns.wantRollouts(rollouts{web: 1, touched: 0})
		})
	})
	web.wantRolledBy(db)
	touched.wantRolledBy(flags)
}

func TestWhatHappensWhileRestampIsDown(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	awaitNextSecond() // so that the workloads are younger than the key

	// Each case has a source and a workload of its own, and they share one outage.
	save := func(s *source, w *workload) { s.save(); w.create() }
	cases := []struct {
		name         string
		before, down func(*source, *workload)
		want         int
	}{
		{name: "changed", before: save, down: func(s *source, _ *workload) { s.change().change() }, want: 1},
		{name: "touched", before: save, down: func(s *source, _ *workload) { s.touch() }, want: 0},
		{name: "recreated", before: save, down: func(s *source, _ *workload) { s.delete().save() }, want: 0},
		{name: "recreated-anew", before: save, down: func(s *source, _ *workload) { s.delete().change() }, want: 1},
		{name: "reverted", before: save, down: func(s *source, _ *workload) { s.change().with(mainKey, "first").save() }, want: 0},
		{name: "created", down: func(s *source, w *workload) { s.save(); awaitNextSecond(); w.create() }, want: 0},
		{name: "created-then-changed", want: 1, down: func(s *source, w *workload) {
			if suite.profile.namespaceLabels != nil {
				// Otherwise this looks like a namespace that was enrolled later, which rolls nothing.
				w.options = append(w.options, byLabel())
			}
			save(s, w)
			awaitDatedPods(w)
			s.change()
		}},
		// Nobody saw the creation, so this may not be the version that the pods started on.
		{name: "arrived", before: func(_ *source, w *workload) { w.create() }, down: func(s *source, _ *workload) { s.save() }, want: 1},
	}
	sources, workloads := map[string]*source{}, map[string]*workload{}
	for _, tc := range cases {
		sources[tc.name] = ns.secret(tc.name)
		workloads[tc.name] = ns.deployment(tc.name, envFrom(sources[tc.name]))
		if tc.before != nil {
			tc.before(sources[tc.name], workloads[tc.name])
		}
	}
	awaitDatedPods(workloads["touched"], workloads["recreated"], workloads["reverted"])
	want := rollouts{}
	restamp.whileDown(func() {
		for _, tc := range cases {
			tc.down(sources[tc.name], workloads[tc.name])
			want[workloads[tc.name]] = tc.want
		}
	})
	ns.wantRollouts(want)

	for name, s := range sources {
		s.change()
		want[workloads[name]]++
	}
	ns.wantRollouts(want)
}

func TestChangeThatIsSettlingSurvivesACrash(t *testing.T) {
	ns := newNamespace(t)
	// A killed leader keeps its lease until it expires.
	restamp := ns.privateRelease().install("--leader-elect=false")
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	// A pod that came after the change would need no rollout.
	web.livePods()

	web.inOneSettle(func() {
		db.change()
		ns.awaitDecisions(defaultSettle)
		restamp.replica().Kill()
	})
	restamp.start()
	web.wantRollouts(1)
}

func TestWatcherStandsInForAnUnreachableWebhook(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	extended := ns.deployment("extended", envFrom(db)).create()
	created := ns.deployment("created", envFrom(db))
	ns.awaitDecisions(defaultSettle)

	restamp.whileUnreachable(func() {
		if hash := created.create().live().hash(); hash != "" {
			t.Fatalf("%v has the hash %q, though the webhook is out of reach", created, hash)
		}
		extended.edit(envFrom(flags))
		created.awaitRecorded(db)
		extended.awaitRecorded(db, flags)
		ns.wantRollouts(rollouts{created: 0, extended: 1})
		ns.wantRolledBy(db, created, extended)
	})
	extended.wantRolledBy(flags)
}

func TestRecordThatIsDroppedLosesNoChange(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(settleKey, "1h")).create()
	db.change()

	restamp.whileUnreachable(func() {
		// Its author's latest write is now after the change, so no guess would roll it.
		web.edit(noAnnotation(recordKey), annotation(settleKey, "0"))
		web.wantRollouts(1)
	})
}

func TestRolloutWaitsWhileAnOperatorDropsTheHash(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, db := ns.privateRelease().install(), ns.secret("db").save()
	awaitNextSecond() // so that the workload is younger than the key
	web := ns.deployment("web", envFrom(db)).create()
	replace := func() { ns.kubectlWith(web.manifest(), "replace") }

	restamp.whileUnreachable(func() {
		overwrite := func() {
			replace()
			eventually(t, func() error {
				if web.live().stamp().Record == "" {
					return errors.New("its record has not been put back")
				}
				return nil
			})
		}
		overwrite()
		// The first replace drops the hash, which is a new template.
		ns.wantNewTemplates(rollouts{web: 1})
		awaitDatedPods(web)
		db.annotated(holdKey, "true").change()
		web.wantWaiting("hold")

		// The wait ends soon after the last drop, so nothing slow comes between two.
		overwrite()
		overwrite()
		db.annotated(holdKey, "false").save()
		eventually(t, func() error {
			if overwrite(); web.timing().Waits != "overwritten" {
				return fmt.Errorf("it waits for %q", web.timing().Waits)
			}
			return nil
		})
		overwrite()
		web.wantWaiting("overwritten")
		web.wantRolloutsSoFar(1)
	})

	eventually(t, func() error {
		if replace(); web.live().hash() == "" {
			return errors.New("it has no hash")
		}
		return nil
	})
	web.wantOneEvent(corev1.EventTypeWarning, "RolloutWaiting", "keeps replacing", "webhook is unreachable")
	ns.administrator().awaitState(web, "current")
	ns.wantNewTemplates(rollouts{web: 2})
}

func TestLostKeyRollsOnlyWhatCannotBeCompared(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	same, touched, unwatched := ns.secret("same").save(), ns.secret("touched").save(), ns.secret("unwatched").unwatched().save()
	certain := ns.deployment("certain", envFrom(same), envFrom(unwatched)).create()
	doubtful := ns.deployment("doubtful", envFrom(touched)).create()
	oldKey := certain.record().Key

	restamp.whileDown(func() {
		restamp.loseKey()
		touched.touch()
		unwatched.change()
	})
	certain.awaitKeyOtherThan(oldKey)
	ns.wantRollouts(rollouts{certain: 0, doubtful: 1})
	certain.wantRolledBy(same)
}

func TestReplicaFollowsTheKeySecret(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	oldKey := web.record().Key

	restamp.adoptKey()
	web.awaitKeyOtherThan(oldKey)
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestRecordThatCannotBeUsedIsRewritten(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	older := ns.deployment("older", envFrom(db)).create()
	restored := ns.deployment("restored", envFrom(db)).create()
	newer := ns.deployment("newer", envFrom(db)).create()
	garbled := ns.deployment("garbled", envFrom(db)).create()
	current := older.record().Version

	restamp.whileDown(func() {
		older.rewriteRecord(func(r *record) { r.Version, r.Sources[0].Digest = current-1, "of-another-format" })
		newer.rewriteRecord(func(r *record) {
			r.Version, r.Sources[0] = current+1, entry{Ref: db.ref(), Digest: "of-another-format", Watch: "yes"}
		})
		// A backup brings another cluster's numbers along.
		restored.rewriteRecord(func(r *record) { r.Sources[0].UID, r.Sources[0].ResourceVersion = "elsewhere", "999999999" })
		garbled.edit(annotation(recordKey, "{"))
	})
	eventually(t, func() error {
		if text := garbled.live().Annotations[recordKey]; text == "{" || older.record().Version != current || newer.record().Version != current {
			return fmt.Errorf("the records are still %s and %+v", text, older.record())
		}
		return nil
	})
	ns.wantRollouts(rollouts{older: 0, newer: 0, restored: 0, garbled: 0})
	ns.wantRolledBy(db, older, newer, restored, garbled)
}
