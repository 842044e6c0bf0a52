//go:build integrations

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

// newRealArgoNamespace has Argo's own controller serve the namespace.
func newRealArgoNamespace(t *testing.T, values ...string) *namespace {
	t.Helper()
	ns := newArgoNamespace(t, values...)
	box, err := toolbox.Open(os.Stderr)
	must(t, err)
	module, err := box.Source(t.Context(), toolbox.ArgoRollouts, "github.com/argoproj/argo-rollouts")
	must(t, err)
	for _, kind := range []string{"analysis-run", "analysis-template", "cluster-analysis-template", "experiment"} {
		ns.installCRD(filepath.Join(module, "manifests", "crds", kind+"-crd.yaml"))
	}
	program, err := box.Path(t.Context(), toolbox.ArgoRollouts)
	must(t, err)
	controller, err := process.Start(process.Spec{
		Path: program, LogFile: filepath.Join(t.TempDir(), "argo.log"),
		// It has no flag for an address, and would listen on every interface. With these ports it listens on none.
		Args: []string{"--kubeconfig", suite.cluster.Kubeconfig, "--namespaced", "--namespace", ns.name, "--leader-elect=false", "--metricsPort=-1", "--healthzPort=-1"},
	})
	must(t, err)
	t.Cleanup(func() {
		if controller.Kill(); t.Failed() {
			t.Logf("Argo's log:\n%s", controller.Logs())
		}
	})
	return ns
}

func strategy(name string, fields map[string]any) option {
	return func(m *manifest) { m.Spec.Strategy = map[string]any{name: fields} }
}

// pausingCanary updates half of the pods, and then waits for promotion.
func pausingCanary() option {
	return strategy("canary", map[string]any{"steps": []any{map[string]any{"setWeight": 50}, map[string]any{"pause": struct{}{}}}})
}

func (w *workload) awaitPhase(want string) {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		stored, err := w.client().Get(t.Context(), w.name, metav1.GetOptions{})
		must(t, err)
		status := fromJSON[struct {
			Status struct{ Phase, Message, ObservedGeneration string }
		}](t, toJSON(t, stored)).Status
		if status.Phase != want || status.ObservedGeneration != fmt.Sprint(stored.GetGeneration()) {
			return fmt.Errorf("%v has %+v, want %s", w, status, want)
		}
		return nil
	})
}

// These make the writes of kubectl argo rollouts.

func (w *workload) promote() { w.patchStatus(`{"pauseConditions":null}`) }
func (w *workload) abort()   { w.patchStatus(`{"abort":true}`) }

// patchStatus returns once Argo has ended the pause. Argo writes its own patches back to its informer's
// cache, which can erase a write that closely follows them, so the Rollout is touched until then.
func (w *workload) patchStatus(status string) {
	t := w.ns.t
	t.Helper()
	_, err := w.client().Patch(t.Context(), w.name, types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{}, "status")
	must(t, err)
	eventually(t, func() error {
		if w.ns.kubectl("get", w.String(), "--output=jsonpath={.status.phase}") != "Paused" {
			return nil
		}
		w.edit(annotation("example.com/touched", rand.Text()))
		return fmt.Errorf("%v is still paused", w)
	})
}

// undoInto writes the Rollout's previous template to the workload that holds its template.
func (w *workload) undoInto(holder *workload) {
	t := w.ns.t
	t.Helper()
	sets := w.replicaSets()
	template := sets[len(sets)-2].Spec.Template
	delete(template.Labels, "rollouts-pod-template-hash")
	patch := toJSON(t, []map[string]any{{"op": "replace", "path": "/spec/template", "value": template}})
	_, err := holder.client().Patch(t.Context(), holder.name, types.JSONPatchType, patch, metav1.PatchOptions{})
	must(t, err)
}

// replicaSets are in the order of their revisions.
func (w *workload) replicaSets() []appsv1.ReplicaSet {
	w.ns.t.Helper()
	list, err := suite.cluster.Client.AppsV1().ReplicaSets(w.ns.name).List(w.ns.t.Context(), w.selectOwn())
	must(w.ns.t, err)
	revision := func(set appsv1.ReplicaSet) int {
		n, _ := strconv.Atoi(set.Annotations["rollout.argoproj.io/revision"]) // A Deployment's have none.
		return n
	}
	sets := slices.DeleteFunc(list.Items, func(set appsv1.ReplicaSet) bool { return revision(set) == 0 })
	slices.SortFunc(sets, func(a, b appsv1.ReplicaSet) int { return revision(a) - revision(b) })
	return sets
}

