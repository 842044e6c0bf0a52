package chart_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	caBundle       = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
	ownCertificate = `tls: {mode: secret, secretName: mine, caBundle: "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"}`
	injectCAFrom   = "cert-manager.io/inject-ca-from"
)

func TestPodIsRestricted(t *testing.T) {
	t.Parallel()
	r := render(t, input{})
	equal(t, "pod", r.pod(t).Spec.SecurityContext, &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	})
	equal(t, "container", r.container(t).SecurityContext, &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	})
}

func TestWebhookNeverBlocksAWrite(t *testing.T) {
	t.Parallel()
	got := render(t, input{}).webhook(t)
	got.NamespaceSelector, got.ObjectSelector = nil, nil // The scope has a test of its own.
	equal(t, "webhook", got, admissionv1.MutatingWebhook{
		Name:                    "labels.restamp.io",
		AdmissionReviewVersions: []string{"v1"},
		FailurePolicy:           new(admissionv1.Ignore),
		SideEffects:             new(admissionv1.SideEffectClassNone),
		ReinvocationPolicy:      new(admissionv1.IfNeededReinvocationPolicy),
		TimeoutSeconds:          new(int32(5)),
		ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{
			Namespace: ownNamespace, Name: "restamp", Port: new(int32(443)),
		}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule: admissionv1.Rule{
				APIGroups:   []string{"apps"},
				APIVersions: []string{"v1"},
				Resources:   []string{"deployments", "statefulsets", "daemonsets"},
				Scope:       new(admissionv1.NamespacedScope),
			},
		}},
	})
}

func TestPodsReachTheWebhookOnlyWithPinning(t *testing.T) {
	t.Parallel()
	forPods := func(in input) []admissionv1.MutatingWebhook {
		return slices.DeleteFunc(render(t, in).webhookConfiguration(t).Webhooks, func(w admissionv1.MutatingWebhook) bool {
			return !slices.Contains(w.Rules[0].Resources, "pods")
		})
	}
	// The second is what --reuse-values gives from a release without the value.
	equal(t, "entries while it is off", len(forPods(input{}))+len(forPods(values("pinning: null"))), 0)

	on := values("{pinning: {enabled: true}, namespaces: [shop]}")
	entry := forPods(on)[0]
	equal(t, "failure policy", *entry.FailurePolicy, admissionv1.Ignore)
	equal(t, "side effects", *entry.SideEffects, admissionv1.SideEffectClassNoneOnDryRun)
	equal(t, "namespaces", entry.NamespaceSelector, render(t, on).webhook(t).NamespaceSelector)
}

func TestWhoWritesTheToken(t *testing.T) {
	t.Parallel()
	const given = "0123456789abcdef0123456789abcdef"
	for in, byChart := range map[string]bool{
		"{}":                              false,
		ownCertificate:                    false,
		"namespaces: [shop]":              true,
		"webhook: {token: " + given + "}": true,
		"{namespaces: [shop], tls: {mode: self-managed}}":                  false,
		fmt.Sprintf("{namespaces: [shop], tls: {clientCA: %q}}", caBundle): false,
	} {
		r := render(t, input{values: in, flags: []string{"--set", "pinning.enabled=true,optIn={namespace,wave}"}})
		var wantPath *string
		if byChart {
			secret := only[corev1.Secret](t, r, "Secret")
			equal(t, "--token-secret", r.flag(t, "--token-secret"), secret.Name)
			wantPath = new("/" + string(secret.Data["token"]))
			equal(t, in+": has the given token", *wantPath == "/"+given, strings.Contains(in, given))
		} else {
			equal(t, in+": Secrets", len(r["Secret"]), 0)
		}
		entries := r.webhookConfiguration(t).Webhooks
		for _, entry := range entries[:len(entries)-2] {
			equal(t, in+": the path of "+entry.Name, entry.ClientConfig.Service.Path, wantPath)
		}
		for i, name := range []string{"workloads", "workloads-again"} {
			keep := entries[len(entries)-2+i]
			equal(t, "one of the last entries", keep.Name+*keep.ClientConfig.Service.Path, name+".restamp.io/mutate")
		}
	}
}

