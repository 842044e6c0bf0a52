package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/test/csidriver"
)

// A class is a SecretProviderClass with two objects, of which one rotates.
type class struct {
	ns   *namespace
	name string
}

// newClass gives the test the driver's own CRDs, and a release that follows them.
func newClass(t *testing.T, values ...string) (*namespace, *class) {
	t.Helper()
	defaultProfileOnly(t)
	ns := newNamespace(t)
	files, err := csidriver.CRDs(t.Context())
	must(t, err)
	for _, file := range files {
		ns.installCRD(file)
	}
	ns.privateRelease().installWith(append(values, listed("namespaces", ns), "csi: {enabled: true}")...)
	return ns, ns.class("vault")
}

func (ns *namespace) class(name string) *class {
	ns.t.Helper()
	must(ns.t, csidriver.Driver{Client: suite.dynamic}.CreateClass(ns.t.Context(), ns.name, name))
	return &class{ns, name}
}

func (c *class) ref() string     { return "secretproviderclass/" + c.name }
func (c *class) mounted() option { return mount(csidriver.Volume(c.name), "") }

// report is tried again, since the garbage collector may remove the status of a StatefulSet's last pod meanwhile.
func (c *class) report(version string, pods ...corev1.Pod) {
	t := c.ns.t
	t.Helper()
	for _, pod := range pods {
		eventually(t, func() error {
			return csidriver.Driver{Client: suite.dynamic}.Report(t.Context(), &pod, c.name, map[string]string{"secret/password": version, "secret/user": "1"})
		})
	}
}

func (c *class) digestIn(w *workload) string {
	for _, e := range w.record().Sources {
		if e.Ref == c.ref() {
			return e.Digest
		}
	}
	return ""
}

// start has all of the workload's pods report the version, and waits until the record has it.
func (c *class) start(w *workload, version string) []corev1.Pod {
	c.ns.t.Helper()
	before, pods := c.digestIn(w), w.livePods()
	c.report(version, pods...)
	eventually(c.ns.t, func() error {
		if c.digestIn(w) == before {
			return fmt.Errorf("%v has not recorded version %s of %s", w, version, c.ref())
		}
		return nil
	})
	return pods
}

func TestOneRotationMakesOneRollout(t *testing.T) {
	ns, vault := newClass(t)
	g, admin := ns.gate(), ns.administrator()
	web := g.workload(deployment, "web", vault.mounted(), replicas(3))
	// Its pods' names start alike, and it mounts the same class.
	other := ns.deployment("web-admin", vault.mounted()).create()
	pods := vault.start(web, "1")
	vault.start(other, "1")
	vault.report("1", pods...)
	ns.wantRollouts(rollouts{web: 0, other: 0})
	admin.awaitState(web, "current")

	// The old pods outlive the start of the rollout, and report one by one, across a failover.
	g.shutBehind(web)
	vault.report("2", pods[0])
	ns.wantNewTemplates(rollouts{web: 1})
	web.wantChangeCause("restamp: " + vault.ref() + " changed")
	vault.report("2", pods[1])
	ns.wantNewTemplates(rollouts{web: 1})
	ns.private.handOver()
	vault.report("2", pods[2])
	ns.wantNewTemplates(rollouts{web: 1})
	g.open()
	g.free(web)

	pods = web.livePods()
	vault.report("2", pods...)
	admin.wantWait(0, []string{vault.ref()}, web.String()+": current")
	ns.wantRollouts(rollouts{web: 1, other: 0})
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", vault.ref())
	admin.awaitLines([]string{"explain", web.String()}, vault.ref()+" watched; all keys, by volume")

	// Run right after the report, wait asks the webhook, and so is not green on the old pods.
	web.edit(annotation(settleKey, "2s"))
	vault.report("3", pods[0])
	admin.wantWait(0, []string{web.String()})
	web.wantRolloutsSoFar(2)
}

func TestPodThatStartsInMidRotationNeitherRollsNorHidesIt(t *testing.T) {
	ns, vault := newClass(t)
	web := ns.deployment("web", vault.mounted()).create()
	old := vault.start(web, "1")
	web.edit(replicas(2))
	young := slices.DeleteFunc(web.livePods(), func(pod corev1.Pod) bool { return pod.UID == old[0].UID })
	vault.report("2", young...)
	web.wantRollouts(0)
	ns.private.restart()
	web.wantRollouts(0)

	vault.report("2", old...)
	web.wantRollouts(1)
	vault.report("2", web.livePods()...)
	web.wantRollouts(1)
}

func TestRotationWhileRestampIsDownRollsOnce(t *testing.T) {
	ns, vault := newClass(t)
	db := ns.workload(statefulSet, "db", vault.mounted(), replicas(2)).create()
	agent := ns.workload(daemonSet, "agent", vault.mounted()).create()
	pods := append(vault.start(db, "1"), vault.start(agent, "1")...)
	ns.private.whileDown(func() { vault.report("2", pods...) })
	ns.wantRollouts(rollouts{db: 1, agent: 1})
	vault.report("2", append(db.livePods(), agent.livePods()...)...)
	ns.private.restart()
	ns.wantRollouts(rollouts{db: 1, agent: 1})

	// A pod that comes back under its old name has the new version from its start.
	db.newPod()
	vault.start(db, "3")
	db.wantRollouts(1)
}