func (w *workload) wantReplicaSets(n int) {
	w.ns.t.Helper()
	if got := len(w.replicaSets()); got != n {
		w.ns.t.Fatalf("%v has %d ReplicaSets, want %d", w, got, n)
	}
}

func (w *workload) wantKept(hash string, before map[string]types.UID) {
	w.ns.t.Helper()
	now := w.podsWith(hash)
	for name, uid := range before {
		if now[name] != uid {
			w.ns.t.Errorf("the pod %s is gone", name)
		}
	}
	if len(before) == 0 {
		w.ns.t.Error("there was no pod to keep")
	}
}

func TestRealArgoCanaryAbortAndUndo(t *testing.T) {
	ns := newRealArgoNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").save()
	web := ns.workload(argoRollout, "web", envFrom(db), replicas(4), pausingCanary()).create()
	admin.wantWait(0, []string{web.String()})

	db.change()
	web.awaitPhase("Paused")
	admin.wantWait(1, []string{web.String(), "--timeout=0"}, "timed out", "rolling")
	web.promote()
	admin.wantWait(0, []string{db.ref()})
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", db.ref())
	stable := web.live().hash()

	db.change()
	web.awaitPhase("Paused")
	web.abort()
	web.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "was aborted")
	admin.wantWait(1, []string{web.String()}, "failed: its rollout was aborted")
	good := web.podsWith(stable)

	// Going back to the stable revision skips the steps, so nobody has to promote it.
	web.undoInto(web)
	web.awaitPhase("Healthy")
	ns.private.restart()
	ns.wantNewTemplates(rollouts{web: 3})
	admin.awaitState(web, "rolled-back", "RolledBack")
	web.wantKept(stable, good)
	web.wantReplicaSets(3)

	db.change()
	web.awaitPhase("Paused")
	ns.wantNewTemplates(rollouts{web: 4})
}

func TestRealArgoHeldRolloutIsAppliedAgain(t *testing.T) {
	ns := newRealArgoNamespace(t)
	db := ns.secret("db").save()
	web := ns.workload(argoRollout, "web", envFrom(db), annotation(holdKey, "true"), pausingCanary())
	written := web.manifest()
	containers, _, err := unstructured.NestedSlice(written.Object, "spec", "template", "spec", "containers")
	must(t, err)
	containers[0].(map[string]any)["resources"] = map[string]any{"limits": map[string]any{"cpu": "1000m"}}
	must(t, unstructured.SetNestedSlice(written.Object, containers, "spec", "template", "spec", "containers"))
	ns.kubectlWith(written, "apply")
	web.awaitPhase("Healthy")
	wantText(t, ns.kubectl("get", web.String(), "--output=jsonpath={.spec.template.spec.containers[0].resources}"), `"cpu":"1"`)

	db.change()
	web.wantWaiting("hold")
	ns.kubectlWith(written, "apply")
	web.awaitPhase("Healthy")
	ns.wantNewTemplates(rollouts{web: 0})
	web.wantReplicaSets(1)
}

func TestRealArgoBlueGreenSwitchesBack(t *testing.T) {
	ns := newRealArgoNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").save()
	ns.kubectl("create", "service", "clusterip", "web", "--tcp=80")
	active := func() string {
		return ns.kubectl("get", "service/web", "--output=jsonpath={.spec.selector.rollouts-pod-template-hash}")
	}
	web := ns.workload(argoRollout, "web", envFrom(db), replicas(2),
		strategy("blueGreen", map[string]any{"activeService": "web", "autoPromotionEnabled": false, "scaleDownDelaySeconds": 3600})).create()
	admin.wantWait(0, []string{web.String()})
	blue, hash := active(), web.live().hash()
	pods := web.podsWith(hash)

	db.change()
	web.awaitPhase("Paused")
	web.promote()
	admin.wantWait(0, []string{web.String()})
	if active() == blue {
		t.Fatal("the Service still selects the first revision")
	}

	web.undoInto(web)
	web.awaitPhase("Healthy")
	ns.wantNewTemplates(rollouts{web: 2})
	if diff := cmp.Diff(pods, web.podsWith(hash)); diff != "" || active() != blue {
		t.Errorf("the Service selects %q, want %q with the same pods:\n%s", active(), blue, diff)
	}
	web.wantReplicaSets(2)
}

