package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// A groupKey is what the consumers in one finding share.
type groupKey struct {
	source  api.Ref
	owner   inspect.Name
	verdict pods.Verdict
	reason  Reason
	// refreshed is whether the kubelet keeps the files up to date.
	refreshed, terminating bool
}

// A group is a finding in the making.
type group struct {
	groupKey
	workload *workloadFacts
	at       api.Second
	via      source.Via
	pods     []PodReport
}

// file relies on the observations of one pod coming together.
func (a *Audit) file(o observation) {
	if o.fresh() {
		a.worsen(o.owner, fresh)
		return
	}
	_, immutable := a.holders[o.source]
	frozen := immutable || slices.Contains([]Reason{Pinned, Missing, CachedOnNode}, o.reason)
	key := groupKey{
		source:      o.source,
		owner:       o.owner,
		verdict:     o.verdict,
		reason:      o.reason,
		refreshed:   o.via == source.Volume && !frozen,
		terminating: o.terminating,
	}
	a.worsen(o.owner, key.standing())

	g := a.groups[key]
	if g == nil {
		g = &group{groupKey: key, workload: o.workload}
		a.groups[key] = g
	}
	g.at = max(g.at, o.at)
	g.via |= o.via
	if len(g.pods) == 0 || g.pods[len(g.pods)-1].Name != o.pod {
		g.pods = append(g.pods, PodReport{Name: o.pod, Node: o.node})
	}
	if last := &g.pods[len(g.pods)-1]; !slices.Contains(last.Containers, o.container) {
		last.Containers = append(last.Containers, o.container)
	}
}

func (a *Audit) sourceReports() []SourceReport {
	reports := []SourceReport{}
	for _, g := range slices.SortedFunc(maps.Values(a.groups), (*group).compare) {
		name := inspect.SourceName(g.source)
		if len(reports) == 0 || reports[len(reports)-1].Name != name {
			report := SourceReport{Name: name}
			if s, exists := a.sources[g.source]; exists {
				report.Written = s.written("").Time()
			}
			reports = append(reports, report)
		}
		last := &reports[len(reports)-1]
		last.Findings = append(last.Findings, a.finding(g))
	}
	return reports
}

// compare puts the worst of an owner's findings first.
func (g *group) compare(other *group) int {
	return cmp.Or(
		g.source.Compare(other.source),
		g.owner.Compare(other.owner),
		cmp.Compare(other.standing(), g.standing()),
		cmp.Compare(g.reason, other.reason),
		cmp.Compare(g.via, other.via),
		cmp.Compare(g.pods[0].Name, other.pods[0].Name),
	)
}

func (a *Audit) finding(g *group) Finding {
	slices.SortFunc(g.pods, func(a, b PodReport) int { return strings.Compare(a.Name, b.Name) })
	f := Finding{
		Owner:       g.owner,
		Verdict:     InDoubt,
		Reason:      g.reason,
		Message:     g.message(),
		Refreshed:   g.refreshed,
		Terminating: g.terminating,
		Pods:        g.pods,
	}
	if g.verdict == pods.Stale {
		f.Verdict = Stale
	}
	for _, way := range []struct {
		bit  source.Via
		name Via
	}{{source.Env, Variable}, {source.SubPath, SubPath}, {source.Volume, Volume}} {
		if g.via&way.bit != 0 {
			f.Via = append(f.Via, way.name)
		}
	}
	f.Remedy, f.Command = a.remedy(g)
	return f
}
