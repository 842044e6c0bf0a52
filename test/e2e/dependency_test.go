package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const consentKey = "restamp.io/allow-namespaces"

// qualified is the source's name in other namespaces.
func (s *source) qualified() string { return s.ns.name + "/" + s.ref() }

func (s *source) allowing(ns *namespace) *source { return s.annotated(consentKey, ns.name) }

// asker creates a Deployment that includes a source of another namespace.
func (ns *namespace) asker(s *source) *workload {
	ns.t.Helper()
	return ns.deployment(s.name, annotation(includeKey, s.qualified())).create()
}

// learned is all that restamp has told a workload's author, less the name that it shares with its source.
func (w *workload) learned() string {
	t := w.ns.t
	t.Helper()
	events, err := suite.cluster.Client.CoreV1().Events(w.ns.name).List(t.Context(), metav1.ListOptions{
		FieldSelector: "source=restamp,involvedObject.name=" + w.name,
	})
	must(t, err)
	var told []string
	for _, e := range events.Items {
		told = append(told, e.Reason+": "+e.Message)
	}
	slices.Sort(told)
	// The generation counts writes, even those that were undone.
	m := w.live()
	all := fmt.Sprintf("generation: %d\nstamp: %+v\nwarnings: %q\nEvents: %q", m.Generation, m.stamp(), w.warnings, told)
	return strings.ReplaceAll(all, "/"+w.name, "/NAME")
}

// A lookout depends on a consenting Secret. Watches and Events keep their order, so once
// its rollout is announced, restamp has acted on all earlier news of that Secret's namespace.
type lookout struct {
	*workload
	source *source
}

func (ns *namespace) lookoutOn(owner *namespace) lookout {
	ns.t.Helper()
	s := owner.secret("lookout").allowing(ns).save()
	return lookout{ns.asker(s), s}
}

func (l lookout) awaitDecisions() {
	l.ns.t.Helper()
	l.source.change()
	l.wantRollouts(l.expected + 1)
	eventually(l.ns.t, func() error {
		if got := len(l.rolloutEvents()); got != l.expected {
			return fmt.Errorf("%v has %d Events for %d rollouts", l, got, l.expected)
		}
		return nil
	})
}

// newDependency gives a namespace in scope, and one outside that restamp may read.
func newDependency(t *testing.T) (home, owner *namespace) {
	t.Helper()
	home = newNamespace(t)
	owner = home.neighbour()
	home.privateRelease().installWith(listed("namespaces", home), listed("dependencyNamespaces", owner))
	return home, owner
}

func TestDependencyOutsideTheScope(t *testing.T) {
	t.Parallel()
	for name, scope := range map[string]func(restamp *privateRelease, owner *namespace) []string{
		"unlisted": func(restamp *privateRelease, owner *namespace) []string {
			return []string{listed("namespaces", restamp.ns), listed("dependencyNamespaces", owner)}
		},
		"excluded": func(restamp *privateRelease, owner *namespace) []string {
			return []string{listed("excludeNamespaces", owner), restamp.claimedOnly()}
		},
	} {
		t.Run(name, func(t *testing.T) {
			restamp := newNamespace(t).privateRelease()
			home, owner := restamp.ns, restamp.neighbour()
			restamp.installWith(scope(restamp, owner)...)
			ca, flags := owner.secret("ca").allowing(home).save(), owner.configMap("flags").annotated(consentKey, "*").save()
			local := owner.deployment("local", envFrom(ca)).create()
			web, api := home.asker(ca), home.asker(flags)
			web.wantWarnings(0)

			ca.change()
			flags.touch()
			home.wantRollouts(rollouts{web: 1, api: 0})
			web.wantChangeCause("restamp: " + ca.qualified() + " changed")
			local.wantIgnored()
			// The two share one watch for each kind of source.
			awaitSample(t, restamp.replica(), watchesPerScope+2, "restamp_watches")

			restamp.whileDown(func() { flags.change() })
			home.wantRollouts(rollouts{web: 1, api: 1})

			web.edit(noAnnotation(includeKey))
			api.edit(noAnnotation(includeKey))
			awaitSample(t, restamp.replica(), watchesPerScope, "restamp_watches")
		})
	}
}

