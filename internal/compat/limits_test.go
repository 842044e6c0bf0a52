package compat_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/bulk"
	"github.com/restamp/restamp/internal/workload"
)

func numbered(format string, n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, format+",", i)
	}
	return list.String()
}

func TestEachLimitIsNamed(t *testing.T) {
	type held struct{ uses, exclusions, complaints int }
	for name, test := range map[string]struct {
		key, value string
		want       held
		limit      string
	}{
		"sources":               {api.IncludeAnnotation, numbered("secret/s%d", 600), held{uses: 500, complaints: 1}, "500 sources"},
		"namespaces":            {api.IncludeAnnotation, numbered("n%d/secret/s", 30), held{uses: 10, complaints: 1}, "10 other namespaces"},
		"Wave's namespaces":     {waveExtras, numbered("n%d/s", 30), held{uses: 10, complaints: 1}, "10 other namespaces"},
		"exclusions":            {api.ExcludeAnnotation, numbered("cm/s%d", 20_000), held{exclusions: 1000, complaints: 1}, "1000 items"},
		"wildcards":             {api.ExcludeAnnotation, numbered("cm/*%d", 17), held{exclusions: 16, complaints: 1}, "16 patterns"},
		"unreadable items":      {api.IncludeAnnotation, numbered("%d", 40_000), held{complaints: 10}, "1000 items"},
		"Reloader's names":      {reloadSecrets, strings.Repeat("s,", 2000), held{uses: 1, complaints: 1}, "1000 items"},
		"Reloader's patterns":   {reloadSecrets, numbered("s%d.*", 17), held{complaints: 1}, "16 patterns"},
		"a pattern's size":      {reloadSecrets, "(ab{30}){30}c{500}", held{complaints: 1}, "1024 characters"},
		"a window":              {api.WindowAnnotation, strings.Repeat("Mon,", 200), held{complaints: 1}, "512 characters"},
		"Reloader's exclusions": {excludeSecrets, numbered("s%d", 2000), held{complaints: 1}, "1000 items"},
	} {
		t.Run(name, func(t *testing.T) {
			o := parse(t, `{metadata: {namespace: ns}}`)
			// Exclusions are kept only beside a pattern.
			o.Metadata.Annotations = map[string]string{waveUpdate: "true", "configmap.reloader.stakater.com/reload": "a.*", test.key: test.value}
			view, err := o.View(withPeers(workload.Terms{Modes: workload.Modes{Reloader: true, Wave: true}}))
			if err != nil {
				t.Fatal(err)
			}
			if got := (held{len(view.Uses), reflect.ValueOf(view).Elem().FieldByName("exclusions").Len(), len(view.Complaints)}); got != test.want || !strings.Contains(view.Complaints[0], test.limit) {
				t.Errorf("got %+v and %q, want %+v and %q", got, view.Complaints, test.want, test.limit)
			}
		})
	}
}

func TestBulkyWorkloadIsNotDecoded(t *testing.T) {
	items := "[" + strings.Repeat("{},", 40_000) + "{}]"
	custom, err := workload.ParseKind("CloneSet.apps.kruise.io")
	if err != nil {
		t.Fatal(err)
	}
	for kind, template := range map[*workload.Kind]string{workload.Kinds()[0]: `{"spec":{"containers":` + items + `}}`, custom: `{"metadata":{"ownerReferences":` + items + `}}`} {
		o, err := kind.Unmarshal([]byte(`{"metadata":{"name":"web"},"spec":{"template":` + template + `}}`))
		if err != nil || o.Metadata.Name != "web" {
			t.Fatalf("the metadata was not read: %v", err)
		}
		if _, err := o.View(workload.Terms{}); !errors.Is(err, bulk.ErrTooBulky) {
			t.Errorf("%.40s: got %v", template, err)
		}
	}
}
