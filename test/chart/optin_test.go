package chart_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/hook"
)

const everyMode = `
optIn: [annotation, namespace, reloader, wave]
customKinds: [{group: example.com, kind: Herd, templatePath: spec.pod-template}]`

const prerequisites = `
{apiVersion: v1, kind: Namespace, metadata: {name: enrolled, labels: {restamp.io/enabled: "true"}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: herds.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Herd, plural: herds}
  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

func deployment(metadata, templateLabels, templateAnnotations string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, %s}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web, %s}, annotations: {%s}}, spec: {containers: [{name: web, image: web}]}}}}`,
		metadata, templateLabels, templateAnnotations)
}

func herd(spec string) string {
	return "{apiVersion: example.com/v2, kind: Herd, metadata: {name: web}, spec: " + spec + "}"
}

// testWhatIsSent has the API server judge the chart's selectors and conditions.
func testWhatIsSent(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	const enabled, auto, wave = "restamp.io/enabled: x", "secret.reloader.stakater.com/auto: x", "wave.pusher.com/update-on-config-change: x"
	kubectl := func(manifest string, args ...string) (string, error) {
		cmd := c.Kubectl(t.Context(), append(args, "--filename=-")...)
		cmd.Stdin = strings.NewReader(manifest)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	// takers names the entries that a write is sent to.
	takers := func(manifest string, args ...string) string {
		out, err := kubectl(manifest, append(args, "--validate=false")...)
		if err != nil {
			return out
		}
		return strings.Join(regexp.MustCompile(`[-\w]+\.restamp\.io`).FindAllString(out, -1), " ")
	}
	if out, err := kubectl(prerequisites, "create"); err != nil {
		t.Fatal(err, out)
	}
	probeEntries(t, c, render(t, values(everyMode)).webhookConfiguration(t))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		got := takers(herd("{pod-template: {metadata: {labels: {"+enabled+"}}}}"), "create", "--dry-run=server")
		if got == "annotations-1.restamp.io" {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("a custom kind's template is not sent: %s", got)
		}
	}

	const annotations = "annotations.restamp.io"
	for manifest, want := range map[string]string{
		deployment("", "", ""):                                           "",
		deployment("labels: {"+enabled+"}", "", auto):                    "labels.restamp.io",
		deployment("namespace: enrolled, labels: {"+enabled+"}", "", ""): "labels.restamp.io",
		deployment("namespace: enrolled", "", auto):                      "namespaces.restamp.io",
		deployment("namespace: kube-system", "", auto):                   "",
		deployment("annotations: {"+enabled+"}", "", ""):                 annotations,
		deployment("annotations: {"+wave+"}", "", ""):                    annotations,
		deployment("", enabled, ""):                                      annotations,
		deployment("", "", auto):                                         annotations,

		deployment("", "", "wave.pusher.com/config-hash: x, reloader.stakater.com/last-reloaded-from: x"): "",

		herd("{template: {metadata: {labels: {" + enabled + "}}}}"):             "",
		herd("{pod-template: {metadata: {labels: null, annotations: [a, 1]}}}"): "",
		herd("{pod-template: [a]}"):                                             "",
		herd("7"):                                                               "",
	} {
		equal(t, manifest, takers(manifest, "create", "--dry-run=server"), want)
	}
	equal(t, "opting in", takers(deployment("", "", auto), "create"), annotations)
	equal(t, "opting out", takers(deployment("", "", ""), "replace"), annotations)
	equal(t, "staying out", takers(deployment("", "", ""), "replace"), "")
}

// probeEntries puts the entries in place of the installed ones. Each answers with a
// warning that names it, and an error in a condition fails the write.
func probeEntries(t *testing.T, c *cluster.Cluster, configuration admissionv1.MutatingWebhookConfiguration) {
	t.Helper()
	for i := range configuration.Webhooks {
		entry := &configuration.Webhooks[i]
		entry.FailurePolicy, entry.TimeoutSeconds = new(admissionv1.Fail), new(int32(30))
		named, stop := hook.Start(func(*reviewv1.AdmissionRequest) (reviewv1.AdmissionResponse, error) {
			return reviewv1.AdmissionResponse{Allowed: true, Warnings: []string{entry.Name}}, nil
		})
		t.Cleanup(stop)
		entry.ClientConfig = named
	}
	client := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	if err := client.Delete(t.Context(), configuration.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Create(t.Context(), &configuration, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
}
