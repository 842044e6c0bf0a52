package chart_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestValuesBecomeFlags(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		in   input
		want string
	}{
		"default config selector":  {want: "--config-selector=restamp.io/watch"},
		"empty config selector":    {values(`configSelector: ""`), "--config-selector="},
		"empty by --set":           {flags("--set", "configSelector="), "--config-selector="},
		"empty as a map":           {values("configSelector: {}"), "--config-selector="},
		"config selector":          {flags("--set", "configSelector=owner!=helm"), "--config-selector=owner!=helm"},
		"config selector as a map": {values("configSelector: {matchLabels: {reload: true}}"), "--config-selector=reload=true"},
		"default settle":           {want: "--settle=5s"},
		"zero settle":              {values("settle: 0"), "--settle=0s"},
		"zero settle by --set":     {flags("--set", "settle=0"), "--settle=0s"},
		"settle in seconds":        {values(`settle: "30"`), "--settle=30s"},
		"settle with units":        {values("settle: 1m30s"), "--settle=1m30s"},
		"zero interval":            {values("minInterval: 0"), "--min-interval=0s"},
		"many rollouts":            {values("maxRollouts: 10000000"), "--max-rollouts=10000000"},
		"dry run":                  {values("dryRun: true"), "--dry-run"},
		"modes":                    {values("optIn: [label, wave, namespace, wave]"), "--opt-in=wave,namespace"},
		"modes in a string":        {values("optIn: Reloader, annotation"), "--opt-in=reloader,annotation"},
		"values for Reloader":      {flags("--values", chartDir+"/values-reloader.yaml"), "--opt-in=reloader"},
		"values for Wave":          {flags("--values", chartDir+"/values-wave.yaml"), "--config-selector=owner!=helm"},
		"pinning":                  {values("pinning: {enabled: true}"), "--pin=configmaps"},
		"pinning of Secrets":       {values("pinning: {enabled: true, secrets: true}"), "--pin=configmaps,secrets"},
		"Argo Rollouts":            {values("argoRollouts: {enabled: true}"), "--custom-kinds=Rollout.argoproj.io"},
		"template path":            {values("customKinds: [{group: a.io, kind: B, templatePath: .spec.pod}]"), "--custom-kinds=B.a.io=spec.pod"},
		"events":                   {values("notifications: {secretName: a, events: [failed, halted]}"), "--notify-events=failed,halted"},
		"own namespace":            {flags("--namespace", "123"), "--own-namespace=123"},
		"instance":                 {values("fullnameOverride: shard-a"), "--instance=shard-a"},
		"numbers as text":          {values(`{replicaCount: "2", webhook: {port: "10250", timeoutSeconds: "3"}}`), "--webhook-bind-address=:10250"},
		"as a subchart":            {values("{enabled: true, global: {a: b}, logLevel: debug}"), "--log-level=debug"},
		"pprof":                    {values("pprof: {enabled: true}"), "--pprof-bind-address=127.0.0.1:6060"},
		"saved on Windows":         {values("\ufefflogFormat: text\r\n"), "--log-format=text"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if args := render(t, tc.in).container(t).Args; !slices.Contains(args, tc.want) {
				t.Errorf("no %q in %q", tc.want, args)
			}
		})
	}
}

