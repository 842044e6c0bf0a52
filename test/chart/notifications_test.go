package chart_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	privateCA       = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	privateCAFolder = "/etc/restamp/notifications-ca"
)

func withPrivateCA(ca, yaml string) input {
	return input{values: yaml, flags: []string{"--set-string", "notifications.caBundle=" + ca}}
}

func TestThePrivateCAIsMounted(t *testing.T) {
	t.Parallel()
	// In this mode the pod has no other volume.
	r := render(t, withPrivateCA(privateCA, "tls: {mode: self-managed}"))
	configMap := only[corev1.ConfigMap](t, r, "ConfigMap")
	equal(t, "content", configMap.Data, map[string]string{"ca.crt": privateCA})
	equal(t, "volumes", r.pod(t).Spec.Volumes, []corev1.Volume{{Name: "notifications-ca", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap.Name}},
	}}})
	equal(t, "mounts", r.container(t).VolumeMounts, []corev1.VolumeMount{{Name: "notifications-ca", MountPath: privateCAFolder, ReadOnly: true}})
}

func TestThePrivateCAKeepsExtraEnv(t *testing.T) {
	t.Parallel()
	for extraEnv, want := range map[string][]corev1.EnvVar{
		"null":                                 {{Name: "SSL_CERT_DIR", Value: privateCAFolder}},
		"[{name: A, value: b}]":                {{Name: "SSL_CERT_DIR", Value: privateCAFolder}, {Name: "A", Value: "b"}},
		"[{name: SSL_CERT_DIR}]":               {{Name: "SSL_CERT_DIR", Value: privateCAFolder}},
		"[{name: SSL_CERT_DIR, value: /mine}]": {{Name: "SSL_CERT_DIR", Value: "/mine:" + privateCAFolder}},
	} {
		r := render(t, withPrivateCA(privateCA, "{resources: {limits: null}, extraEnv: "+extraEnv+"}"))
		equal(t, extraEnv, r.container(t).Env, want)
	}
}

func TestAChangedPrivateCAReplacesThePods(t *testing.T) {
	t.Parallel()
	const checksum, own = "checksum/notifications-ca", "podAnnotations: {team: a}"
	before := render(t, withPrivateCA(privateCA, own)).pod(t).Annotations
	after := render(t, withPrivateCA(privateCA+privateCA, own)).pod(t).Annotations
	if before[checksum] == after[checksum] {
		t.Errorf("%s is %q for both CAs", checksum, after[checksum])
	}
	equal(t, "the user's annotation", after["team"], "a")
	equal(t, "annotations without a CA", render(t, input{}).pod(t).Annotations, nil)
}

func TestABadPrivateCAIsRefused(t *testing.T) {
	t.Parallel()
	for want, in := range map[string]input{
		"notifications.caBundle must hold": withPrivateCA("LS0tLS1C", ""),
		"holds a private key":              withPrivateCA(privateCA+strings.ReplaceAll(privateCA, "CERTIFICATE", "EC PRIVATE KEY"), ""),
		"a value, not valueFrom":           withPrivateCA(privateCA, "extraEnv: [{name: SSL_CERT_DIR, valueFrom: {configMapKeyRef: {name: a, key: b}}}]"),
	} {
		if _, err := in.helm(t, "template", "restamp", chartDir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