func TestAllCallsForAWriteEndBeforeTheAPIServerFailsIt(t *testing.T) {
	t.Parallel()
	for seconds, want := range map[string][]int32{`5`: {5, 5, 5}, `"10"`: {10, 10, 10}, `20`: {20, 6, 6}, `30`: {30, 1, 1}} {
		var got []int32
		for _, entry := range render(t, values("webhook: {timeoutSeconds: "+seconds+"}")).webhookConfiguration(t).Webhooks {
			if entry.Name != "check.restamp.io" {
				got = append(got, *entry.TimeoutSeconds)
			}
		}
		equal(t, "the timeouts", got, want)
	}
}

func TestProbesAreTolerantAndHaveValues(t *testing.T) {
	t.Parallel()
	byDefault := render(t, input{}).container(t)
	if probe := byDefault.LivenessProbe; probe.TimeoutSeconds < 10 || probe.PeriodSeconds*probe.FailureThreshold < 120 {
		t.Errorf("a slow replica would be killed by %v", probe)
	}
	equal(t, "CPU request", byDefault.Resources.Requests.Cpu().String(), "100m")

	set := render(t, flags("--set", "livenessProbe.failureThreshold=30", "--set-string", "readinessProbe.timeoutSeconds=3")).container(t)
	byDefault.LivenessProbe.FailureThreshold, byDefault.ReadinessProbe.TimeoutSeconds = 30, 3
	equal(t, "liveness", set.LivenessProbe, byDefault.LivenessProbe)
	equal(t, "readiness", set.ReadinessProbe, byDefault.ReadinessProbe)
}

func TestCallsReachThePod(t *testing.T) {
	t.Parallel()
	r := render(t, values("{fullnameOverride: shard-a, webhook: {port: 10250}, service: {port: 8443}}"))
	called := r.webhook(t).ClientConfig.Service
	service := only[corev1.Service](t, r, "Service")
	port := service.Spec.Ports[0]
	equal(t, "called Service", called.Name, service.Name)
	equal(t, "called and served ports", []int32{*called.Port, port.Port}, []int32{8443, 8443})
	equal(t, "container port", r.container(t).Ports[0], corev1.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: 10250})
	if selector := labels.SelectorFromSet(service.Spec.Selector); selector.Empty() || !selector.Matches(labels.Set(r.pod(t).Labels)) {
		t.Errorf("the Service's selector %q misses the pod", selector)
	}
}

func TestExternalName(t *testing.T) {
	t.Parallel()
	spec := only[corev1.Service](t, render(t, values("service: {externalName: localhost}")), "Service").Spec
	spec.Ports = nil
	equal(t, "Service", spec, corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"})
}

func TestOwnCertificate(t *testing.T) {
	t.Parallel()
	r := render(t, values(ownCertificate))
	equal(t, "caBundle", string(r.webhook(t).ClientConfig.CABundle), caBundle)
	equal(t, "mounted Secret", r.pod(t).Spec.Volumes[0].Secret.SecretName, "mine")
	equal(t, "--cert-dir", r.flag(t, "--cert-dir"), r.container(t).VolumeMounts[0].MountPath)
	equal(t, "injection", r.webhookConfiguration(t).Annotations[injectCAFrom], "")
	equal(t, "cert-manager objects", len(r["Certificate"])+len(r["Issuer"]), 0)
}

// issuance holds the fields by which Certificates and Issuers refer to each other.
type issuance struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		IsCA       bool
		DNSNames   []string
		SecretName string
		IssuerRef  struct{ Name string }
		CA         struct{ SecretName string }
		SelfSigned *struct{}
	}
}

