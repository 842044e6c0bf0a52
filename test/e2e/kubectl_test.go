package e2e

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWritingTheSameManifestRollsNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		kind          workloadKind
		create, write []string
	}{
		"replace":           {deployment, []string{"create"}, []string{"replace"}},
		"replace DaemonSet": {daemonSet, []string{"create"}, []string{"replace"}},
		"client-side apply": {deployment, []string{"apply"}, []string{"apply"}},
		"server-side apply": {deployment, []string{"apply", "--server-side"}, []string{"apply", "--server-side"}},
		"apply StatefulSet": {statefulSet, []string{"apply", "--server-side"}, []string{"apply", "--server-side"}},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			db := ns.secret("db").save()
			web := ns.workload(tc.kind, "web", envFrom(db))
			ns.kubectlWith(web.manifest(), tc.create...)
			web.awaitUp()
			// The first stamp is the webhook's and has no owner; later ones belong to the watcher.
			for rolled := range 2 {
				want := web.live().stamp()
				ns.kubectlWith(web.manifest(label("pass", strconv.Itoa(rolled))), tc.write...)
				if diff := cmp.Diff(want, web.live().stamp()); diff != "" {
					t.Errorf("the stamp (-want +got):\n%s", diff)
				}
				web.wantRollouts(rolled)
				if web.wantRolledBy(db); tc.kind == daemonSet {
					web.awaitResult("complete")
				}
			}
		})
	}
}

func TestServerSideDiffShowsNoDrift(t *testing.T) {
	forEachKind(t, func(_ *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").save()
		web := ns.workload(kind, "web", envFrom(db))
		ns.kubectlWith(web.manifest(), "apply", "--server-side")
		web.wantRolledBy(db)
		web.wantNoDriftAfterRollout("--server-side")
	})
}

// wantNoDriftAfterRollout first waits for the rollout's last write. kubectl diff
// reads the workload twice, and shows any write in between as a difference.
func (w *workload) wantNoDriftAfterRollout(mode string) {
	w.ns.t.Helper()
	w.ns.kubectl("rollout", "status", w.String())
	if w.kind == daemonSet {
		w.awaitResult("complete")
	}
	if drift := w.ns.kubectlWith(w.manifest(), "diff", mode); drift != "" {
		w.ns.t.Errorf("kubectl diff printed:\n%s", drift)
	}
}

func TestApplyingASourceAgainRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	// On a busy machine, restamp may not get to read each version, and a starting container would then be in doubt.
	awaitOldPods(web)

	ns.kubectlWith(db.manifest(), "apply")
	ns.kubectlWith(db.manifest(), "apply", "--server-side")
	ns.kubectlWith(db.manifest(), "replace")
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestScalingRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	store := ns.workload(statefulSet, "store", envFrom(db)).create()

	ns.kubectl("scale", web.String(), store.String(), "--replicas=0")
	web.edit(replicas(2))
	store.edit(replicas(2))
	ns.wantRollouts(rollouts{web: 0, store: 0})
	ns.wantRolledBy(db, web, store)
}

func TestRolloutRestartRollsOnce(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()

	web.inOneSettle(func() {
		db.change()
		ns.kubectl("rollout", "restart", web.String())
	})
	web.wantRollouts(1)
	must(t, web.recorded(db))
}

func TestUndoWarnsOfAnExclusionThatComesBack(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(excludeKey, db.ref())).create()
	web.wantRollouts(0)

	web.edit(image("2"), noAnnotation(excludeKey))
	web.wantWarning(excludeKey)
	web.wantRollouts(1)

	wantText(t, ns.kubectl("rollout", "undo", web.String()), "Warning", excludeKey)
	web.wantRollouts(2)
}
