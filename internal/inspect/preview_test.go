package inspect

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restamp/restamp/internal/api"
)

func TestEffectOfAnEdit(t *testing.T) {
	for name, tc := range map[string]struct {
		scene  *scene
		effect Effect
		detail string
	}{
		"nothing is in the way":     {deployment(), Rolls, ""},
		"not known to be watched":   {deployment().Unrecorded().SettingsUnknown(), Rolls, "if the source is watched"},
		"opted out":                 {deployment().Label(api.EnabledLabel, "false"), Stays, "it opts out with restamp.io/enabled"},
		"out of scope":              {deployment().OutOfScope(), Stays, "no installation serves it"},
		"excluded":                  {deployment().Annotation(api.ExcludeAnnotation, "secret/db"), Stays, "it excludes the source"},
		"unwatched, though held":    {deployment().Unwatched("db").Held(), Stays, "the source is not watched"},
		"a dry run":                 {deployment().Settings(func(i *Installation) { i.DryRun = true }), Stays, "only reported, since restamp is in a dry run"},
		"another source is missing": {deployment().EnvFrom("extra").Missing("extra"), Waits, "missing, or short of a key: secret/extra"},
		"held":                      {deployment().Held(), Waits, "held"},
		"held by the source":        {deployment().SourceAnnotation("db", api.HoldAnnotation, "true"), Waits, "held by secret/db"},
		"another source is held":    {deployment().EnvFrom("extra").SourceAnnotation("extra", api.HoldAnnotation, "true"), Rolls, ""},
		"suspended":                 {cronJob().Set("spec.suspend", true), Waits, "suspended, or queued behind an earlier Job"},
		"paused":                    {deployment().Paused(), Waits, "its template changes, but it is paused or replaces pods only when they are deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			facts := tc.scene.build(t)
			all := Dependents{Source: db.Ref(), Presence: Present, Object: facts.Sources[db.Ref()], Now: now}
			all.Workloads = []DescribedWorkload{{facts.Standing, Describe(facts)}}
			want := []Consumer{{Name: facts.Name(), Effect: tc.effect, Detail: tc.detail}}
			if diff := cmp.Diff(want, all.Preview().Consumers); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
