package source

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

func TestMigrationOfTheFirstReleasesRecords(t *testing.T) {
	const (
		subPath   = `{containers: [{volumeMounts: [{name: v, subPath: a}]}], volumes: [{name: v, configMap: {name: flags}}]}`
		withItems = `{containers: [{volumeMounts: [{name: v, subPath: a}]}],
       volumes: [{name: v, configMap: {name: flags, items: [{key: a, path: a}, {key: b, path: b}]}}]}`
		unmounted = `{containers: [{volumeMounts: [{name: v}]}],
       volumes: [{name: v, configMap: {name: flags, items: [{key: a, path: a}]}}, {name: w, configMap: {name: flags}}]}`
	)
	key, err := digest.NewKey(bytes.Repeat([]byte{1}, digest.KeySize))
	if err != nil {
		t.Fatal(err)
	}
	data := func(a, b, c string) Data {
		return Data{Values: map[string][]byte{"a": []byte(a), "b": []byte(b), "c": []byte(c)}}
	}
	then := data("1", "1", "1")

	for name, test := range map[string]struct {
		pod      string
		recorded KeySet
		now      Data
		wantOwed bool
	}{
		"a whole volume that is as it was":            {pod: subPath, now: then},
		"its mounted key has changed":                 {pod: subPath, now: data("2", "1", "1"), wantOwed: true},
		"another has, which its digest cannot tell":   {pod: subPath, now: data("1", "2", "1"), wantOwed: true},
		"items that are as they were":                 {pod: withItems, recorded: "a,b", now: data("1", "1", "2")},
		"an item has changed":                         {pod: withItems, recorded: "a,b", now: data("2", "1", "1"), wantOwed: true},
		"a volume that no container mounts":           {pod: unmounted, now: then},
		"a later record, and a change to another key": {pod: subPath, recorded: "a", now: data("1", "2", "2")},
		"a later record, and a change to the key":     {pod: subPath, recorded: "a", now: data("2", "1", "1"), wantOwed: true},
	} {
		t.Run(name, func(t *testing.T) {
			var pod corev1.PodSpec
			if err := yaml.UnmarshalStrict([]byte(test.pod), &pod); err != nil {
				t.Fatal(err)
			}
			stored := Use{Ref: flags, Selection: Selection{Keys: test.recorded}}.Entry("ns")
			stored.Digest = Selection{Keys: test.recorded}.Content(key, flags, then).Digest

			use := UsesOf("ns", &pod)[0]
			entry, found := use.Find(&api.Record{Entries: []api.Entry{stored}}, "ns")
			if !found {
				t.Fatal("the entry is lost")
			}

			want := use.Entry("ns")
			want.Digest = Selection{Keys: "a"}.Content(key, flags, test.now).Digest
			if test.wantOwed {
				want.Digest = stored.Digest
			}
			if diff := cmp.Diff(want, use.Migrated(entry, use.Content(key, flags, test.now))); diff != "" {
				t.Error(diff)
			}
		})
	}
}