func TestImage(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("a", 64)
	for image, want := range map[string]string{
		"{repository: example.com/restamp, tag: v1}": "example.com/restamp:v1",
		"{tag: 20240101}":                   "restamp:20240101",
		"{tag: v1, digest: " + digest + "}": "restamp@" + digest,
	} {
		equal(t, image, render(t, values("image: "+image)).container(t).Image, want)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	//nolint:gosec // "secret" is a TLS mode here, not a credential.
	for given, want := range map[string]string{
		"namespace: shop":                       "'namespace'",
		"webhook: {timeout: 3}":                 "'timeout'",
		"webhook: {port: 70000}":                "/webhook/port",
		`service: {port: "65536"}`:              "/service/port",
		"webhook: {port: 8081}":                 "webhook.port cannot be",
		"webhook: {timeoutSeconds: 31}":         "/webhook/timeoutSeconds",
		"livenessProbe: {timeoutSeconds: null}": "timeoutSeconds",
		"settle: soon":                          "/settle",
		"settle: -1":                            "/settle",
		"logLevel: loud":                        "/logLevel",
		"image: {tag: 1.10}":                    "/image/tag",
		"fullnameOverride: 1st":                 `"1st" cannot name a Service`,

		"pinning: {secrets: true}":     "no effect without pinning.enabled",
		"optIn: [labl]":                `optIn: "labl" is none of`,
		"customKinds: [{kind: A}]":     "'group'",
		"notifications: {format: irc}": "/notifications/format",
		"notifications: {events: []}":  "/notifications/events",

		"customKinds: [{group: a.io, kind: B, templatePath: 'spec.pods[0]'}]":                 "/customKinds/0/templatePath",
		"{argoRollouts: {enabled: true}, customKinds: [{group: argoproj.io, kind: Rollout}]}": "switched on twice",

		"pprof: {enabled: true, port: 9443}":                           "pprof.port cannot be 9443: that is webhook.port",
		"service: {port: 8080}":                                        "service.port cannot be metrics.port",
		"serviceAccount: {create: false}":                              "needs serviceAccount.name",
		"podLabels: {app.kubernetes.io/name: x}":                       "the chart sets app.kubernetes.io/name",
		"metrics: {prometheusRule: {enabled: true, disabled: [Typo]}}": "there is no alert Typo",

		"namespaces: [no]":                                  "/namespaces/0",
		"namespaces: [Shop]":                                `namespaces: "Shop" is not a namespace name`,
		"excludeNamespaces: [team-*]":                       `excludeNamespaces: "team-*" is not a namespace name`,
		"{namespaces: [shop], namespaceSelector: a=b}":      "namespaces and namespaceSelector cannot be combined",
		`{namespaces: [2024], excludeNamespaces: ["2024"]}`: `"2024" is in both`,

		"reload: {exec: true}":                                           "reload.exec has no effect",
		"jobs: {enabled: true, reloader: true}":                          "jobs.reloader has no effect",
		"{ignoreSecrets: true, ignoreConfigMaps: true}":                  "leave nothing to watch",
		"{ignoreSecrets: true, pinning: {enabled: true, secrets: true}}": "pinning needs to read",
		"csi: {enable: true}":                                            "'enable'",

		"configSelector: null":         "configSelector is null",
		"configSelector: a b":          `configSelector: cannot read "a b"`,
		"workloadSelector: a in (b":    `workloadSelector: cannot read "a in (b"`,
		"workloadSelector: 'a: b'":     `workloadSelector: cannot read "a: b"`,
		"workloadSelector: a=b=c":      `workloadSelector: "b=c" is not a label value`,
		"namespaceSelector: a/b/c":     `namespaceSelector: "a/b/c" is not a label key`,
		"namespaceSelector: {team: a}": "'team'",
		"workloadSelector: {matchExpressions: [{key: a, operator: In}]}":                  "takes at least one value",
		"workloadSelector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}": "takes no values",

		"tls: {mode: none}":                       "/tls/mode",
		"tls: {clientCA: LS0tLS1C}":               "tls.clientCA must hold",
		"tls: {mode: secret}":                     "tls.caBundle",
		"tls: {mode: secret, caBundle: LS0tLS1C}": "as PEM, not base64",
		"tls: {secretName: mine}":                 "needs tls.mode=secret",

		"tls: {mode: self-managed, caBundle: x}":          "tls.caBundle needs",
		"tls: {mode: self-managed, issuerRef: {name: a}}": "needs tls.mode=cert-manager",
		"tls: {issuerRef: {kind: ClusterIssuer}}":         "/tls/issuerRef",
		"dependencyNamespaces: [PKI]":                     `dependencyNamespaces: "PKI" is not a namespace name`,
	} {
		t.Run(given, func(t *testing.T) {
			t.Parallel()
			if _, err := values(given).helm(t, "template", "restamp", chartDir); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got error %v, want one with %q", err, want)
			}
		})
	}
}

func TestKubernetesVersions(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"1.28.9": false, "1.29.0-eks-1": true, "1.34.3": true} {
		_, err := flags("--kube-version", version).helm(t, "template", "restamp", chartDir)
		if got := err == nil; got != want {
			t.Errorf("Kubernetes %s: accepted is %t, want %t: %v", version, got, want, err)
		}
	}
}

func TestLint(t *testing.T) {
	t.Parallel()
	for _, given := range []string{
		"",
		"{namespaces: [shop, lab], dependencyNamespaces: [pki], tls: {mode: self-managed}}",
		"{namespaceSelector: a=b, workloadSelector: c, hostNetwork: true, networkPolicy: {enabled: true}}",
		"metrics: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}, dashboard: {enabled: true}}",
		ownCertificate,
		everyMode,
	} {
		if _, err := values(given).helm(t, "lint", "--strict", chartDir); err != nil {
			t.Errorf("with values %q: %v", given, err)
		}
	}
}

func TestNotesFollowTheValues(t *testing.T) {
	t.Parallel()
	// helm template leaves the notes out, and Helm 3 calls a cluster even for a
	// client-side dry run. So a copy of the chart renders them as a manifest.
	chart := t.TempDir()
	if err := os.CopyFS(chart, os.DirFS(chartDir)); err != nil {
		t.Fatal(err)
	}
	const wrapper = `notes: |{{ include (print .Template.BasePath "/NOTES.txt") . | nindent 2 }}`
	if err := os.WriteFile(filepath.Join(chart, "templates", "shown.yaml"), []byte(wrapper), 0o600); err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"":                            "kubectl label secret/NAME restamp.io/watch=true",
		"excludeNamespaces: [lab]":    "every namespace except kube-system, ops, lab.",
		"namespaces: [shop, lab]":     "these namespaces: shop, lab.",
		"configSelector: owner!=helm": `if that matches "owner!=helm"`,
	} {
		notes, err := values(given).helm(t, "template", "restamp", chart, "--show-only", "templates/shown.yaml")
		if !strings.Contains(string(notes), want) {
			t.Errorf("with values %q: no %q in the notes %q (error: %v)", given, want, notes, err)
		}
	}
}