func TestRealArgoWorkloadRef(t *testing.T) {
	ns := newRealArgoNamespace(t)
	admin, flags := ns.administrator(), ns.oneAtATime("flags").save()
	var holders []*workload
	runners := map[*workload]*workload{}
	for _, name := range []string{"a", "b"} {
		holder := ns.deployment(name, envFrom(flags), replicas(0), optedOut())
		ns.kubectlWith(holder.manifest(), "apply")
		holders, runners[holder] = append(holders, holder), ns.workload(argoRollout, name, workloadRef(holder), replicas(2), pausingCanary()).create()
		admin.wantWait(0, []string{runners[holder].String()})
	}
	flags.change()
	started, waiting := ns.wantStarted(holders, 1, "source-limit")
	first, second := runners[started[0]], runners[waiting[0]]
	first.awaitPhase("Paused")
	first.promote()
	second.awaitPhase("Paused")
	first.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", flags.ref())

	second.abort()
	admin.wantWait(1, []string{flags.ref()}, "deployment/"+second.name+": failed")
	second.undoInto(waiting[0])
	second.awaitPhase("Healthy")
	admin.awaitState(second, "rolled-back", "RolledBack")
	ns.wantNewTemplates(rollouts{started[0]: 1, waiting[0]: 2})
	second.wantReplicaSets(2)
}

func TestRealArgoRestart(t *testing.T) {
	ns := newRealArgoNamespace(t)
	admin, gate := ns.administrator(), ns.gate()
	restart := []option{annotation("restamp.io/strategy", "restart"), replicas(3), pausingCanary()}
	own, referred := ns.secret("own").save(), ns.secret("referred").save()
	holder := gate.workload(deployment, "referred", envFrom(referred), replicas(0), optedOut())
	dependents := map[*source]*workload{
		own:      gate.workload(argoRollout, "own", append(restart, envFrom(own))...),
		referred: ns.workload(argoRollout, "referred", append(restart, workloadRef(holder))...).create(),
	}
	// Both come up before the gate shuts for either.
	admin.wantWait(0, []string{"rollout/own", "rollout/referred"})
	for db, web := range dependents {
		before := web.awaitPods()
		gate.setShut(true)
		db.change()
		gate.awaitStuck(web)
		ns.kubectlWith(web.manifest(), "replace")
		admin.awaitState(web, "rolling")

		gate.open()
		gate.free(web)
		admin.wantWait(0, []string{web.String()})
		now := ns.podUIDs()
		for _, pod := range before {
			if now[pod.Name] == pod.UID {
				t.Errorf("the pod %s has outlasted the restart", pod.Name)
			}
		}
		web.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", db.ref())
		web.wantReplicaSets(1)
	}
}

func TestRealArgoPinning(t *testing.T) {
	newRealArgoNamespace(t, pinning).wantPinnedThroughHoldAndUndo(argoRollout, func(w *workload) {
		w.undoInto(w)
		w.ns.wantNewTemplates(rollouts{w: 2})
	}, strategy("canary", map[string]any{}))
}

func TestRealArgoCopiesGoWithTheirRevisions(t *testing.T) {
	newRealArgoNamespace(t, pinning).wantCopiesCollected(argoRollout, strategy("canary", map[string]any{}))
}

func TestRealArgoAbortedCanaryKeepsItsStableSidePinnedAndRollsBack(t *testing.T) {
	ns := newRealArgoNamespace(t, pinning)
	admin, flags := ns.administrator(), ns.configMap("flags").save()
	holder := ns.deployment("web", envFrom(flags), replicas(0), rollsBack()).create()
	web := ns.workload(argoRollout, "web", workloadRef(holder), replicas(2), pausingCanary()).create()
	admin.wantWait(0, []string{web.String()})
	stable := holder.live().hash()

	flags.change()
	web.awaitPhase("Paused")
	web.abort()
	web.wantOneEvent(corev1.EventTypeWarning, "RolledBack", "the rollout failed")
	web.awaitPhase("Healthy")
	ns.wantNewTemplates(rollouts{holder: 2})
	for _, pod := range web.awaitPods() {
		if pod.Annotations[hashKey] == stable {
			wantValue(t, pod, "first", flags)
		}
	}
	wantText(t, admin.ask("diff", web.String()), "-first")
}

func TestRealArgoExperimentKeepsItsBaselinePinned(t *testing.T) {
	ns := newRealArgoNamespace(t, pinning)
	flags := ns.configMap("flags").save()
	baseline := map[string]any{"name": "baseline", "specRef": "stable"}
	step := map[string]any{"experiment": map[string]any{"templates": []any{baseline}}}
	web := ns.workload(argoRollout, "web", envFrom(flags), pinned(), strategy("canary", map[string]any{"steps": []any{step}})).create()
	web.awaitPhase("Healthy")

	flags.change()
	eventually(t, func() error {
		pods, err := suite.cluster.Client.CoreV1().Pods(ns.name).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		for _, pod := range pods.Items {
			if strings.Contains(pod.Name, "baseline") {
				wantValue(t, pod, "first", flags)
				return nil
			}
		}
		return errors.New("the experiment has no pod")
	})
}
