package inspect

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/csi"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/workload"
)

const home = "shop"

var (
	// now is on a Tuesday.
	now       = time.Date(2026, 3, 3, 12, 0, 0, 0, time.UTC)
	created   = now.Add(-24 * time.Hour)
	minuteAgo = now.Add(-time.Minute)

	web = Name{home, "deployment", "web"}
	db  = Name{home, "secret", "db"}
)

func extensions() workload.Extensions {
	return workload.Extensions{
		Sources: []func(workload.Draft){csi.ReadSources},
		Peers:   []workload.Peer{reloader.Peer{}},
		Readers: []func(workload.Draft){pin.ReadSettings},
	}
}

func customKind(text string) *workload.Kind {
	kind, err := workload.ParseKind(text)
	if err != nil {
		panic(err)
	}
	return kind
}

// installation serves every workload with the default settings, and every kind that the tests have.
func installation(instance string) *Installation {
	custom := []*workload.Kind{customKind("Swarm.example.com"), customKind("Rollout.argoproj.io")}
	features := workload.Features{Jobs: true}
	return &Installation{Settings: Settings{Settings: config.Settings{
		Instance:       instance,
		OwnNamespace:   "ops",
		Kinds:          features.Kinds(custom),
		Scope:          scope.Scope{NamespaceSelector: labels.Everything(), WorkloadSelector: labels.Everything()},
		ConfigSelector: labels.SelectorFromSet(labels.Set{api.WatchLabel: "true"}),
		Terms:          workload.Terms{Features: features, Extensions: extensions()},
	}}}
}

// A scene is a workload named web and what surrounds it. It starts out current:
// it has opted in, its two pods are up, and its record has the present version of secret/db.
type scene struct {
	kind          *workload.Kind
	object        map[string]any
	pod           corev1.PodSpec
	record        *api.Record
	installations Installations
	facts         Facts
}

func newScene(kind *workload.Kind) *scene {
	s := &scene{
		kind:          kind,
		object:        map[string]any{},
		pod:           corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
		record:        &api.Record{Format: api.RecordFormat, Key: "key", Entries: []api.Entry{}},
		installations: Installations{Known: []*Installation{installation("restamp")}, Complete: true, Extensions: extensions()},
		facts: Facts{
			Now:          now,
			Sources:      map[api.Ref]*metav1.ObjectMeta{},
			Namespace:    Namespace{Name: home, Meta: &metav1.ObjectMeta{Name: home}},
			OwnNamespace: Namespace{Name: "ops", Meta: &metav1.ObjectMeta{Name: "ops"}},
		},
	}
	return s.
		Set("metadata.namespace", home).
		Set("metadata.name", "web").
		Set("metadata.uid", "web-uid").
		Set("metadata.creationTimestamp", created.Format(time.RFC3339)).
		Label(api.EnabledLabel, "true").
		EnvFrom("db")
}

func deployment() *scene  { return newScene(workload.Kinds()[0]).Pods(2, 2) }
func statefulSet() *scene { return newScene(workload.Kinds()[1]).Pods(2, 2) }
func cronJob() *scene {
	return newScene(workload.JobKinds()[0]).Annotation(api.OnChangeAnnotation, "run")
}

// swarm is of a custom kind that has no status.
func swarm() *scene { return newScene(customKind("Swarm.example.com")) }

func (s *scene) set(value any, path ...string) *scene {
	if err := unstructured.SetNestedField(s.object, value, path...); err != nil {
		panic(err)
	}
	return s
}

// Set takes a path with dots, and a value as JSON decodes it.
func (s *scene) Set(path string, value any) *scene { return s.set(value, strings.Split(path, ".")...) }

func (s *scene) Label(key, value string) *scene { return s.set(value, "metadata", "labels", key) }
func (s *scene) Unlabelled() *scene             { return s.Set("metadata.labels", map[string]any{}) }
func (s *scene) Paused() *scene                 { return s.Set("spec.paused", true) }
func (s *scene) Held() *scene                   { return s.Annotation(api.HoldAnnotation, "true") }

func (s *scene) Annotation(key, value string) *scene {
	return s.set(value, "metadata", "annotations", key)
}

// Pods says how many of its two pods have the present template, and how many are ready.
func (s *scene) Pods(updated, ready int64) *scene {
	return s.
		Set("spec.replicas", int64(2)).
		Set("status.replicas", int64(2)).
		Set("status.updatedReplicas", updated).
		Set("status.readyReplicas", ready).
		Set("status.availableReplicas", ready)
}

// Rolling has replaced one pod, for a change of secret/db a minute ago.
func (s *scene) Rolling() *scene {
	s.record.Rollout = &api.Rollout{At: minuteAgo, For: []string{"secret/db"}}
	return s.Pods(1, 1).Set("status.updateRevision", "new")
}

func (s *scene) Failed() *scene {
	s.Rolling().record.Rollout.Result = api.ResultFailed
	return s
}

func (s *scene) Undone() *scene {
	s.record.Rollout = &api.Rollout{At: minuteAgo, For: []string{"secret/db"}, Result: api.ResultUndone}
	return s
}

