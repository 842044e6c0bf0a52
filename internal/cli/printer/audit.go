package printer

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/audit"
)

// Audit prints the findings under their sources, and then the counts.
func (p *Printer) Audit(r *audit.Report) error { return write(p, r, layOutAudit) }

func layOutAudit(p *page, r *audit.Report) {
	for _, source := range r.Sources {
		p.row(0, source.From(r.Namespace))
		for _, finding := range source.Findings {
			layOutAuditFinding(p, finding)
		}
		p.row(0, "")
	}
	layOutAuditSummary(p, r)
	p.list(uncheckedTitle, r.Unchecked)
	p.list("Not covered:", r.NotCovered)
}

func layOutAuditFinding(p *page, f audit.Finding) {
	verdict := strings.ReplaceAll(string(f.Verdict), "-", " ")
	if f.Terminating {
		verdict += ", terminating"
	}
	p.row(2, withDetail(f.Owner.Local(), verdict))
	p.row(4, "Pods:", auditedPods(f.Pods, p.wide))
	p.row(4, "Via:", auditedWays(f))
	p.row(4, "Why:", f.Message)
	p.row(4, "Mend:", f.Remedy)
	p.verbatim(4+len("Mend:")+gap, string(f.Command))
}

// auditedPods names the first few pods or, if wide, all of them and their nodes.
func auditedPods(pods []audit.PodReport, wide bool) string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Name + " (" + strings.Join(pod.Containers, ", ") + ")"
		if wide {
			names[i] += " on " + pod.Node
		}
	}
	if wide {
		return strings.Join(names, ", ")
	}
	return advice.Names(names)
}

func auditedWays(f audit.Finding) string {
	if f.Refreshed {
		return "a volume that the kubelet refreshes"
	}
	words := map[audit.Via]string{audit.Variable: "a variable", audit.SubPath: "a subPath", audit.Volume: "a volume"}
	ways := make([]string, len(f.Via))
	for i, via := range f.Via {
		ways[i] = words[via]
	}
	return strings.Join(ways, " and ")
}

func layOutAuditSummary(p *page, r *audit.Report) {
	s := r.Summary
	switch {
	case s.Workloads > 0:
		p.row(0, fmt.Sprintf("Workloads that consume this config: %d. Their pods: %d.", s.Workloads, s.Pods))
	case r.Pass:
		p.row(0, "No running container consumes this config.")
	default:
		p.row(0, "Found no container that consumes this config.")
	}
	for _, line := range []struct {
		count int
		text  string
	}{
		{s.Stale, "stale"},
		{s.InDoubt, "in doubt"},
		{s.Refreshed, "in doubt only about volumes that the kubelet refreshes"},
		{s.SameSecond, "in doubt only because a source was written in the same second as a pod was created"},
		{s.Unchecked, "not checked"},
		{s.Fresh, "fresh"},
	} {
		if line.count > 0 {
			p.row(2, strconv.Itoa(line.count), line.text)
		}
	}
}
