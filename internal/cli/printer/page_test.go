package printer

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPageWrapsProseAndNeverACommand(t *testing.T) {
	p := &page{width: 50}
	p.row(0, "web", "due", "held by the namespace until the end of the long weekend")
	p.row(0, "db", "current", "-")
	p.verbatim(2, "kubectl restamp release namespace/a-name-that-is-far-too-long")
	p.row(0, "a-workload-with-a-very-long-name", "too little room is left beside it")
	want := `web  due      held by the namespace until the end
              of the long weekend
db   current  -
  kubectl restamp release namespace/a-name-that-is-far-too-long
a-workload-with-a-very-long-name
    too little room is left beside it
`
	if diff := cmp.Diff(want, p.String()); diff != "" {
		t.Error(diff)
	}
}