// PinnedToOld has rolled for another source since an undo of secret/db.
func (s *scene) PinnedToOld() *scene {
	if s.record.Rollout == nil {
		s.record.Rollout = &api.Rollout{At: minuteAgo}
	}
	s.record.Rollout.PinnedToOld = []string{"secret/db"}
	return s
}

// Due waits with a change of secret/db.
func (s *scene) Due(waits api.Wait) *scene {
	s.record.Due = minuteAgo
	s.record.DueFor = []string{"secret/db"}
	s.record.Waits = waits
	return s
}

func (s *scene) Record(edit func(*api.Record)) *scene {
	edit(s.record)
	return s
}

func (s *scene) Unrecorded() *scene {
	s.record = nil
	return s
}

// EnvFrom consumes a Secret that is watched and recorded.
func (s *scene) EnvFrom(name string) *scene {
	from := corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	s.pod.Containers[0].EnvFrom = append(s.pod.Containers[0].EnvFrom, from)
	return s.Recorded(name)
}

// Recorded adds a watched Secret to the cluster and the record, but not to the pods.
func (s *scene) Recorded(name string) *scene {
	version := api.Version{UID: "uid", ResourceVersion: "1"}
	s.record.Entries = append(s.record.Entries, api.Entry{Ref: "secret/" + name, Digest: "digest", Watch: api.Watched, Version: version})
	s.facts.Sources[secret(name)] = &metav1.ObjectMeta{
		Name:            name,
		UID:             version.UID,
		ResourceVersion: version.ResourceVersion,
		Labels:          map[string]string{api.WatchLabel: "true"},
	}
	return s
}

func secret(name string) api.Ref { return api.Ref{Namespace: home, Kind: api.Secret, Name: name} }

func (s *scene) entry(name string) *api.Entry {
	for i, entry := range s.record.Entries {
		if entry.Ref == "secret/"+name {
			return &s.record.Entries[i]
		}
	}
	panic("the record lacks secret/" + name)
}

func (s *scene) Written(name string) *scene {
	s.facts.Sources[secret(name)].ResourceVersion = "2"
	return s
}

func (s *scene) Unwatched(name string) *scene {
	s.facts.Sources[secret(name)].Labels = nil
	s.entry(name).Watch = api.Unwatched
	return s
}

func (s *scene) Deleted(name string) *scene {
	s.facts.Sources[secret(name)] = nil
	return s
}

// Missing has been deleted, and restamp has noted that the pods need it.
func (s *scene) Missing(name string) *scene {
	s.entry(name).Lacking = true
	return s.Deleted(name)
}

// Skipped was created after the pods, under --ignore-created.
func (s *scene) Skipped(name string) *scene {
	s.entry(name).Skipped = true
	return s
}

func (s *scene) Forbidden(name string) *scene {
	delete(s.facts.Sources, secret(name))
	return s
}

func (s *scene) SourceAnnotation(name, key, value string) *scene {
	metav1.SetMetaDataAnnotation(s.facts.Sources[secret(name)], key, value)
	return s
}

func (s *scene) NamespaceAnnotation(key, value string) *scene {
	metav1.SetMetaDataAnnotation(s.facts.Namespace.Meta, key, value)
	return s
}

func (s *scene) Settings(edit func(*Installation)) *scene {
	edit(s.installations.Known[0])
	return s
}

func (s *scene) OutOfScope() *scene {
	return s.Settings(func(i *Installation) { i.Scope.ExcludeNamespaces = []string{home} })
}

// SettingsUnknown is as a tenant sees it whom the webhook has not answered.
func (s *scene) SettingsUnknown() *scene {
	s.installations = Installations{Extensions: extensions()}
	s.facts.OwnNamespace = Namespace{}
	return s
}

func (s *scene) Facts(edit func(*Facts)) *scene {
	edit(&s.facts)
	return s
}

// UnreadyPod belongs to the StatefulSet, whose present revision is "new".
func (s *scene) UnreadyPod(name, revision string) *scene {
	s.facts.StatefulSet = &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: home, UID: "web-uid"},
		Status:     appsv1.StatefulSetStatus{UpdateRevision: "new"},
	}
	s.facts.Pods = append(s.facts.Pods, pods.Of(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name:            name,
		Labels:          map[string]string{appsv1.StatefulSetRevisionLabel: revision},
		OwnerReferences: []metav1.OwnerReference{{UID: "web-uid", Controller: new(true)}},
	}}))
	return s
}

func (s *scene) build(t *testing.T) Facts {
	t.Helper()
	if s.record != nil {
		s.Annotation(api.RecordAnnotation, s.record.String())
	}
	if s.pod.Containers != nil {
		var pod map[string]any
		must(t, json.Unmarshal(encode(t, s.pod), &pod))
		s.Set(strings.Join(s.kind.TemplatePath, ".")+".spec", pod)
	}
	object, err := s.kind.Unmarshal(encode(t, s.object))
	must(t, err)
	s.facts.Standing = s.installations.Standing(object, s.facts.Namespace)
	return s.facts
}

func encode[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
