package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	reloaderSecretAutoKey       = "secret.reloader.stakater.com/auto"
	reloaderConfigMapAutoKey    = "configmap.reloader.stakater.com/auto"
	reloaderSecretsKey          = "secret.reloader.stakater.com/reload"
	reloaderConfigMapsKey       = "configmap.reloader.stakater.com/reload"
	reloaderExceptSecretsKey    = "secrets.exclude.reloader.stakater.com/reload"
	reloaderExceptConfigMapsKey = "configmaps.exclude.reloader.stakater.com/reload"
	reloaderSearchKey           = "reloader.stakater.com/search"
	reloaderMatchKey            = "reloader.stakater.com/match"
	reloaderIgnoreKey           = "reloader.stakater.com/ignore"
	reloaderPauseKey            = "deployment.reloader.stakater.com/pause-period"
	reloaderStrategyKey         = "reloader.stakater.com/rollout-strategy"
)

// newNamespaceWithModes gives the test a release of its own, with these ways of opting in.
func newNamespaceWithModes(t *testing.T, names ...string) *namespace {
	t.Helper()
	ns := newNamespace(t)
	ns.privateRelease().installWith(listed("namespaces", ns), modes(names...))
	return ns
}

// A selection is a way of opting in, and the names of the sources that it makes roll a workload.
type selection struct {
	optIn    option
	rolledBy string
}

// wantSelections creates a workload for each selection, and changes each source in turn.
func (ns *namespace) wantSelections(cases map[string]selection, referred []*source, others ...*source) {
	ns.t.Helper()
	want := rollouts{}
	for name, tc := range cases {
		options := []option{replicas(0), tc.optIn}
		for _, s := range referred {
			options = append(options, envFrom(s))
		}
		want[ns.deployment(name, options...).create()] = 0
	}
	ns.wantNewTemplates(want)
	for _, s := range slices.Concat(referred, others) {
		ns.t.Log("changing", s.change().ref())
		for w := range want {
			if slices.Contains(strings.Fields(cases[w.name].rolledBy), s.name) {
				want[w]++
			}
		}
		ns.wantNewTemplates(want)
	}
}

func TestReloaderDecisionOrder(t *testing.T) {
	ns := newNamespaceWithModes(t, "reloader")
	referred := []*source{
		ns.configMap("flags").save(),
		ns.secret("db").save(),
		ns.secret("matched").annotated(reloaderMatchKey, "true").save(),
		ns.secret("ignored").annotated(reloaderMatchKey, "true").annotated(reloaderIgnoreKey, "true").save(),
	}
	auto, noAuto := annotation(reloaderAutoKey, "true"), annotation(reloaderAutoKey, "false")
	search := annotation(reloaderSearchKey, "true")
	reload := func(list string) option { return annotation(reloaderSecretsKey, list) }
	notTheWitness := annotation(excludeKey, "secret/witness-*")

	ns.wantSelections(map[string]selection{
		"ignore-beats-reload":  {withoutLabel(reload("ignored, db")), "db"},
		"ignore-beats-pattern": {withoutLabel(reload(".*"), notTheWitness), "db matched app-1 apple"},

		"exclude-beats-reload": {withoutLabel(reload("db,app.*"), annotation(reloaderExceptSecretsKey, "db, apple")), "app-1"},
		"exclude-beats-auto":   {withoutLabel(auto, annotation(reloaderExceptConfigMapsKey, "flags,db")), "db matched"},
		"exclude-is-literal":   {withoutLabel(auto, annotation(reloaderExceptSecretsKey, "d.*")), "flags db matched"},

		"reload-needs-no-reference": {withoutLabel(reload("apple")), "apple"},
		"reload-is-typed":           {withoutLabel(annotation(reloaderConfigMapsKey, "flags,db")), "flags"},
		"pattern-is-no-glob":        {withoutLabel(reload("app-*,db")), "db"},
		"pattern-has-no-group":      {withoutLabel(reload("app|db")), "db app-1 apple"},
		"star-matches-all":          {withoutLabel(reload("*"), notTheWitness), "db matched app-1 apple"},

		"auto":       {withoutLabel(auto), "flags db matched"},
		"typed-auto": {withoutLabel(annotation(reloaderSecretAutoKey, "T")), "db matched"},
		"search":     {withoutLabel(search), "matched"},

		"false":                   {withoutLabel(noAuto), ""},
		"false-spares-the-others": {withoutLabel(noAuto, search, reload("db"), annotation(reloaderConfigMapAutoKey, "true")), "flags db matched"},

		"template":                {withoutLabel(podAnnotation(reloaderAutoKey, "true")), "flags db matched"},
		"workload-hides-template": {withoutLabel(reload("db"), podAnnotation(reloaderAutoKey, "true")), "flags db"},
		"own-false-wins":          {withoutLabel(auto, label(enabledKey, "false")), ""},
	}, referred, ns.secret("app-1").annotated(reloaderMatchKey, "true").save(), ns.secret("apple").save())
}

