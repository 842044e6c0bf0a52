package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	waveConfigMapsKey = "wave.pusher.com/extra-configmaps"
	waveSecretsKey    = "wave.pusher.com/extra-secrets" //nolint:gosec // The name of an annotation.
)

func TestWaveSelection(t *testing.T) {
	ns := newNamespaceWithModes(t, "wave")
	update := annotation(waveUpdateKey, "true")

	ns.wantSelections(map[string]selection{
		"true":      {withoutLabel(update), "db"},
		"false":     {withoutLabel(annotation(waveUpdateKey, "false")), ""},
		"extras":    {withoutLabel(update, annotation(waveConfigMapsKey, "flags"), annotation(waveSecretsKey, "absent,token")), "db flags token"},
		"qualified": {withoutLabel(update, annotation(waveSecretsKey, ns.name+"/token")), "db token"},
		"late":      {withoutLabel(update, annotation(waveSecretsKey, "late")), "db late"},
	}, []*source{ns.secret("db").save()}, ns.configMap("flags").save(), ns.secret("token").save(), ns.secret("late"))
}

func TestWaveExtraInAnotherNamespaceNeedsConsent(t *testing.T) {
	const consent = "restamp.io/allow-namespaces"
	ns := newNamespace(t)
	owner := ns.neighbour()
	ns.privateRelease().installWith(listed("namespaces", ns), listed("dependencyNamespaces", owner), modes("wave"))
	ca := owner.secret("ca").save()
	awaitNextSecond()
	web := ns.deployment("web", withoutLabel(annotation(waveUpdateKey, "true"), annotation(waveSecretsKey, owner.name+"/ca"))).create()

	web.wantWarning(owner.name+"/"+ca.ref(), consent, ns.name)
	web.wantOneEvent(corev1.EventTypeWarning, "SourceMissing", consent)
	ca.change()
	web.wantRollouts(0)

	// To the workload, consent is an optional source that appears.
	ca.annotated(consent, ns.name).save()
	web.wantRollouts(1)
	ca.change()
	web.wantRollouts(2)
}
