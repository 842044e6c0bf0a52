package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/toolbox"
)

const (
	argoModule    = "github.com/argoproj/argo-rollouts@v1.9.0"
	argoModuleSum = "h1:bXgBpwCByXyAUcgBnyP0fxkSW2CEot78InTFjFlag5g="
)

// newArgoNamespace gives the test Argo's own CRD, and a release that handles Rollouts.
func newArgoNamespace(t *testing.T, values ...string) *namespace {
	t.Helper()
	defaultProfileOnly(t)
	ns := newNamespace(t)
	dir, err := toolbox.ModuleDir(t.Context(), argoModule, argoModuleSum)
	must(t, err)
	ns.installCRD(filepath.Join(dir, "manifests", "crds", "rollout-crd.yaml"))
	ns.privateRelease().installWith(append(values, listed("namespaces", ns), modes("reloader"), "argoRollouts: {enabled: true}")...)
	return ns
}

func (ns *namespace) argoRollout(name string, options ...option) *workload {
	ns.t.Helper()
	canary := func(m *manifest) { m.Spec.Strategy = map[string]any{"canary": map[string]any{}} }
	return ns.workload(argoRollout, name, append(options, canary)...)
}

// workloadRef takes a Rollout's template from the Deployment.
func workloadRef(w *workload) option {
	return func(m *manifest) {
		m.Spec.Template, m.Spec.Selector = corev1.PodTemplateSpec{}, nil
		m.Spec.WorkloadRef = map[string]string{"apiVersion": "apps/v1", "kind": string(w.kind), "name": w.name}
	}
}

func TestArgoRollout(t *testing.T) {
	ns := newArgoNamespace(t)
	db := ns.secret("db").save()
	web := ns.argoRollout("web", envFrom(db)).create()
	web.wantWarnings(0)
	must(t, web.recorded(db))
	ns.wantNewTemplates(rollouts{web: 0})

	db.change()
	ns.wantNewTemplates(rollouts{web: 1})
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", db.ref())

	web.inOneSettle(func() {
		db.change()
		web.edit(image("2"))
	})
	ns.wantNewTemplates(rollouts{web: 2})
	must(t, web.recorded(db))
}

func TestArgoWorkloadRefStampsOnlyTheDeployment(t *testing.T) {
	ns := newArgoNamespace(t)
	db := ns.secret("db").save()
	in := ns.deployment("in", envFrom(db), replicas(0)).create()
	silent := ns.deployment("silent", envFrom(db), replicas(0), optedOut()).create()
	out := ns.deployment("out", envFrom(db), replicas(0), label(enabledKey, "false")).create()
	both := ns.argoRollout("both", workloadRef(in)).create()
	alone := ns.argoRollout("alone", workloadRef(silent)).create()
	refused := ns.argoRollout("refused", workloadRef(out)).create()

	refused.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", out.String(), "opts out")
	silent.awaitRecorded(db)
	db.change()
	ns.wantNewTemplates(rollouts{in: 1, silent: 1, out: 0, both: 0, alone: 0})
	both.wantIgnored()
	alone.wantIgnored()
	alone.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", db.ref())
	if events := both.events(corev1.EventTypeWarning, "InvalidSetting"); len(events) != 0 {
		t.Errorf("%v has the Events %q, want none", both, events)
	}

	// The Deployment's manifest has nothing of restamp's.
	ns.kubectlWith(silent.manifest(), "replace")
	must(t, silent.recorded(db))
	alone.edit(optedOut())
	eventually(t, func() error {
		if m := silent.live(); m.Labels[enabledKey] != "" || m.stamp().Record != "" {
			return fmt.Errorf("%v is still opted in: %+v", silent, m.ObjectMeta)
		}
		return nil
	})
	db.change()
	ns.wantNewTemplates(rollouts{in: 2, silent: 1})
}

// reportPhase stands in for Argo's controller, which has seen the Rollout and any Deployment that it refers to.
func (w *workload) reportPhase(phase string, holder *workload) {
	w.ns.t.Helper()
	status := map[string]any{"phase": phase, "abort": phase == "Degraded", "observedGeneration": fmt.Sprint(w.live().Generation)}
	if holder != nil {
		status["workloadObservedGeneration"] = fmt.Sprint(holder.live().Generation)
	}
	_, err := w.client().Patch(w.ns.t.Context(), w.name, types.MergePatchType, toJSON(w.ns.t, map[string]any{"status": status}), metav1.PatchOptions{}, "status")
	must(w.ns.t, err)
}

