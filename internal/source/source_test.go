package source

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/api"
)

var (
	db    = api.Ref{Namespace: "ns", Kind: api.Secret, Name: "db"}
	flags = api.Ref{Namespace: "ns", Kind: api.ConfigMap, Name: "flags"}
)

func TestUsesOf(t *testing.T) {
	for name, test := range map[string]struct {
		pod  string
		want []Use
	}{
		"keys from containers and init containers join": {
			pod: `{initContainers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: b}}}]}],
       containers: [{env: [{value: x}, {valueFrom: {secretKeyRef: {name: db, key: a}}}, {valueFrom: {secretKeyRef: {name: db, key: c, optional: true}}}]}]}`,
			want: []Use{{Ref: db, Selection: Selection{Keys: "a,b,c", Needs: "a,b"}, Via: Env, Required: true, Gates: true}},
		},
		"envFrom takes all keys, and still needs the named one": {
			pod:  `{containers: [{envFrom: [{configMapRef: {name: flags, optional: true}}], env: [{valueFrom: {configMapKeyRef: {name: flags, key: a}}}]}]}`,
			want: []Use{{Ref: flags, Selection: Selection{Needs: "a", NeedsText: "a"}, Via: Env, Required: true, Gates: true}},
		},
		"one container can start without it": {
			pod:  `{containers: [{envFrom: [{secretRef: {name: db}}]}, {envFrom: [{secretRef: {name: db, optional: true}}]}]}`,
			want: []Use{{Ref: db, Via: Env, Required: true}},
		},
		"volumes and projections": {
			pod: `{containers: [{volumeMounts: [{name: a}, {name: b}]}], volumes: [{name: a, configMap: {name: flags, optional: true}},
                 {name: b, projected: {sources: [{secret: {name: db, items: [{key: k}]}}, {downwardAPI: {}}]}}]}`,
			want: []Use{{Ref: flags, Via: Volume}, {Ref: db, Selection: Selection{Keys: "k", Needs: "k"}, Via: Volume, Required: true, Gates: true}},
		},
		"what is refreshed stays apart from what is read once": {
			pod: `{containers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: a}}}], volumeMounts: [{name: v}]}], volumes: [{name: v, secret: {secretName: db}}]}`,
			want: []Use{
				{Ref: db, Via: Volume, Required: true, Gates: true},
				{Ref: db, Selection: Selection{Keys: "a", Needs: "a"}, Via: Env, Required: true, Gates: true},
			},
		},
		"a subPath is read once": {
			pod:  `{containers: [{volumeMounts: [{name: v, subPath: f}]}], volumes: [{name: v, configMap: {name: flags}}]}`,
			want: []Use{{Ref: flags, Selection: Selection{Keys: "f", FormerKeys: allKeys}, Via: SubPath, Required: true, Gates: true}},
		},
		"a subPath shows the items below it, and the volume needs all": {
			pod: `{containers: [{volumeMounts: [{name: v, subPath: ./dir/}]}],
       volumes: [{name: v, configMap: {name: flags, items: [{key: a, path: dir/a}, {key: b, path: dirt}]}}]}`,
			want: []Use{{Ref: flags, Selection: Selection{Keys: "a", Needs: "a,b", FormerKeys: "a,b"}, Via: SubPath, Required: true, Gates: true}},
		},
		"a projected source that no subPath shows is needed, and rolls nothing": {
			pod: `{containers: [{volumeMounts: [{name: v, subPath: f}]}],
       volumes: [{name: v, projected: {sources: [{secret: {name: db, items: [{key: k, path: g}]}}]}}]}`,
			want: []Use{{Ref: db, Selection: Selection{Keys: "k", Needs: "k"}, Via: SubPath, Required: true, Gates: true, Excluded: true}},
		},
		"an expression, or a second mount, may show any key": {
			pod: `{containers: [{volumeMounts: [{name: v, subPathExpr: $(F)}, {name: w, subPath: f}, {name: w}]}],
       volumes: [{name: v, configMap: {name: flags}}, {name: w, secret: {secretName: db}}]}`,
			want: []Use{{Ref: flags, Via: SubPath, Required: true, Gates: true}, {Ref: db, Via: SubPath, Required: true, Gates: true}},
		},
		"a volume that nothing mounts does not count": {pod: `{containers: [{}], volumes: [{name: v, secret: {secretName: db}}]}`},
		"pull secrets and impossible names do not count": {
			pod: `{imagePullSecrets: [{name: db}], containers: [{envFrom: [{secretRef: {name: "../x"}}, {secretRef: {}}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var pod corev1.PodSpec
			if err := yaml.UnmarshalStrict([]byte(test.pod), &pod); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, UsesOf("ns", &pod)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestExclusion(t *testing.T) {
	for _, test := range []struct {
		text string
		use  Use
		want bool
	}{
		{"secret/db", Use{Ref: db}, true},
		{"secret/d", Use{Ref: db}, false},
		{"Secrets/d*", Use{Ref: db}, true},
		{"configmap/*", Use{Ref: db}, false},
		{"secret/*", Use{Ref: api.Ref{Namespace: "other", Kind: api.Secret, Name: "db"}}, false},
		{"other/secret/*", Use{Ref: api.Ref{Namespace: "other", Kind: api.Secret, Name: "db"}}, true},
		{"volumes", Use{Via: Volume}, true},
		{"Volumes", Use{Via: Volume | Env}, false},
		{"volumes", Use{Via: SubPath}, false},
	} {
		excludes, err := ParseExclusion(test.text, "ns")
		if err != nil || excludes.Matches(test.use) != test.want {
			t.Errorf("%q on %+v: want %v, got the opposite or %v", test.text, test.use, test.want, err)
		}
	}
	for _, text := range []string{"db", "secret/[a", "pod/*"} {
		if _, err := ParseExclusion(text, "ns"); err == nil {
			t.Errorf("ParseExclusion(%q) succeeded", text)
		}
	}
}

func TestWatch(t *testing.T) {
	for _, test := range []struct {
		selector, labels string
		want             api.Watch
		complaints       int
	}{
		{"restamp.io/watch", "restamp.io/watch=Yes", api.Watched, 0},
		{"restamp.io/watch", "", api.Unwatched, 0},
		{"restamp.io/watch", "restamp.io/watch=ture", api.Watched, 1},
		{"restamp.io/watch", "restamp.io/wach=true", api.Unwatched, 1},
		{"", "restamp.io/watch=false", api.Never, 0},
		{"owner!=helm", "owner=helm", api.Unwatched, 0},
		{"owner!=helm", "owner=helm,restamp.io/watch=no", api.Never, 0},
	} {
		selector, _ := labels.Parse(test.selector)
		set, _ := labels.ConvertSelectorToLabelsMap(test.labels)
		if got := MetaOf(&metav1.ObjectMeta{Labels: set}, selector); got.Watch != test.want || len(got.Complaints) != test.complaints {
			t.Errorf("%+v: got %q and %q", test, got.Watch, got.Complaints)
		}
	}
}

func TestWrittenIgnoresManagersOfMetadata(t *testing.T) {
	at := func(second int64) *metav1.Time { return new(metav1.Unix(second, 0)) }
	meta := MetaOf(&metav1.ObjectMeta{CreationTimestamp: *at(1), ManagedFields: []metav1.ManagedFieldsEntry{
		{Time: at(2), FieldsV1: metav1.NewFieldsV1(`{"f:data":{}}`)},
		{Time: at(3), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{}}`)},
	}}, labels.Everything())
	if !meta.Written.Equal(time.Unix(2, 0)) || meta.Untouched {
		t.Errorf("got %+v, want written at second 2, and touched", meta)
	}
}