func TestRefusedDependencyTellsNothing(t *testing.T) {
	home, owner := newDependency(t)
	lookout := home.lookoutOn(owner)
	control := home.asker(owner.secret("absent"))
	control.wantWarning("missing", consentKey)

	arriving, leaving := owner.secret("arriving"), owner.secret("leaving").save()
	changing := []*source{
		owner.secret("silent").save(),
		owner.secret("for-others").annotated(consentKey, home.name+"-2").save(),
		owner.secret("unwatched").unwatched().ownedBy("bitnami.com/v1alpha1", "SealedSecret").save(),
		owner.secret("misspelled").annotated("restamp.io/allow-namespace", home.name).save(),
	}
	var askers []*workload
	for _, s := range append(changing, arriving, leaving) {
		askers = append(askers, home.asker(s))
	}
	wantAlike := func() {
		t.Helper()
		lookout.awaitDecisions()
		for _, w := range append(askers, control) {
			eventually(t, w.rolledOut)
		}
		want := control.learned()
		for _, w := range askers {
			if got := w.learned(); got != want {
				t.Errorf("%v has learned\n%s\nwhile a source that never existed tells\n%s", w, got, want)
			}
		}
	}
	wantAlike()
	control.wantOneEvent(corev1.EventTypeWarning, "SourceMissing", consentKey)

	for _, s := range changing {
		s.change()
	}
	arriving.save()
	leaving.delete()
	wantAlike()

	home.private.restart()
	wantAlike()
}

func TestGivingConsentRollsOnlyForContentThatIsKnownToBeNewer(t *testing.T) {
	home, owner := newDependency(t)
	lookout := home.lookoutOn(owner)
	steady, changed := owner.secret("steady").save(), owner.secret("changed").save()
	before, along := owner.secret("changed-before").save(), owner.secret("changed-along").save()
	awaitNextSecond()
	current, stale := home.asker(steady), rollouts{home.asker(changed): 1, home.asker(before): 1, home.asker(along): 1}
	before.change()
	lookout.awaitDecisions()
	awaitNextSecond()

	changed.patchAs("someone", `{"data":{"more":"eA=="}}`)
	owner.kubectl("annotate", changed.ref(), consentKey+"="+home.name)
	// The manager that owns its data gives the consent, which moves that one's time.
	steady.allowing(home).save()
	before.allowing(home).save()
	along.allowing(home).change()
	home.wantRollouts(stale)
	lookout.awaitDecisions()
	current.wantRolloutsSoFar(0)
	steady.change()
	current.wantRollouts(1)
}

func TestWithdrawingConsentRollsNothing(t *testing.T) {
	home, owner := newDependency(t)
	lookout := home.lookoutOn(owner)
	var sources []*source
	var askers []*workload
	for _, name := range []string{"steady", "changed", "deleted", "unlabelled"} {
		s := owner.secret(name).allowing(home).save()
		sources, askers = append(sources, s), append(askers, home.asker(s))
	}
	changed, deleted, unlabelled := sources[1], sources[2], sources[3]
	lookout.awaitDecisions()

	for _, s := range sources {
		s.annotated(consentKey, "").save()
	}
	lookout.awaitDecisions()
	before := map[*workload]string{}
	for _, w := range askers {
		w.wantRolloutsSoFar(0)
		before[w] = w.learned()
	}

	changed.change()
	deleted.delete()
	unlabelled.unwatched().save()
	lookout.awaitDecisions()
	for _, w := range askers {
		if got := w.learned(); got != before[w] {
			t.Errorf("without consent, %v went from\n%s\nto\n%s", w, before[w], got)
		}
	}

	// With consent back, only stale pods roll.
	sources[0].allowing(home).save()
	changed.allowing(home).save()
	home.wantRollouts(rollouts{askers[0]: 0, askers[1]: 1})
}

func TestDependencyThatRestampMayNotRead(t *testing.T) {
	home := newNamespace(t)
	owner := home.neighbour()
	restamp := home.privateRelease().install()
	suite.stripped.Store(restamp.User(), true)
	ca, db := owner.secret("ca").allowing(home).save(), home.secret("db").save()

	web := home.deployment("web", envFrom(db), annotation(includeKey, ca.qualified())).create()
	web.wantWarning("missing", ca.qualified(), "allowed to read")
	web.wantRolledBy(db)

	// Pods that started after the last write have the content, so the grant rolls nothing.
	awaitNextSecond()
	web.edit(image("2"))
	must(t, restamp.Upgrade(t.Context(), restamp.options(listed("namespaces", home), listed("dependencyNamespaces", owner))))
	eventually(t, func() error {
		if r := web.record(); !slices.ContainsFunc(r.Sources, func(e entry) bool { return e.Ref == ca.qualified() && e.Digest != "" }) {
			return fmt.Errorf("%v has the record %+v, want a digest of %s", web, r, ca.qualified())
		}
		return nil
	})
	web.wantRollouts(2)
	ca.change()
	web.wantRollouts(3)
}