func TestRunningWorkloadOptsInToItsClassWithoutARestart(t *testing.T) {
	ns, vault := newClass(t)
	web := ns.deployment("web", vault.mounted(), optedOut()).create()
	pods := web.livePods()
	vault.report("1", pods...)
	vault.report("2", pods...)
	ns.awaitDecisions(defaultSettle)
	web.edit(optedIn())
	eventually(t, func() error {
		if vault.digestIn(web) == "" {
			return fmt.Errorf("%v has not recorded what its pod reported earlier", web)
		}
		return nil
	})
	web.wantRollouts(0)

	admin := ns.administrator()
	admin.ask("hold", vault.ref())
	ns.awaitDecisions(defaultSettle)
	vault.report("3", pods...)
	web.wantWaiting("hold")
	admin.wantWait(1, []string{web.String()}, "held by "+vault.ref())
	admin.ask("release", vault.ref())
	web.wantRollouts(1)
}

func TestUndoOfARotationStays(t *testing.T) {
	ns, vault := newClass(t)
	g := ns.gate()
	web := g.workload(deployment, "web", vault.mounted())
	pods := vault.start(web, "1")
	g.shutBehind(web)
	vault.report("2", pods...)
	g.awaitStuck(web)
	ns.kubectl("rollout", "undo", web.String())
	ns.wantNewTemplates(rollouts{web: 2})
	ns.administrator().awaitState(web, "rolled-back", "RolledBack")
	vault.report("3", pods...)
	ns.wantNewTemplates(rollouts{web: 3})
}

func TestReloadersAnnotationsChooseAmongClasses(t *testing.T) {
	const key = "secretproviderclass.reloader.stakater.com/"
	ns, vault := newClass(t, modes("reloader"))
	want := rollouts{}
	for name, test := range map[string]struct {
		annotations []string
		rollouts    int
	}{
		"auto":     {[]string{reloaderAutoKey + "=true"}, 1},
		"typed":    {[]string{key + "auto=true"}, 1},
		"named":    {[]string{key + "reload=other,va.*"}, 1},
		"unnamed":  {[]string{key + "reload=other"}, 0},
		"secrets":  {[]string{"secret.reloader.stakater.com/auto=true"}, 0},
		"excluded": {[]string{reloaderAutoKey + "=true", "secretproviderclasses.exclude.reloader.stakater.com/reload=vault"}, 0},
	} {
		options := []option{withoutLabel(), vault.mounted()}
		for _, pair := range test.annotations {
			key, value, _ := strings.Cut(pair, "=")
			options = append(options, annotation(key, value))
		}
		w := ns.deployment(name, options...).create()
		if want[w] = test.rollouts; name == "unnamed" {
			w.wantWarning("secretproviderclass/other", "pods that mount it")
		}
		vault.report("2", vault.start(w, "1")...)
	}
	ns.wantRollouts(want)
}

func TestReleaseThatReplacesTheRotatedPodsIsTheOneRollout(t *testing.T) {
	ns, vault := newClass(t)
	g := ns.gate()
	web := g.workload(deployment, "web", vault.mounted())
	pods := vault.start(web, "1")
	g.shutBehind(web)
	web.edit(image("2"))
	g.awaitStuck(web)
	vault.report("2", pods...)
	ns.wantNewTemplates(rollouts{web: 1})
	g.free(web)
	vault.start(web, "2")
	web.wantRollouts(1)
}

func TestProviderThatRotatesAtEveryPollStopsRollingItsPods(t *testing.T) {
	ns, vault := newClass(t)
	web := ns.deployment("web", vault.mounted()).create()
	// Each pod gets a lease of its own, and another at the next poll.
	poll := func(n int) {
		pods := vault.start(web, fmt.Sprint("first lease ", n))
		vault.report(fmt.Sprint("second lease ", n), pods...)
	}
	for n := 1; n <= 3; n++ {
		poll(n)
		web.wantRollouts(n)
	}
	poll(4)
	web.wantWaiting("flapping")
	web.wantOneEvent(corev1.EventTypeWarning, "SourceFlapping", vault.ref(), "each poll")
	ns.private.restart()
	web.wantRollouts(3)
	ns.administrator().awaitState(web, "due", "RolloutWaiting")
}

func TestEmptyVersionIsNoRotation(t *testing.T) {
	ns, vault := newClass(t)
	web := ns.deployment("web", vault.mounted()).create()
	pods := vault.start(web, "1")
	for _, version := range []string{"", "1", ""} {
		vault.report(version, pods...)
		web.wantRollouts(0)
	}
	vault.report("2", pods...)
	web.wantRollouts(1)
}

func TestClassCountsUnderAnyDriversName(t *testing.T) {
	ns, vault := newClass(t)
	managed := csidriver.Volume(vault.name)
	managed.CSI.Driver = "secrets-store-gke.csi.k8s.io"
	web := ns.deployment("web", mount(managed, "")).create()
	vault.report("2", vault.start(web, "1")...)
	web.wantRollouts(1)
}
