package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
