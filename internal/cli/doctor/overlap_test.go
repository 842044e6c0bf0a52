package doctor

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestDisjoint(t *testing.T) {
	for _, test := range []struct {
		a, b string
		want bool
	}{
		{"", "", false},
		{"shard=a", "", false},
		{"shard=a", "team=b", false},
		{"shard=a", "shard=b", true},
		{"shard", "!shard", true},
		{"shard=a", "shard!=a", true},
		{"shard!=a", "shard,shard!=b", false},
		{"shard in (a,b)", "shard in (b,c)", false},
		{"team=x,shard in (a,b)", "team=x,shard notin (a,b)", true},
	} {
		a, errA := labels.Parse(test.a)
		b, errB := labels.Parse(test.b)
		if errA != nil || errB != nil {
			t.Fatal(errA, errB)
		}
		if got := disjoint(a, b); got != test.want {
			t.Errorf("disjoint(%q, %q) = %t, want %t", test.a, test.b, got, test.want)
		}
	}
}
