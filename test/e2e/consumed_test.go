package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/test/release"
)

func unmounted(m *manifest) { m.container().VolumeMounts = nil }

func TestVolumeThatNothingMountsNeverBlocks(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), volume(ns.secret("absent")), unmounted).create()
	web.wantRolledBy(db)
	ns.administrator().awaitState(web, "current", "VolumeNotMounted")
}

func TestSubPathConsumesItsKeyAlone(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.configMap("flags").with("sibling", "1").save()
	web := ns.deployment("web", volume(flags, subPath)).create()
	flags.with("sibling", "2").save()
	web.wantRollouts(0)
	web.wantRolledBy(flags)
}

func TestVariableCannotTakeAKeyFromBinaryData(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.configMap("flags").save()
	web := ns.deployment("web", env(flags)).create()
	flags.without(mainKey).withBinary(mainKey, "second").save()
	web.wantOneEvent(corev1.EventTypeWarning, "SourceMissing", mainKey, "binaryData")
	web.wantRollouts(0)
	clear(flags.binaryData)
	web.wantRolledBy(flags)
}

func TestUpgradeNarrowsWhatIsConsumedAndRestartsNothing(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	checkout := restamp.options(listed("namespaces", ns))
	built, err := release.BuildAt(t.Context(), release.FirstCommit)
	must(t, err)
	last := checkout
	last.Binary, last.Chart = built.Binary, built.Chart
	restamp.deploy(last).start()

	flags, routes := ns.configMap("flags").with("sibling", "1").save(), ns.configMap("routes").with("sibling", "1").save()
	current := ns.deployment("current", volume(flags, subPath)).create()
	stale := ns.deployment("stale", volume(routes, subPath)).create()
	idle := ns.deployment("idle", volume(flags), unmounted).create()
	// The source is now newer than the spec, which would pass for a missed admission if its entry were taken for none.
	awaitNextSecond()
	ns.wantRolledBy(flags, current, idle)

	restamp.whileDown(func() {
		must(t, restamp.Upgrade(t.Context(), checkout))
		flags.touch()
		routes.change()
	})
	ns.wantRollouts(rollouts{current: 1, idle: 1, stale: 1})
	flags.with("sibling", "2").save()
	ns.wantRollouts(rollouts{current: 1, idle: 1})
	current.wantRolledBy(flags)
}