func TestArgoWorkloadRefIsFollowedAndLimited(t *testing.T) {
	ns := newArgoNamespace(t)
	admin, flags := ns.administrator(), ns.oneAtATime("flags").save()
	runners := map[*workload]*workload{}
	for _, name := range []string{"a", "b"} {
		holder := ns.deployment(name, envFrom(flags), replicas(0)).create()
		runners[holder] = ns.argoRollout(name, workloadRef(holder), optedOut()).create()
	}
	ns.awaitDecisions(defaultSettle)
	for holder, runner := range runners {
		runner.reportPhase("Healthy", holder)
	}
	flags.change()
	started, waiting := ns.wantStarted(slices.Collect(maps.Keys(runners)), 1, "source-limit")
	ns.private.restart()
	ns.awaitDecisions(defaultSettle)
	waiting[0].wantWaiting("source-limit")

	runners[started[0]].reportPhase("Degraded", started[0])
	waiting[0].wantWaiting("halted")
	runners[started[0]].wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "was aborted")
	admin.awaitState(started[0], "failed", "RolloutFailed")
	admin.wantWait(1, []string{runners[started[0]].String()}, "failed")
}

func TestArgoRestartOutlastsAReplace(t *testing.T) {
	ns := newArgoNamespace(t)
	db := ns.secret("db").save()
	web := ns.argoRollout("web", envFrom(db), annotation("restamp.io/strategy", "restart")).create()
	web.awaitRecorded(db.change())
	at := web.live().Spec.RestartAt
	ns.kubectlWith(web.manifest(), "replace")
	if got := web.live().Spec.RestartAt; got != at || at == "" {
		t.Errorf("restartAt went from %q to %q", at, got)
	}

	ns.private.whileUnreachable(func() {
		web.patchSpec(`{"restartAt":null}`)
		web.reportPhase("Healthy", nil)
		eventually(t, func() error {
			if got := web.live().Spec.RestartAt; got != at {
				return fmt.Errorf("restartAt is %q, want %q", got, at)
			}
			return nil
		})
	})
	web.reportPhase("Healthy", nil)
	ns.administrator().awaitState(web, "rolling")
	if events := web.events(corev1.EventTypeNormal, "RolloutCompleted"); len(events) > 0 {
		t.Errorf("a restart that Argo has not made is reported as complete: %q", events)
	}
}

func TestArgoTemplatesAreComparedByMeaning(t *testing.T) {
	ns := newArgoNamespace(t)
	db := ns.secret("db").save()
	web := ns.argoRollout("web", envFrom(db), annotation(holdKey, "true")).create()
	hash := web.live().hash()
	db.change()
	web.wantWaiting("hold")
	for _, spelling := range []string{`{"op":"remove","path":"/spec/template/spec/containers/0/resources"}`, `{"op":"add","path":"/spec/template/spec/containers/0/resources","value":{"limits":{}}}`} {
		ns.kubectl("patch", web.String(), "--type=json", "--patch", "["+spelling+"]")
		if got := web.live().hash(); got != hash {
			t.Fatalf("%s has started the held rollout", spelling)
		}
	}
	web.wantWaiting("hold")
}

func TestArgoRestartStrategyLeavesTheTemplateAlone(t *testing.T) {
	ns := newArgoNamespace(t)
	for name, strategy := range map[string]option{
		"own":      annotation("restamp.io/strategy", "restart"),
		"reloader": withoutLabel(annotation(reloaderAutoKey, "true"), annotation(reloaderStrategyKey, "restart")),
	} {
		db := ns.secret(name).save()
		web := ns.argoRollout(name, envFrom(db), strategy).create()

		var last string
		for restarts := 1; restarts <= 2; restarts++ {
			awaitNextSecond()
			web.awaitRecorded(db.change())
			ns.wantNewTemplates(rollouts{web: 0})
			at := web.live().Spec.RestartAt
			if at <= last {
				t.Errorf("%v has restartAt %q, want a time after %q", web, at, last)
			}
			last = at
			eventually(t, func() error {
				if events := web.rolloutEvents(); len(events) != restarts {
					return fmt.Errorf("%v has the Events %q, want %d", web, events, restarts)
				}
				return nil
			})
		}
	}
}
