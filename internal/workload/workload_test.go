package workload

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

func parse(t *testing.T, text string) *Object {
	t.Helper()
	o := Object{Kind: Kinds()[0]}
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return &o
}

func TestView(t *testing.T) {
	view, err := parse(t, `
metadata:
  namespace: ns
  labels: {restamp.io/enabled: "Yes", restamp.io/watch: "true"}
  annotations:
    restamp.io/include: cm/flags, db
    restamp.io/exclude: volumes
spec:
  template:
    metadata:
      labels: {restamp.io/enabled: "true"}
      annotations: {restamp.io/settle: 1m, restamp.io/exclude: volumes}
    spec:
      containers: [{volumeMounts: [{name: v}]}]
      volumes: [{name: v, secret: {secretName: tls, optional: true}}]
`).View(Terms{})
	if err != nil {
		t.Fatal(err)
	}
	uses := []source.Use{
		{Ref: api.Ref{Namespace: "ns", Kind: api.ConfigMap, Name: "flags"}, Via: source.Include},
		{Ref: api.Ref{Namespace: "ns", Kind: api.Secret, Name: "tls"}, Via: source.Volume, Excluded: true},
	}
	complaints := []string{
		`restamp.io/include: cannot read "db": write "secret/NAME", "configmap/NAME" or "NAMESPACE/secret/NAME"`,
		`"restamp.io/settle" has no effect: move it to the workload's own metadata.annotations`,
	}
	if diff := cmp.Diff(uses, view.Uses) + cmp.Diff(complaints, view.Complaints); diff != "" || view.Enrolment != In {
		t.Errorf("enrolment %d\n%s", view.Enrolment, diff)
	}
}

func TestSameTemplate(t *testing.T) {
	stored := parse(t, `spec: {template: {metadata: {annotations: {restamp.io/hash: a}}, spec: {future: 1}}}`)
	for text, want := range map[string]bool{
		`spec: {replicas: 2, template: {spec: {future: 1}}}`:                                   true,
		`spec: {template: {metadata: {annotations: {restamp.io/hash: b}}, spec: {future: 1}}}`: true,
		`spec: {template: {spec: {future: 2}}}`:                                                false,
		`spec: {template: {metadata: {annotations: {restarted: now}}, spec: {future: 1}}}`:     false,
	} {
		if got := stored.TemplateSum() == parse(t, text).TemplateSum(); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestSpecWritten(t *testing.T) {
	got := parse(t, `
metadata:
  creationTimestamp: "2030-01-01T00:00:00Z"
  managedFields:
    - {manager: helm, time: "2030-01-02T00:00:00Z", fieldsV1: {f:spec: {f:template: {}}}}
    - {manager: kubectl-label, time: "2030-01-03T00:00:00Z", fieldsV1: {f:metadata: {}}}
    - {manager: restamp, time: "2030-01-04T00:00:00Z", fieldsV1: {f:spec: {f:template: {}}}}
`).SpecWritten()
	if want := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyTheStatusLeavesTheSettingsTheSame(t *testing.T) {
	status := []string{
		"ResourceVersion", "Generation", "SpecWritten", "Progress", "Counts", "Unavailable", "Busy", "RecordRoom",
		"Record", "RecordErr",
	}
	for field := range reflect.TypeFor[View]().Fields() {
		if !field.IsExported() {
			continue
		}
		var edited View
		fill(reflect.ValueOf(&edited).Elem().FieldByIndex(field.Index))
		if same := edited.SameSettings(&View{}); same != slices.Contains(status, field.Name) {
			t.Errorf("with another %s, the settings are the same: %t", field.Name, same)
		}
	}
}

// fill gives a value that is not zero. It leaves an interface alone.
func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case v.Kind() == reflect.Struct:
		fill(v.Field(0))
	}
}
