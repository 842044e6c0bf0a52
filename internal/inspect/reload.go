package inspect

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/action/reload"
	"github.com/restamp/restamp/internal/source"
)

// A Reload is one that has yet to complete.
type Reload struct {
	// ConfirmAfter is when the pods are called once more.
	ConfirmAfter time.Time `json:"confirmAfter"`
	// Pods is empty if they could not be listed.
	Pods []ReloadingPod `json:"pods"`
}

// A ReloadingPod says how far a reload has got with one pod.
type ReloadingPod struct {
	Name  string       `json:"name"`
	Stage reload.Stage `json:"stage"`
	// Detail is prose.
	Detail string `json:"detail,omitempty"`
}

// IsReloading reports whether the workload's description goes by its pods, so that [Facts] need Staying.
func IsReloading(s Standing) bool { return s.Record().LastRollout().Reloading() }

func reloadOf(f Facts) *Reload {
	if !IsReloading(f.Standing) {
		return nil
	}
	last := f.Record().LastRollout()
	r := &Reload{ConfirmAfter: last.Reload.ConfirmAfter, Pods: []ReloadingPod{}}
	for _, pod := range reload.Survey(f.Staying, last) {
		r.Pods = append(r.Pods, ReloadingPod{Name: pod.Name, Stage: pod.Stage, Detail: pod.Trouble()})
	}
	return r
}

// reloadDetail says how far it has got.
func reloadDetail(f Facts) string {
	last := f.Record().LastRollout()
	if f.PodsUnlisted != "" {
		return "its pods reload in place"
	}
	all := reload.Survey(f.Staying, last)
	if at, awaits := reload.Awaits(all, last, f.Now); awaits {
		return reload.Summary(all) + ", and do so once more at " + at.Format(time.RFC3339) + " in case a kubelet was late"
	}
	return reload.Summary(all)
}

// reloadFailure has the verdict on a reload that has failed.
func reloadFailure(f Facts) verdict {
	detail := "its reload has stopped"
	command := Kubectl(f.Name(), "describe")
	if pod, found := reload.Failed(reload.Survey(f.Staying, f.Record().LastRollout())); found {
		detail += ", since " + pod.Trouble()
		command = Kubectl(Name{Namespace: pod.Namespace, Kind: "pod", Name: pod.Name}, "logs")
	}
	return verdict{Failed, detail, []Trouble{{reasonRolloutFailed, detail + ": " + reload.Remedy, command}}}
}

// reloads reports whether a change to the use's keys would be reloaded, as far as the source and the pods' spec go.
func reloads(f Facts, use source.Use) bool {
	entry, _ := use.Find(f.Record(), f.View.Namespace)
	_, pinned := f.View.Pins.Parse().Find(entry)
	// Where a variable takes only some of the keys, that use speaks for them.
	takesTheKeysToo := func(other source.Use) bool {
		shared := func(key string) bool { return slices.Contains(other.Keys.List(), key) }
		overlaps := other.Keys == "" || slices.ContainsFunc(use.Keys.List(), shared)
		return other.Ref == use.Ref && !other.Reloads && !other.Excluded && overlaps
	}
	return use.Reloads && !pinned && !entry.Immutable && !slices.ContainsFunc(f.View.Uses, takesTheKeysToo)
}
