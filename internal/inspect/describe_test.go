package inspect

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// current describes the scene that deployment starts with, after the edit.
func current(edit func(*Workload)) Workload {
	w := Workload{
		Name:         web,
		State:        Current,
		Installation: "ops/restamp",
		Sources: []Source{{
			Name:     db,
			Via:      []Way{ViaEnv},
			Required: true,
			Presence: Present,
			Trigger:  Watched,
			Basis:    FromMetadata,
		}},
		Troubles: []Trouble{},
		Since:    created,
	}
	edit(&w)
	return w
}

func TestDescribe(t *testing.T) {
	const rollNow = ". This restarts its pods now, and lifts nothing else:"
	for name, tc := range map[string]struct {
		scene *scene
		want  Workload
	}{
		"current": {deployment(), current(func(*Workload) {})},
		"a source that cannot be read": {
			deployment().Forbidden("db"),
			current(func(w *Workload) { w.Sources[0].Basis = FromRecord }),
		},
		"a rollout and its cause": {
			deployment().Rolling().Record(func(r *api.Record) { r.Changes = []api.Change{{Ref: "secret/db", Keys: []string{"password"}}} }),
			current(func(w *Workload) {
				w.State = Rolling
				w.Since = minuteAgo
				w.LastRollout = &Rollout{At: minuteAgo, For: []Name{db}}
				w.Changes = []Change{{Name: db, Keys: []string{"password"}, Text: "secret/db: key password"}}
			}),
		},
		"holds go from the nearest to the farthest": {
			deployment().Held().Due(api.WaitHold).Facts(func(f *Facts) { f.OwnNamespace.Meta.Annotations = map[string]string{api.HoldAnnotation: "true"} }),
			current(func(w *Workload) {
				w.State = Due
				w.Detail = "held by namespace/ops; secret/db changed"
				w.Since = minuteAgo
				w.Due = &DueRollout{Since: minuteAgo, Waits: api.WaitHold, For: []Name{db}}
				w.Holds = []Hold{{Name: web}, {Name: Name{Kind: "namespace", Name: "ops"}, Everywhere: true}}
				w.Troubles = []Trouble{
					{reasonRolloutWaiting, w.Detail + rollNow, "kubectl restamp roll deployment/web -n shop"},
					{reasonHeld, "deployment/web holds its rollouts", "kubectl restamp release deployment/web -n shop"},
					{reasonHeld, "namespace/ops holds every rollout of that installation", "kubectl restamp release namespace/ops"},
				}
			}),
		},
		"a window gives the end of the wait": {
			deployment().NamespaceAnnotation(api.WindowAnnotation, "Wed 02:00-04:00").Due(api.WaitWindow),
			current(func(w *Workload) {
				opens := now.Add(14 * time.Hour)
				w.State = Due
				w.Detail = "outside the window of namespace/shop until 2026-03-04T02:00:00Z; secret/db changed"
				w.Since = minuteAgo
				w.Due = &DueRollout{Since: minuteAgo, Waits: api.WaitWindow, Until: opens, For: []Name{db}}
				w.Window = &Window{Times: "Wed 02:00-04:00 UTC", Opens: opens}
				w.Troubles = []Trouble{{reasonRolloutWaiting, w.Detail + rollNow, "kubectl restamp roll deployment/web -n shop"}}
			}),
		},
		"only its own pods' missed pins count": {
			deployment().Facts(func(f *Facts) {
				f.PodsWithoutPins = []*metav1.ObjectMeta{podOfReplicaSet("web"), podOfReplicaSet("api")}
			}),
			current(func(w *Workload) {
				w.Detail = "started on live config in spite of the pins: web-abc-1"
				w.MissedPins = []string{"web-abc-1"}
				message := w.Detail + " (restamp's webhook was not called). Once the cause is mended, deleting them starts pinned pods"
				w.Troubles = []Trouble{{reasonPinMissed, message, "kubectl -n shop delete pod web-abc-1"}}
			}),
		},
		"without the settings or a record, no source is known to be watched": {
			deployment().Unrecorded().SettingsUnknown(),
			current(func(w *Workload) {
				w.State = Unrecorded
				w.Detail = "restamp has not taken it up yet"
				w.Installation = ""
				w.Sources[0].Trigger = TriggerUnknown
				w.Troubles = []Trouble{{reasonUnrecorded, w.Detail + ": if that lasts, restamp is not at work here", runDoctor}}
			}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, Describe(tc.scene.build(t)).Workload); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func podOfReplicaSet(deployment string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{
		Name:            deployment + "-abc-1",
		Labels:          map[string]string{"pod-template-hash": "abc"},
		OwnerReferences: []metav1.OwnerReference{{Name: deployment + "-abc", Controller: new(true)}},
	}
}

func TestDescribeReferrer(t *testing.T) {
	rollout := newScene(customKind("Rollout.argoproj.io")).Unrecorded().Set("spec.workloadRef", map[string]any{"kind": "Deployment", "name": "web"})
	rollout.pod = corev1.PodSpec{}
	holder := func(s *scene) Holder {
		facts := s.build(t)
		return Holder{Standing: facts.Standing, Description: Describe(facts)}
	}
	name := Name{home, "rollout.argoproj.io", "web"}
	unrecorded := func(detail string) Workload {
		return Workload{Name: name, TemplateFrom: &web, State: Unrecorded, Detail: detail, Sources: []Source{}, Troubles: []Trouble{}, Since: created}
	}

	for title, tc := range map[string]struct {
		holder Holder
		want   Workload
	}{
		"it stands as the Deployment does": {holder(deployment()), current(func(w *Workload) {
			w.Name = name
			w.TemplateFrom = &web
		})},
		"the Deployment has yet to get the label": {
			holder(deployment().Unlabelled().Unrecorded()),
			unrecorded("restamp has yet to label deployment/web, which has its template"),
		},
		"the Deployment cannot be read": {
			Holder{Unread: "you lack the right"},
			unrecorded("reading deployment/web, which has its template: you lack the right"),
		},
	} {
		t.Run(title, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, DescribeReferrer(rollout.build(t).Standing, tc.holder).Workload); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestStanding(t *testing.T) {
	with := func(instance string, edit func(*Installation)) *Installation {
		i := installation(instance)
		edit(i)
		return i
	}
	elsewhere := with("elsewhere", func(i *Installation) { i.Scope.Namespaces = []string{"search"} })
	shard := with("shard", func(i *Installation) { i.Scope.WorkloadSelector = labels.SelectorFromSet(labels.Set{"shard": "a"}) })
	byAnnotation := with("annotations", func(i *Installation) { i.Modes = workload.Modes{Annotation: true} })

	type result struct {
		Installation, Claimants string
		Refusals                []string
	}
	for name, tc := range map[string]struct {
		scene         *scene
		installations Installations
		want          result
	}{
		"the one in whose scope it is": {
			deployment(),
			Installations{Known: []*Installation{elsewhere, installation("a")}, Complete: true},
			result{Installation: "ops/a", Claimants: "ops/a"},
		},
		"the one that it has opted in to": {
			deployment().Unlabelled().Annotation(api.EnabledLabel, "true"),
			Installations{Known: []*Installation{installation("a"), byAnnotation}, Complete: true},
			result{Installation: "ops/annotations", Claimants: "ops/annotations"},
		},
		"the first of two that overlap": {
			deployment(),
			Installations{Known: []*Installation{installation("a"), installation("b")}, Complete: true},
			result{Installation: "ops/a", Claimants: "ops/a and ops/b"},
		},
		"each says why it refuses": {
			deployment(),
			Installations{Known: []*Installation{elsewhere, shard}, Complete: true},
			result{Refusals: []string{`ops/shard serves workloads that match "shard=a"`, "ops/elsewhere serves other namespaces"}},
		},
		"refusals prove nothing if there may be another": {deployment(), Installations{Known: []*Installation{elsewhere}}, result{}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.scene.installations = tc.installations
			s := tc.scene.build(t).Standing
			got := result{Claimants: JoinInstallations(s.Claimants...), Refusals: s.Refusals}
			if s.Installation != nil {
				got.Installation = s.Installation.String()
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