func TestEnrolledNamespaceStandsForAutoReloadAll(t *testing.T) {
	ns := newNamespaceWithModes(t, "reloader", "namespace")
	ns.setLabel(enabledKey, new("true"))

	ns.wantSelections(map[string]selection{
		"bare":        {withoutLabel(), "flags db"},
		"empty":       {withoutLabel(annotation(reloaderAutoKey, "")), "flags db"},
		"false":       {withoutLabel(annotation(reloaderAutoKey, "false")), ""},
		"typed-false": {withoutLabel(annotation(reloaderSecretAutoKey, "false")), "flags"},
		"excluding":   {withoutLabel(annotation(reloaderExceptConfigMapsKey, "flags")), "db"},
	}, []*source{
		ns.configMap("flags").save(),
		ns.secret("db").save(),
		ns.secret("ignored").annotated(reloaderIgnoreKey, "true").save(),
	}, ns.secret("unreferred").save())
}

func TestReloaderPatternMatchesSourceCreatedLater(t *testing.T) {
	ns := newNamespaceWithModes(t, "reloader")
	web := ns.deployment("web", withoutLabel(annotation(reloaderSecretsKey, "tenant-.*"))).create()
	web.wantRollouts(0)
	awaitNextSecond()

	tenant := ns.secret("tenant-a").save()
	web.awaitRecorded(tenant)
	web.wantRollouts(0)
	web.wantRolledBy(tenant)

	ns.private.whileDown(func() { tenant.change() })
	web.wantRollouts(2)
}

func TestListedSourceRollsForNewContentAndNotForItsDeletion(t *testing.T) {
	ns := newNamespaceWithModes(t, "reloader")
	named, matched := ns.secret("named").save(), ns.secret("tenant-a").save()
	web := ns.deployment("web", withoutLabel(annotation(reloaderSecretsKey, "named, tenant-.*"))).create()
	web.wantRollouts(0)

	named.delete()
	matched.delete()
	// A rollout for the deletion would only be put off, for as long as a source has to come back.
	ns.administrator().awaitState(web, "current")
	ns.secret(matched.name).save()
	web.wantRollouts(0)
	ns.secret(named.name).with(mainKey, "second").save()
	web.wantRollouts(1)
}

func TestReloaderPausePeriodDelaysWithoutPausing(t *testing.T) {
	ns := newNamespaceWithModes(t, "reloader")
	db := ns.secret("db").save()
	auto := withoutLabel(annotation(reloaderAutoKey, "true"))
	web := ns.deployment("web", envFrom(db), auto, annotation(reloaderPauseKey, "1h")).create()
	alone := ns.deployment("alone", envFrom(db), withoutLabel(annotation(reloaderPauseKey, "1s"))).create()
	wantRunning := func() {
		t.Helper()
		if web.live().Spec.Paused {
			t.Errorf("%v is paused", web)
		}
	}

	db.change().change()
	web.wantRollouts(0)
	wantRunning()

	web.edit(annotation(reloaderPauseKey, "2s"))
	web.wantRollouts(1)
	wantRunning()
	alone.wantIgnored()
}

func TestPeerAnnotationWithoutEffectIsWarnedOf(t *testing.T) {
	ns := newNamespaceWithModes(t, "reloader", "wave")
	const csi, typo = "secretproviderclass.reloader.stakater.com/auto", "reloader.stakater.com/atuo"
	for name, tc := range map[string]struct {
		given option
		want  []string
	}{
		"csi":             {annotation(csi, "true"), []string{csi, "csi.enabled"}},
		"typo":            {annotation(typo, "true"), []string{typo, "no such annotation"}},
		"unreadable":      {annotation(reloaderAutoKey, "yes"), []string{reloaderAutoKey, "yes", "true"}},
		"bad-pattern":     {annotation(reloaderSecretsKey, "db["), []string{reloaderSecretsKey, "regular expression"}},
		"for-a-source":    {annotation(reloaderMatchKey, "true"), []string{reloaderMatchKey, "ConfigMap or Secret"}},
		"for-argo":        {annotation(reloaderStrategyKey, "restart"), []string{reloaderStrategyKey, "Argo Rollout"}},
		"with-namespace":  {annotation(reloaderSecretsKey, "pki/ca"), []string{reloaderSecretsKey, includeKey, "NAMESPACE/secret/NAME"}},
		"pause-alone":     {annotation(reloaderPauseKey, "1m"), []string{reloaderPauseKey, "no opt-in by itself", reloaderAutoKey}},
		"extras-alone":    {annotation(waveSecretsKey, "db"), []string{waveSecretsKey, waveUpdateKey}},
		"wave-on-the-pod": {podAnnotation(waveUpdateKey, "true"), []string{waveUpdateKey, "move it"}},
	} {
		w := ns.deployment(name, replicas(0), withoutLabel(tc.given)).create()
		w.wantWarning(tc.want...)
		w.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", tc.want...)
	}
}

func TestPeerAnnotationIsWarnedOfWhileItsModeIsOff(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	web := ns.deployment("web", annotation(reloaderAutoKey, "true"), annotation(waveUpdateKey, "true")).create()

	web.wantWarning(reloaderAutoKey, "--opt-in=reloader")
	web.wantWarning(waveUpdateKey, "--opt-in=wave")
}