func FuzzRef(f *testing.F) {
	f.Add("other/Secrets/ca.crt")
	f.Add("cm/cache-*")
	f.Fuzz(func(t *testing.T, text string) {
		excludes, exclusionErr := ParseExclusion(text, "ns")
		ref, err := api.ParseRef(text, "ns")
		if err != nil {
			return
		}
		if again, err := api.ParseRef(ref.From("ns"), "ns"); err != nil || again != ref {
			t.Errorf("%v came back as %v, %v", ref, again, err)
		}
		if exclusionErr != nil || !excludes.Matches(Use{Ref: ref}) {
			t.Errorf("%q does not exclude itself: %v", text, exclusionErr)
		}
	})
}

func TestMetaKeepsLittleOfAnyAnnotations(t *testing.T) {
	object := &metav1.ObjectMeta{Annotations: map[string]string{"restamp.io/allow-namespaces": strings.Repeat("a,", 50_000)}}
	for i := range 1000 {
		object.Annotations[fmt.Sprint("restamp.io/", i)] = ""
	}
	meta := MetaOf(object, labels.Everything())
	if len(meta.Consent) != 1000 || len(meta.Complaints) != 11 || !strings.Contains(meta.Complaints[10], "1000 items") {
		t.Errorf("got %d namespaces, and the complaints %q", len(meta.Consent), meta.Complaints)
	}
}
