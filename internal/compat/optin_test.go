package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// choices sums up a view: its enrolment, then each source that can trigger, with any condition.
func choices(v *workload.View) string {
	words := []string{[]string{"out", "in", "unclear"}[v.Enrolment]}
	for _, use := range v.Uses {
		if v.Enrolment == workload.In && !use.Excluded {
			words = append(words, use.From("ns")+[]string{"", "!ignore", "+match"}[use.Condition])
		}
	}
	return strings.Join(words, " ")
}

func TestOptIn(t *testing.T) {
	annotation, reloader, wave := workload.Terms{Modes: workload.Modes{Annotation: true}}, workload.Terms{Modes: workload.Modes{Reloader: true}}, workload.Terms{Modes: workload.Modes{Wave: true}}
	namespace := workload.Terms{Modes: workload.Modes{NamespaceLabel: true}, NamespaceEnrolled: true}
	reloadAll := workload.Terms{Modes: workload.Modes{NamespaceLabel: true, Reloader: true}, NamespaceEnrolled: true}
	const both = "in configmap/flags secret/db"
	for name, test := range map[string]struct {
		terms                       workload.Terms
		labels, annotations, onPods string
		want, complaint             string
	}{
		"an annotation needs its mode":   {annotations: `restamp.io/enabled: "true"`, want: "out"},
		"annotation":                     {terms: annotation, annotations: `restamp.io/enabled: "on"`, want: both},
		"on the template, with settings": {terms: annotation, onPods: `restamp.io/enabled: "true", restamp.io/exclude: cm/*`, want: "in secret/db"},
		"a hold there gets a complaint":  {terms: annotation, onPods: `restamp.io/enabled: "true", restamp.io/hold: "true"`, want: both, complaint: "restamp.io/hold"},
		"the nearest wins":               {terms: annotation, labels: `restamp.io/enabled: "no"`, onPods: `restamp.io/enabled: "true"`, want: "out"},
		"namespace":                      {terms: namespace, want: both},
		"false beats the namespace":      {terms: namespace, labels: `restamp.io/enabled: "false"`, want: "out"},
		"and the peers":                  {terms: reloader, labels: `restamp.io/enabled: "false"`, annotations: `R/auto: "true"`, want: "out"},

		"auto":                        {terms: reloader, annotations: `R/auto: "T"`, want: "in configmap/flags!ignore secret/db!ignore"},
		"typed auto":                  {terms: reloader, annotations: `secret.R/auto: "true", R/auto: "false"`, want: "in secret/db!ignore"},
		"search":                      {terms: reloader, annotations: `R/search: "true", R/auto: "false"`, want: "in configmap/flags+match secret/db+match"},
		"names, referred to or not":   {terms: reloader, annotations: `secret.R/reload: " db, api ", R/auto: "false"`, want: "in secret/api!ignore secret/db!ignore"},
		"exclusion beats a name":      {terms: reloader, annotations: `secret.R/reload: "db,api", secrets.exclude.R/reload: "api, db"`, want: "in"},
		"a name beats search":         {terms: reloader, annotations: `secret.R/reload: db, R/search: "true"`, want: "in configmap/flags+match secret/db!ignore"},
		"a star matches all":          {terms: reloader, annotations: `secret.R/reload: "*"`, want: "in secret/app-1!ignore secret/apple!ignore secret/db!ignore"},
		"a pattern is no glob":        {terms: reloader, annotations: `secret.R/reload: "app-*"`, want: "in"},
		"alternatives are ungrouped":  {terms: reloader, annotations: `secret.R/reload: "app|db"`, want: "in secret/app-1!ignore secret/apple!ignore secret/db!ignore"},
		"the template, type by type":  {terms: reloader, annotations: `secret.R/auto: "false"`, onPods: `R/auto: "true"`, want: "in configmap/flags!ignore"},
		"never merged":                {terms: reloader, annotations: `R/auto: "false"`, onPods: `secret.R/reload: db`, want: "unclear", complaint: "move it"},
		"auto-reload-all":             {terms: reloadAll, annotations: `R/auto: ""`, want: "in configmap/flags!ignore secret/db!ignore"},
		"unless auto is set":          {terms: reloadAll, annotations: `secret.R/auto: "false"`, want: "in configmap/flags!ignore"},
		"a pause is no opt-in":        {terms: reloader, annotations: `deployment.R/pause-period: 5m`, want: "unclear", complaint: "no opt-in by itself"},
		"leftovers are no opt-in":     {terms: reloader, annotations: `deployment.R/paused-at: x`, onPods: `R/last-reloaded-from: x`, want: "out"},
		"an unreadable auto":          {terms: reloader, annotations: `R/auto: "yes"`, want: "unclear", complaint: `"true" or "false"`},
		"a bad pattern":               {terms: reloader, annotations: `secret.R/reload: "(,db"`, want: "in secret/db!ignore", complaint: "regular expression"},
		"a huge pattern":              {terms: reloader, annotations: `secret.R/reload: "a{999}b{999}"`, want: "in", complaint: "limit"},
		"the CSI driver":              {terms: reloader, annotations: `secretproviderclass.R/auto: "true"`, want: "unclear", complaint: "csi.enabled"},
		"a peer whose mode is off":    {labels: `restamp.io/enabled: "true"`, annotations: `R/auto: "true"`, want: both, complaint: "--opt-in=reloader"},
		"wave":                        {terms: wave, annotations: `W/update-on-config-change: "true"`, onPods: `W/config-hash: x`, want: both},
		"wave's extras":               {terms: wave, annotations: `W/update-on-config-change: "true", W/extra-secrets: "api,other/ca"`, want: "in configmap/flags secret/api secret/db other/secret/ca"},
		"extras alone are no opt-in":  {terms: wave, annotations: `W/extra-configmaps: x`, want: "unclear", complaint: "no opt-in"},
		"wave on the template is not": {terms: wave, onPods: `W/update-on-config-change: "true"`, want: "unclear", complaint: "move it"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := fmt.Sprintf(`{metadata: {namespace: ns, labels: {%s}, annotations: {%s}}, spec: {template: {metadata: {annotations: {%s}},
  spec: {containers: [{envFrom: [{secretRef: {name: db}}, {configMapRef: {name: flags}}]}]}}}}`, test.labels, test.annotations, test.onPods)
			view, err := parse(t, strings.NewReplacer("R/", "reloader.stakater.com/", "W/", "wave.pusher.com/").Replace(manifest)).View(withPeers(test.terms))
			if err != nil {
				t.Fatal(err)
			}
			view = view.Including([]api.Ref{{Namespace: "ns", Kind: api.Secret, Name: "app-1"}, {Namespace: "ns", Kind: api.Secret, Name: "apple"}})
			if got := choices(view); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if got := strings.Join(view.Complaints, "\n"); !strings.Contains(got, test.complaint) || test.complaint == "" && got != "" {
				t.Errorf("got the complaints %q, want %q", got, test.complaint)
			}
		})
	}
}

func TestCustomKind(t *testing.T) {
	kind, err := workload.ParseKind("Fleet.example.com=.spec.pods.template")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`{"replicas":"all","template":1,"pods":{"template":{"spec":{"containers":[{"volumeMounts":[{"name":"v"}]}],"volumes":[{"name":"v","secret":{"secretName":"db"}}]}}}}`: "in secret/db",
		`{"template":{"spec":{}},"pods":[]}`: "unclear",
	} {
		o, err := kind.Unmarshal([]byte(`{"metadata":{"namespace":"ns","labels":{"restamp.io/enabled":"true"}},"spec":` + text + `,"status":{"observedGeneration":"x"}}`))
		if err != nil {
			t.Fatal(err)
		}
		if view, err := o.View(workload.Terms{}); err != nil || choices(view) != want {
			t.Errorf("%s: got %+v, %v; want %s", text, view, err, want)
		}
	}
	for _, text := range []string{"Fleet", "Job.batch", "example.com/Fleet", "Fleet.example.com=", "Fleet.example.com=spec.pods[0]"} {
		if _, err := workload.ParseKind(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
