//go:build integrations

package e2e

import (
	"bytes"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

// configFirst is the flag that the manual gives for kustomize-controller.
const configFirst = "--custom-apply-stage-kinds=ConfigMap,Secret"

// flux reconciles the workload and its source once, as a Kustomization would, and returns what it printed.
func (ns *namespace) flux(s *source, w *workload, args ...string) (string, error) {
	ns.t.Helper()
	config := s.manifest()
	config.SetNamespace(ns.name)
	return fluxApply(ns.t, append(toJSON(ns.t, config), toJSON(ns.t, w.manifest())...), args...)
}

func fluxApply(t *testing.T, manifests []byte, args ...string) (string, error) {
	t.Helper()
	box, err := toolbox.Open(os.Stderr)
	must(t, err)
	program, err := box.Path(t.Context(), toolbox.Flux)
	must(t, err)
	cmd := process.Command(t.Context(), program, append(args, "-config", suite.cluster.Kubeconfig)...)
	cmd.Stdin = bytes.NewReader(manifests)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// wantFlux asserts what Flux does with the workload: created, configured or unchanged.
func (ns *namespace) wantFlux(action string, s *source, w *workload, args ...string) {
	ns.t.Helper()
	out, err := ns.flux(s, w, args...)
	if err != nil {
		ns.t.Fatalf("%v: %s", err, out)
	}
	wantText(ns.t, out, "Deployment/"+ns.name+"/"+w.name+" "+action)
}

func TestRealFluxSeesNoDrift(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.configMap("flags")
	web := ns.deployment("web", envFrom(flags))
	ns.wantFlux("created", flags, web)
	ns.wantFlux("unchanged", flags, web)

	// Flux looks for drift in all objects before it writes any, so the rollout is the watcher's.
	ns.wantFlux("unchanged", flags.with(mainKey, "second"), web)
	ns.administrator().wantWait(0, []string{flags.ref()})
	ns.wantFlux("unchanged", flags, web)
	web.wantRollouts(1)

	ns.kubectl("set", "image", web.String(), "app=app:drifted")
	ns.wantFlux("configured", flags, web)
	ns.wantFlux("unchanged", flags, web)
	ns.wantNewTemplates(rollouts{web: 3})
}

func TestRealFluxWaitsForAConfigOnlyChangeThatItAppliesFirst(t *testing.T) {
	ns := newPatientNamespace(t)
	gate, flags := ns.gate(), ns.configMap("flags")
	web := ns.deployment("web", envFrom(flags), gated)
	staged := []string{configFirst, "-wait", patience.String()}
	ns.wantFlux("created", flags, web, staged...)
	ns.wantFlux("configured", flags.with(mainKey, "good"), web, staged...)
	if pods := web.podsWith(web.live().hash()); len(pods) != 1 {
		t.Errorf("Flux was ready with the new pods %v", pods)
	}

	gate.shutBehind(web)
	if out, err := ns.flux(flags.with(mainKey, "bad"), web, configFirst, "-wait", "3s"); err == nil {
		t.Errorf("Flux is ready on pods that are not:\n%s", out)
	}
	web.wantRolloutsSoFar(2)
}

func TestRealFluxKeepsRestampsHoldAndRemovesKubectls(t *testing.T) {
	ns := newNamespace(t)
	admin, flags := ns.administrator(), ns.configMap("flags")
	web := ns.deployment("web", envFrom(flags))
	ns.wantFlux("created", flags, web)

	ns.kubectl("annotate", web.String(), holdKey+"=true")
	web.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "Flux will remove this hold")
	ns.wantFlux("configured", flags, web)
	web.wantOneEvent(corev1.EventTypeWarning, "HoldLost")

	for i, held := range []string{web.String(), flags.ref()} {
		// The command also saves a hold that kubectl has set.
		ns.kubectl("annotate", held, holdKey+"=true")
		admin.ask("hold", held)
		for range 2 {
			_, err := ns.flux(flags.with(mainKey, held), web, configFirst)
			must(t, err)
			web.wantWaiting("hold")
		}
		admin.ask("release", held)
		web.wantRollouts(i + 1)
	}

	ns.kubectl("rollout", "restart", web.String(), "--field-manager=flux-client-side-apply")
	ns.wantFlux("unchanged", flags, web)
	web.wantRollouts(3)
}

func TestRealFluxSeesNoDriftInAPinnedWorkload(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags")
	web := ns.deployment("web", envFrom(flags), pinned())
	ns.wantFlux("created", flags, web)
	web.livePods()
	ns.wantFlux("unchanged", flags.with(mainKey, "second"), web)
	web.wantRollouts(1)
	ns.wantFlux("unchanged", flags, web)
	web.undo()
	// Flux takes over the fields that kubectl has written, and leaves their values.
	ns.wantFlux("configured", flags, web)
	ns.wantFlux("unchanged", flags, web)
	ns.wantNewTemplates(rollouts{web: 2})
	wantValue(t, web.newPod(), "first", flags)
}

func TestRealFluxSeesNoDriftInTheWebhookConfigurationAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"cluster", "namespaces"} {
		t.Run(scope, func(t *testing.T) {
			restamp := upgradeUnderWrites(t, scope)
			restamp.wantSameConfiguration(func() {
				// The first time, Flux adds its labels.
				for _, want := range []string{"configured", "unchanged"} {
					out, err := fluxApply(t, toJSON(t, restamp.storedConfiguration()))
					must(t, err)
					wantText(t, out, restamp.name()+" "+want)
				}
			})
		})
	}
}
