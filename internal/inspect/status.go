package inspect

import (
	"maps"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A Status lists the workloads that have opted in.
type Status struct {
	Format    int        `json:"format"`
	Workloads []Workload `json:"workloads"`
	// Holds are all that are in force on these workloads, their sources and their namespaces.
	Holds []Hold `json:"holds,omitempty"`
	// Warnings are about the settings of namespaces.
	Warnings  []string `json:"warnings,omitempty"`
	Unchecked []string `json:"unchecked"`

	// Namespace is the one that was asked about. It is empty for all.
	Namespace string `json:"-"`
}

// An Explanation is all that can be told of one workload.
type Explanation struct {
	Format    int      `json:"format"`
	Workload  Workload `json:"workload"`
	Unchecked []string `json:"unchecked"`
}

// StatusOf sorts the workloads, and gathers their holds.
// It adds those of the namespaces, whether or not they affect a workload yet.
func StatusOf(workloads []Workload, namespaces []Namespace, installations []*Installation, now time.Time) *Status {
	status := &Status{Format: Format, Workloads: append([]Workload{}, workloads...)}
	slices.SortFunc(status.Workloads, func(a, b Workload) int { return a.Compare(b.Name) })

	rules := namespaceRules(namespaces...)
	for _, rule := range rules {
		status.Warnings = api.Union(status.Warnings, namespaceComplaints(rule))
	}

	holds := HoldsOf(rules, now, installations...)
	for _, w := range workloads {
		holds = append(holds, w.Holds...)
	}
	slices.SortStableFunc(holds, func(a, b Hold) int { return a.Compare(b.Name) })
	status.Holds = slices.CompactFunc(holds, func(a, b Hold) bool { return a.Name == b.Name })
	return status
}

// Dependencies is a Status turned round: who depends on what.
type Dependencies struct {
	Format    int          `json:"format"`
	Sources   []Dependency `json:"sources"`
	Unchecked []string     `json:"unchecked"`

	// Namespace is that of the Status.
	Namespace string `json:"-"`
}

// A Dependency is a source and its dependents.
type Dependency struct {
	Name
	Presence   Presence    `json:"presence"`
	Dependents []Dependent `json:"dependents"`
}

// A Dependent is a workload, as it depends on one source.
type Dependent struct {
	Name
	State   State   `json:"state"`
	Trigger Trigger `json:"trigger"`
}

// BySource groups the workloads under their sources.
func (s *Status) BySource() *Dependencies {
	byName := map[Name]*Dependency{}
	for _, w := range s.Workloads {
		for _, use := range w.Sources {
			if byName[use.Name] == nil {
				byName[use.Name] = &Dependency{Name: use.Name, Presence: PresenceUnknown}
			}
			byName[use.Name].add(w, use)
		}
	}
	d := &Dependencies{Format: Format, Sources: []Dependency{}, Unchecked: s.Unchecked, Namespace: s.Namespace}
	for _, name := range slices.SortedFunc(maps.Keys(byName), Name.Compare) {
		d.Sources = append(d.Sources, *byName[name])
	}
	return d
}

// add expects the uses of one workload in a row. It lists the workload once, as watching if any use does.
func (d *Dependency) add(w Workload, use Source) {
	if d.Presence == PresenceUnknown {
		d.Presence = use.Presence
	}
	if d.Presence == Incomplete || d.Presence == Withheld {
		// A missing key or consent is one dependent's matter, and not the source's.
		d.Presence = Present
	}

	last := len(d.Dependents) - 1
	switch {
	case last < 0 || d.Dependents[last].Name != w.Name:
		d.Dependents = append(d.Dependents, Dependent{Name: w.Name, State: w.State, Trigger: use.Trigger})
	case use.Trigger == Watched:
		d.Dependents[last].Trigger = Watched
	}
}
