package compat_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// FuzzAnnotations covers restamp's annotations and the peers', in every mode.
func FuzzAnnotations(f *testing.F) {
	for _, key := range append(setting.OnWorkload.Annotations(), reloadSecrets, excludeSecrets, "deployment.reloader.stakater.com/pause-period", waveExtras) {
		f.Add(key, "db, app-.*, other/ca, secret/x", "reloader.stakater.com/auto", "true")
	}
	f.Fuzz(func(t *testing.T, key, value, podKey, podValue string) {
		o := parse(t, `{metadata: {namespace: ns}, spec: {template: {metadata: {}, spec: {containers: [{volumeMounts: [{name: v}]}], volumes: [{name: v, secret: {secretName: db}}]}}}}`)
		o.Metadata.Annotations = map[string]string{waveUpdate: "true", key: value}
		o.Spec.Template.Metadata.Annotations = map[string]string{podKey: podValue}
		view, err := o.View(withPeers(workload.Terms{Modes: workload.Modes{Annotation: true, Reloader: true, Wave: true}}))
		if err != nil {
			t.Fatal(err)
		}
		view = view.Including([]api.Ref{{Namespace: "ns", Kind: api.Secret, Name: "app-1"}})
		for _, use := range view.Uses {
			if _, err := api.ParseRef(use.String(), "ns"); err != nil {
				t.Errorf("%q cannot be requested", use.Ref)
			}
		}
		if complaints := strings.Join(view.Complaints, ""); strings.ContainsFunc(complaints, unicode.IsControl) || len(view.Uses) > source.MaxUses {
			t.Errorf("got %d uses, and the complaints %q", len(view.Uses), complaints)
		}
	})
}
