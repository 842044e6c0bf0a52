package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// forge opts a running workload in, posing as the watcher, so that the webhook lets the record through.
func (w *workload) forge(record string) {
	t := w.ns.t
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"},"annotations":{%q:%q}}}`, enabledKey, recordKey, record)
	forged, err := w.client().Patch(t.Context(), w.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "restamp"})
	must(t, err)
	if got := forged.GetAnnotations()[recordKey]; got != record {
		t.Fatalf("%v has the record %s, want the forged one", w, got)
	}
}

func TestForgedRecordTellsNothingOfAnotherNamespace(t *testing.T) {
	home, owner := newDependency(t)
	lookout := home.lookoutOn(owner)
	key := lookout.record().Key
	var askers []*workload
	for _, s := range []*source{owner.secret("absent"), owner.secret("watched").save(), owner.secret("unwatched").unwatched().save()} {
		w := home.deployment(s.name, annotation(includeKey, s.qualified()), optedOut()).create()
		w.forge(fmt.Sprintf(`{"v":1,"key":%q,"sources":[{"ref":%q,"digest":"a","watch":"yes","uid":"u","rv":"1","seal":"a"}]}`, key, s.qualified()))
		askers = append(askers, w)
	}
	lookout.awaitDecisions()
	for _, w := range askers {
		eventually(t, func() error {
			if got, want := w.learned(), askers[0].learned(); got != want || strings.Contains(got, "digest") {
				return fmt.Errorf("%v has learned\n%s\nwhile a source that never existed tells\n%s", w, got, want)
			}
			return nil
		})
	}
}

func TestForgedRolloutsKeepNoOtherTenantWaiting(t *testing.T) {
	defaultProfileOnly(t)
	honest := newNamespace(t)
	forger, restamp := honest.neighbour(), honest.privateRelease()
	forger.private = restamp
	options := restamp.options(listed("namespaces", honest, forger))
	options.Set = []string{"maxRollouts=1", "stuckAfter=2s"}
	restamp.deploy(options).start()

	db := honest.secret("db").annotated("restamp.io/max-rollouts", "1").save()
	web := honest.deployment("web", envFrom(db)).create()
	gate := forger.gate()
	gate.shutBehind()
	claim := fmt.Sprintf(`{"v":1,"key":"k","rollout":{"at":%q,"for":[%q],"streak":1},"sources":[]}`, time.Now().UTC().Format(time.RFC3339), db.qualified())
	for i := range 3 {
		w := gate.workload(deployment, fmt.Sprint("stuck-", i), annotation(includeKey, db.qualified()), optedOut())
		w.forge(claim)
		w.awaitKeyOtherThan("k")
	}
	// The first has the one slot, as a true rollout would. None has a place under the source's limit.
	restamp.awaitSample(1, "restamp_rollouts_in_flight")
	db.change()
	web.wantRollouts(1)
}