func TestCertManagerIssuesALeafFromACA(t *testing.T) {
	t.Parallel()
	r := render(t, input{})
	find := func(kind, what string, match func(issuance) bool) issuance {
		t.Helper()
		for _, raw := range r[kind] {
			var object issuance
			if err := json.Unmarshal(raw, &object); err != nil {
				t.Fatal(err)
			}
			if match(object) {
				return object
			}
		}
		t.Fatalf("no %s %s", kind, what)
		return issuance{}
	}

	mounted := r.pod(t).Spec.Volumes[0].Secret.SecretName
	leaf := find("Certificate", "for the mounted Secret", func(c issuance) bool { return c.Spec.SecretName == mounted })
	issuer := find("Issuer", "for the leaf", func(i issuance) bool { return i.Name == leaf.Spec.IssuerRef.Name })
	ca := find("Certificate", "for that Issuer", func(c issuance) bool { return c.Spec.IsCA && c.Spec.SecretName == issuer.Spec.CA.SecretName })
	find("Issuer", "for the CA", func(i issuance) bool { return i.Spec.SelfSigned != nil && i.Name == ca.Spec.IssuerRef.Name })

	equal(t, "names", leaf.Spec.DNSNames, []string{"restamp.ops.svc"})
	equal(t, "injection", r.webhookConfiguration(t).Annotations[injectCAFrom], leaf.Namespace+"/"+leaf.Name)
}

func TestOwnIssuer(t *testing.T) {
	t.Parallel()
	type issuerRef struct{ Kind, Name string }
	for given, want := range map[string]issuerRef{
		"{name: ours}":                      {"Issuer", "ours"},
		"{kind: ClusterIssuer, name: ours}": {"ClusterIssuer", "ours"},
	} {
		r := render(t, values("tls: {issuerRef: "+given+"}"))
		equal(t, "Issuers and Certificates", []int{len(r["Issuer"]), len(r["Certificate"])}, []int{0, 1})
		var leaf struct{ Spec struct{ IssuerRef issuerRef } }
		if err := json.Unmarshal(r["Certificate"][0], &leaf); err != nil {
			t.Fatal(err)
		}
		equal(t, "issuerRef", leaf.Spec.IssuerRef, want)
		equal(t, "injection", r.webhookConfiguration(t).Annotations[injectCAFrom], "ops/restamp")
	}
}

func TestOwnIssuerWithoutInjection(t *testing.T) {
	t.Parallel()
	r := render(t, values(fmt.Sprintf("tls: {issuerRef: {name: ours}, caBundle: %q}", caBundle)))
	equal(t, "caBundle", string(r.webhook(t).ClientConfig.CABundle), caBundle)
	equal(t, "injection", r.webhookConfiguration(t).Annotations[injectCAFrom], "")
}

func TestSelfManagedCertificate(t *testing.T) {
	t.Parallel()
	r := render(t, values("tls: {mode: self-managed}"))
	equal(t, "--cert-dir", r.flag(t, "--cert-dir"), "")
	equal(t, "volumes and mounts", len(r.pod(t).Spec.Volumes)+len(r.container(t).VolumeMounts), 0)
	equal(t, "injection", r.webhookConfiguration(t).Annotations[injectCAFrom], "")
	equal(t, "cert-manager objects", len(r["Certificate"])+len(r["Issuer"]), 0)
}

func TestCheckTakesTheRouteOfAdmission(t *testing.T) {
	t.Parallel()
	entries := render(t, values(ownCertificate)).webhookConfiguration(t).Webhooks
	admission, check := entries[0], entries[1]
	equal(t, "clientConfig", check.ClientConfig, admission.ClientConfig)
	equal(t, "failurePolicy", *check.FailurePolicy, admissionv1.Ignore)
	equal(t, "namespaces", check.NamespaceSelector.MatchLabels, map[string]string{corev1.LabelMetadataName: ownNamespace})
	equal(t, "objects", check.ObjectSelector.MatchLabels, map[string]string{"restamp.io/check": "restamp"})
}

func TestTheAddressForNotificationsIsMounted(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"cert-manager", "self-managed"} {
		r := render(t, values("{notifications: {secretName: chat, secretKey: hook}, tls: {mode: "+mode+"}}"))
		mounts, volumes := r.container(t).VolumeMounts, r.pod(t).Spec.Volumes
		mount, volume := mounts[len(mounts)-1], volumes[len(volumes)-1]
		equal(t, "mounted volume", mount.Name, volume.Name)
		equal(t, "Secret", volume.Secret, &corev1.SecretVolumeSource{
			SecretName: "chat", Items: []corev1.KeyToPath{{Key: "hook", Path: "url"}}, Optional: new(true),
		})
		equal(t, "--notify-url-file", r.flag(t, "--notify-url-file"), mount.MountPath+"/url")
	}
}
