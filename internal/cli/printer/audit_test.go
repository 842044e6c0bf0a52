package printer

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/restamp/restamp/internal/audit"
	"github.com/restamp/restamp/internal/inspect"
)

func TestAnAuditShowsAnOwnersNameAsText(t *testing.T) {
	t.Setenv("COLUMNS", "80")
	report := &audit.Report{
		Summary: audit.Summary{Pods: 12, Workloads: 11, InDoubt: 1, Fresh: 10},
		Sources: []audit.SourceReport{{
			Name: inspect.Name{Namespace: "shop", Kind: "secret", Name: "db"},
			Findings: []audit.Finding{{
				// The API server does not check the name in an owner reference.
				Owner:   inspect.Name{Namespace: "shop", Kind: "daemonset", Name: "\x1b[2J"},
				Verdict: audit.InDoubt,
				Message: "It was written.",
				Via:     []audit.Via{audit.Variable, audit.SubPath},
				Pods:    []audit.PodReport{{Name: "a", Containers: []string{"app", "proxy"}}},
				Remedy:  "Restart it.",
				Command: "kubectl rollout restart 'daemonset/\x1b[2J'",
			}},
		}},
		Unchecked: []string{"every configmap"},
	}
	const want = `shop/secret/db
  daemonset/\x1b[2J: in doubt
    Pods:  a (app, proxy)
    Via:   a variable and a subPath
    Why:   It was written.
    Mend:  Restart it.
           kubectl rollout restart 'daemonset/\x1b[2J'

Workloads that consume this config: 11. Their pods: 12.
  1   in doubt
  10  fresh

Not checked:
  every configmap
`
	var out strings.Builder
	if err := (&Printer{Out: &out, Format: Text}).Audit(report); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("the text (-want +got):\n%s", diff)
	}
}
