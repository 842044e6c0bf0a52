package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestNoRolloutIntoAMissingSource(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ remove, restore func(*source) }{
		"source": {func(s *source) { s.delete() }, func(s *source) { s.save() }},
		"key":    {func(s *source) { s.without(mainKey).save() }, func(s *source) { s.with(mainKey, "first").save() }},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			db, flags := ns.secret("db").save(), ns.configMap("flags").save()
			web := ns.deployment("web", env(db), envFrom(flags)).create()
			digest := web.record().of(db).Digest

			tc.remove(db)
			web.wantOneEvent(corev1.EventTypeWarning, "SourceMissing", db.ref())
			flags.change()
			web.wantRollouts(0)
			web.wantOneEvent(corev1.EventTypeWarning, "SourceMissing", db.ref())
			if got := web.record().of(db).Digest; got != digest {
				t.Errorf("the digest of %s went from %q to %q", db.ref(), digest, got)
			}

			tc.restore(db)
			web.wantRollouts(1)
			web.wantChangeCause(causeOf(flags))
		})
	}
}

// No watch tells of an unwatched source, so restamp has to look again by itself.
func TestRolloutWaitsForAMissingUnwatchedSource(t *testing.T) {
	ns := newNamespace(t)
	db, flags := ns.secret("db").unwatched().save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags)).create()

	db.delete()
	flags.change()
	web.wantOneEvent(corev1.EventTypeWarning, "SourceMissing", db.ref())
	web.wantRollouts(0)

	db.save()
	web.wantRollouts(1)
}

func TestDeleteAndRecreate(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()

	db.delete().save()
	web.wantRollouts(0)

	db.delete()
	web.wantRollouts(0)
	db.save()
	web.wantRollouts(0)

	db.delete()
	web.wantRolledBy(db)
}

func TestRequiredSourceThatArrivesRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db")
	web := ns.deployment("web", envFrom(db)).create()
	web.wantRollouts(0)

	web.awaitRecorded(db.save())
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

// Pods may have started on the empty one.
func TestRequiredSourceThatArrivesEmptyRollsWhenFilled(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").without(mainKey)
	web := ns.deployment("web", envFrom(db)).create()

	db.save()
	web.wantRolledBy(db)
}

func TestRequiredKeyThatArrivesRolls(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").without(mainKey).save()
	web := ns.deployment("web", env(db)).create()
	web.wantWarning(db.ref())
	web.wantRollouts(0)

	web.wantRolledBy(db)
}

func TestOptionalSourceThatAppearsRolls(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.configMap("flags")
	var dependents []*workload
	for name, consume := range map[string]option{
		"env":       env(flags, optional),
		"env-from":  envFrom(flags, optional),
		"volume":    volume(flags, optional),
		"projected": projected(flags, optional),
		"include":   annotation(includeKey, flags.ref()),
	} {
		dependents = append(dependents, ns.deployment(name, consume).create())
	}
	ns.wantRolledBy(flags, dependents...)
}

func TestOptionalKeyThatComesAndGoesRolls(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.configMap("flags").without(mainKey).save()
	web := ns.deployment("web", env(flags, optional)).create()

	web.wantRolledBy(flags)
	flags.without(mainKey).save()
	web.wantRollouts(2)
}

// The three share a test because each takes the half minute that restamp allows for a recreate.
func TestOptionalSourceRollsOnlyIfGoneForGood(t *testing.T) {
	ns := newNamespace(t)
	recreated, unlabelled, gone := ns.secret("recreated").save(), ns.secret("unlabelled").save(), ns.secret("gone").save()
	usesRecreated := ns.deployment("uses-recreated", envFrom(recreated, optional)).create()
	usesUnlabelled := ns.deployment("uses-unlabelled", envFrom(unlabelled, optional)).create()
	usesGone := ns.deployment("uses-gone", envFrom(gone, optional)).create()
	awaitOldPods(usesRecreated)

	recreated.delete()
	unlabelled.unwatched().save()
	usesRecreated.wantRollouts(0)
	recreated.save()
	gone.delete()
	ns.wantRollouts(rollouts{usesGone: 1, usesRecreated: 0, usesUnlabelled: 0})

	usesRecreated.wantRolledBy(recreated)
	usesUnlabelled.wantRolledBy(unlabelled.watched())
}
