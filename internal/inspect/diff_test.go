package inspect

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

func TestDiff(t *testing.T) {
	flags := Name{home, "configmap", "flags"}
	data := func(key, value string) source.Data { return source.Data{Values: map[string][]byte{key: []byte(value)}} }
	binary := source.Data{Values: map[string][]byte{"a": {0}}, Binary: []string{"a"}}
	for name, tc := range map[string]struct {
		source        api.Ref
		before, after source.Data
		want          []KeyChange
	}{
		"equal values": {flags.Ref(), data("a", "1"), data("a", "1"), nil},
		"a ConfigMap's values are shown": {
			flags.Ref(), data("a", "1"), data("a", "2"),
			[]KeyChange{{flags, "a", KeyChanged, "--- 1/configmap/flags/a\n+++ live/configmap/flags/a\n@@ -1 +1 @@\n-1\n+2\n"}},
		},
		"binary data is not": {flags.Ref(), data("a", "1"), binary, []KeyChange{{flags, "a", KeyChanged, ""}}},
		"nor is a Secret's":  {db.Ref(), data("a", "1"), data("b", "2"), []KeyChange{{db, "a", KeyRemoved, ""}, {db, "b", KeyAdded, ""}}},
	} {
		t.Run(name, func(t *testing.T) {
			got := Diff{From: "1", To: "live"}
			got.Add(tc.source, tc.before, tc.after)
			if diff := cmp.Diff(tc.want, got.Keys); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
