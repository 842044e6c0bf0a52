package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// createMalformed creates a Swarm that has the value at the path.
func (s *swarms) createMalformed(name string, consumed *source, value any, path ...string) *unstructured.Unstructured {
	s.ns.t.Helper()
	swarm := s.manifest(name, consumed)
	must(s.ns.t, unstructured.SetNestedField(swarm.Object, value, path...))
	return s.create(swarm)
}

func TestUnparsableTimeStopsNoOtherCustomResource(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	kind, db := ns.installSwarms(), ns.secret("db").save()
	condition := map[string]any{"type": "Progressing", "status": "True", "lastUpdateTime": "yesterday", "lastTransitionTime": "yesterday"}
	kind.createMalformed("bad-condition", db, []any{condition}, "status", "conditions")
	kind.createMalformed("bad-template", db, "yesterday", "spec", "template", "metadata", "creationTimestamp")
	// It comes after the others both in a watch and in a list.
	sound := kind.create(kind.manifest("sound", db))

	db.change()
	kind.wantRollouts(sound, 1)
	ns.private.restart()
	db.change()
	kind.wantRollouts(sound, 2)
}

func TestUnreadableTemplateIsLeftOutWithAWarning(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	kind, db := ns.installSwarms(), ns.secret("db").save()
	unreadable := kind.createMalformed("bad-containers", db, "x", "spec", "template", "spec", "containers")
	sound := kind.create(kind.manifest("sound", db))

	db.change()
	kind.wantRollouts(sound, 1)
	kind.wantRollouts(unreadable, 0)
	eventually(t, func() error {
		if events := ns.eventsAbout(unreadable.GetUID(), corev1.EventTypeWarning, "InvalidSetting"); len(events) != 1 {
			return fmt.Errorf("swarm/%s has the InvalidSetting Events %q, want one", unreadable.GetName(), events)
		}
		return nil
	})
}

func TestCustomKindIsFollowedToAnotherVersion(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	kind, db := ns.installSwarms(), ns.secret("db").save()
	swarm := kind.create(kind.manifest("workers", db))
	db.change()
	kind.wantRollouts(swarm, 1)

	kind.serveOnlyV2()
	db.change()
	kind.wantRollouts(swarm, 2)
}

func TestCustomKindIsCurrentOnlyIfItsStatusSaysSo(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	kind, db, admin := ns.installSwarms(), ns.secret("db").save(), ns.administrator()
	const ready = `"conditions":[{"type":"Ready","observedGeneration":2,"status":`
	for i, test := range []struct{ spec, status, want string }{
		{`"replicas":1`, `"observedGeneration":2,"replicas":1,"updatedReplicas":1,"readyReplicas":1`, "current"},
		{`"replicas":1`, `"observedGeneration":2,"replicas":0,"updatedReplicas":0`, "rolling"},
		{`"replicas":4,"updateStrategy":{"partition":2}`, `"observedGeneration":2,"replicas":4,"updatedReplicas":2,"readyReplicas":4`, "stale"},
		{`"replicas":4,"updateStrategy":{"partition":"50%"}`, `"observedGeneration":2,"replicas":4,"updatedReplicas":1,"readyReplicas":4`, "rolling"},
		{``, ready + `"False"}]`, "rolling"},
		{``, ready + `"True"}]`, "current"},
		{``, `"size":3`, "unknown"},
	} {
		// A Swarm has no status subresource, so this patch raises its generation to 2.
		name := kind.create(kind.manifest(fmt.Sprint("case-", i), db)).GetName()
		_, err := kind.client().Patch(t.Context(), name, types.MergePatchType, []byte(`{"spec":{`+test.spec+`},"status":{`+test.status+`}}`), metav1.PatchOptions{})
		must(t, err)
		swarm := "swarm." + kind.served.Group + "/" + name
		admin.awaitLines([]string{"explain", swarm}, "State: "+test.want)
		if _, stderr, status := admin.run("wait", swarm, "-n", ns.name, "--timeout=0"); (status == 0) != (test.want == "current") {
			t.Errorf("%+v: wait exited with %d: %s", test, status, stderr)
		}
	}
}

// Strimzi, for one, makes the pod's spec itself.
func TestCustomKindWhoseTemplateHasOnlyMetadata(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	swarms, db := ns.installSwarms(), ns.secret("db").save()
	manifest := swarms.manifest("kafka", db)
	unstructured.RemoveNestedField(manifest.Object, "spec", "template", "spec")
	manifest.SetAnnotations(map[string]string{includeKey: db.ref()})
	swarm := swarms.create(manifest)
	swarms.wantRollouts(swarm, 0)
	db.change()
	swarms.wantRollouts(swarm, 1)
}
