// Package apitest builds objects, and serves them from memory. It is for the tests in which the API server is not
// the point.
package apitest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// Home is the namespace of an object that names no other.
const Home = "shop"

// An Object is a manifest. Each method returns a changed copy, so that the cases of a table can share one.
type Object struct {
	manifest *unstructured.Unstructured
}

// Fields are the value of a nested field.
type Fields = map[string]any

func newObject(apiVersion, kind, name string) Object {
	manifest := &unstructured.Unstructured{Object: Fields{"apiVersion": apiVersion, "kind": kind}}
	manifest.SetNamespace(Home)
	manifest.SetName(name)
	manifest.SetUID(types.UID(name + "-uid"))
	manifest.SetResourceVersion("1")
	return Object{manifest}
}

func newWorkload(apiVersion, kind, name string) Object {
	return newObject(apiVersion, kind, name).
		Label(api.EnabledLabel, "true").
		Set("spec.selector.matchLabels.app", name).
		Set("spec.template.spec.containers", []Fields{{"name": "app"}})
}

// Deployment has opted in.
func Deployment(name string) Object { return newWorkload("apps/v1", "Deployment", name) }

// StatefulSet has opted in.
func StatefulSet(name string) Object { return newWorkload("apps/v1", "StatefulSet", name) }

// DaemonSet has opted in.
func DaemonSet(name string) Object { return newWorkload("apps/v1", "DaemonSet", name) }

// Rollout is Argo's, and has opted in.
func Rollout(name string) Object { return newWorkload(argoVersion, "Rollout", name) }

// ConfigMap is watched.
func ConfigMap(name string) Object {
	return newObject("v1", "ConfigMap", name).Label(api.WatchLabel, "true").Set("data.key", "first")
}

// Pod belongs to nobody.
func Pod(name string) Object { return newObject("v1", "Pod", name) }

// ReplicaSet is a revision of the owner, with its present template.
func ReplicaSet(name string, owner Object) Object {
	return newObject("apps/v1", "ReplicaSet", name).OwnedBy(owner).Set("spec.template", owner.template())
}

// ControllerRevision is a revision of the owner, with its present template.
func ControllerRevision(name string, owner Object) Object {
	return newObject("apps/v1", "ControllerRevision", name).OwnedBy(owner).Set("data.spec.template", owner.template())
}

func (o Object) template() any {
	template, _, err := unstructured.NestedFieldNoCopy(o.manifest.Object, "spec", "template")
	must(err)
	return template
}

// Namespace has no labels.
func Namespace(name string) Object { return newObject("v1", "Namespace", name).In("") }

// Set gives a value to the field at a path with dots. Nil removes the field.
func (o Object) Set(path string, value any) Object { return o.set(strings.Split(path, "."), value) }

func (o Object) set(path []string, value any) Object {
	changed := o.manifest.DeepCopy()
	if value == nil {
		unstructured.RemoveNestedField(changed.Object, path...)
		return Object{changed}
	}
	var plain any
	must(json.Unmarshal(encode(value), &plain))
	must(unstructured.SetNestedField(changed.Object, plain, path...))
	return Object{changed}
}

// In moves it to another namespace.
func (o Object) In(namespace string) Object { return o.Set("metadata.namespace", namespace) }

// Label sets one.
func (o Object) Label(key, value string) Object {
	return o.set([]string{"metadata", "labels", key}, value)
}

// Unlabelled has no labels, and so has not opted in or is not watched.
func (o Object) Unlabelled() Object { return o.Set("metadata.labels", nil) }

// Annotation sets one.
func (o Object) Annotation(key, value string) Object {
	return o.set([]string{"metadata", "annotations", key}, value)
}

// PodAnnotation sets one on the pod template.
func (o Object) PodAnnotation(key, value string) Object {
	return o.set([]string{"spec", "template", "metadata", "annotations", key}, value)
}

// EnvFrom has the workload consume these ConfigMaps, and no others.
func (o Object) EnvFrom(configMaps ...string) Object {
	var envFrom []Fields
	for _, name := range configMaps {
		envFrom = append(envFrom, Fields{"configMapRef": Fields{"name": name}})
	}
	return o.Set("spec.template.spec.containers", []Fields{{"name": "app", "envFrom": envFrom}})
}

// TemplateFrom has a Rollout run the template of a Deployment.
func (o Object) TemplateFrom(deployment string) Object {
	return o.Set("spec.template", nil).Set("spec.workloadRef", Fields{"kind": "Deployment", "name": deployment})
}

// Record gives the workload one, and fills in what every record has.
func (o Object) Record(record api.Record) Object {
	record.Format, record.Key = api.RecordFormat, "key"
	record.Entries = append([]api.Entry{}, record.Entries...)
	return o.Annotation(api.RecordAnnotation, record.String())
}

// OwnedBy gives a pod its controller, and the label that this selects by.
func (o Object) OwnedBy(owner Object) Object {
	reference := Fields{"name": owner.manifest.GetName(), "uid": owner.manifest.GetUID(), "controller": true}
	return o.Label("app", owner.manifest.GetName()).Set("metadata.ownerReferences", []Fields{reference})
}

// ID names the workload, among the kinds of an installation.
func (o Object) ID(kinds []*workload.Kind) workload.ID {
	own := o.manifest.GroupVersionKind()
	i := slices.IndexFunc(kinds, func(kind *workload.Kind) bool { return kind.Is(own.Group, own.Kind) })
	return workload.ID{Kind: kinds[i], Namespace: o.manifest.GetNamespace(), Name: o.manifest.GetName()}
}

// Workload decodes it as restamp does.
func (o Object) Workload(t *testing.T, kinds []*workload.Kind) *workload.Object {
	t.Helper()
	object, err := o.ID(kinds).Kind.Unmarshal(encode(o.manifest))
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// View reduces the workload as the watcher does.
func (o Object) View(t *testing.T, kinds []*workload.Kind, terms workload.Terms) *workload.View {
	t.Helper()
	view, err := o.Workload(t, kinds).View(terms)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func (o Object) resource() string { return strings.ToLower(o.manifest.GetKind()) + "s" }

func encode(value any) []byte {
	text, err := json.Marshal(value)
	must(err)
	return text
}

// must is for what only a mistake in a test can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
