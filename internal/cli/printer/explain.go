package printer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
)

// Explanation prints one workload's state, sources and troubles.
func (p *Printer) Explanation(e *inspect.Explanation) error { return write(p, e, layOutExplanation) }

// Preview prints who would roll for each key of a source.
func (p *Printer) Preview(v *inspect.Preview) error { return write(p, v, layOutPreview) }

func layOutExplanation(p *page, e *inspect.Explanation) {
	w := e.Workload
	layOutFields(p, w)

	if len(w.Sources) == 0 {
		p.heading("It consumes no ConfigMap or Secret.")
	} else {
		p.heading("Sources:")
	}
	for _, source := range w.Sources {
		p.row(2, source.From(w.Namespace), describeUse(source))
	}

	layOutReload(p, w.Reload)
	layOutStalePods(p, w)

	if len(w.Troubles) > 0 {
		p.heading("Troubles:")
	}
	for _, trouble := range w.Troubles {
		p.row(2, withDetail(trouble.Reason, trouble.Message))
		p.verbatim(4, string(trouble.Command))
	}
	p.list(uncheckedTitle, e.Unchecked)
}

// podsShown keeps the list of a large workload's pods short.
const podsShown = 20

func layOutReload(p *page, reload *inspect.Reload) {
	if reload == nil || len(reload.Pods) == 0 {
		return
	}
	p.heading("The reload, by pod:")
	for _, pod := range reload.Pods[:min(len(reload.Pods), podsShown)] {
		p.row(2, pod.Name, withDetail(pod.Stage, pod.Detail))
	}
	layOutRest(p, len(reload.Pods))
}

func layOutStalePods(p *page, w inspect.Workload) {
	if len(w.StalePods) > 0 {
		p.heading("Pods that are stale or in doubt:")
	}
	for _, pod := range w.StalePods[:min(len(w.StalePods), podsShown)] {
		p.row(2, pod.Name, pod.Source.From(w.Namespace), withDetail(pod.Verdict, pod.Why))
	}
	layOutRest(p, len(w.StalePods))
}

func layOutRest(p *page, pods int) {
	if pods > podsShown {
		p.verbatim(2, fmt.Sprintf("and %d more, which -o json lists", pods-podsShown))
	}
}

func layOutFields(p *page, w inspect.Workload) {
	p.field("Workload", w.Local()+" in namespace "+w.Namespace)
	if w.TemplateFrom != nil {
		p.field("Template", "in "+w.TemplateFrom.From(w.Namespace))
	}
	p.field("State", withDetail(w.State.Word(), w.Detail))
	p.field("Installation", w.Installation)
	if w.Due != nil && !w.Due.Since.IsZero() {
		p.field("Waiting since", w.Due.Since.Format(time.RFC3339))
	}
	if w.Window != nil {
		p.field("Window", describeWindow(*w.Window))
	}
	p.field("Rolls after", inspect.JoinNames(w.After, w.Namespace))
	if last := w.LastRollout; last != nil {
		causes := cmp.Or(inspect.JoinNames(last.For, w.Namespace), none)
		if last.Reload {
			causes += ", as a reload"
		}
		p.field("Last rollout", last.At.Format(time.RFC3339)+", for "+causes)
		p.field("Last Job", last.Job)
	}
	p.field("Last cause", w.ChangeCause)
	for _, change := range w.Changes {
		p.field("What changed", change.Text)
	}
}

func describeWindow(window inspect.Window) string {
	if window.Opens.IsZero() {
		return window.Times + "; it is open"
	}
	return window.Times + "; it opens at " + window.Opens.Format(time.RFC3339)
}

func describeUse(s inspect.Source) string {
	var ways []string
	for _, way := range s.Via {
		ways = append(ways, string(way))
	}
	parts := []string{
		cmp.Or(s.Remark(), "watched"),
		describeKeys(s.Keys) + ", by " + strings.Join(ways, " and "),
	}
	if len(s.Except) > 0 {
		parts = append(parts, "it excludes the "+describeKeys(s.Except))
	}
	if !s.Required && s.Presence != inspect.Missing {
		parts = append(parts, "optional")
	}
	if s.Pinned {
		parts = append(parts, "pinned")
	}
	if s.Reloads {
		parts = append(parts, "a change reloads in place")
	}
	if s.Basis == inspect.FromRecord {
		parts = append(parts, "as last recorded")
	}
	return strings.Join(parts, "; ")
}

func describeKeys(keys []string) string {
	switch len(keys) {
	case 0:
		return "all keys"
	case 1:
		return "key " + keys[0]
	default:
		return "keys " + strings.Join(keys, ", ")
	}
}

func layOutPreview(p *page, v *inspect.Preview) {
	p.field("Source", fmt.Sprintf("%s in namespace %s (%s)", v.Source.Local(), v.Source.Namespace, v.Presence))
	if v.MaxRollouts > 0 {
		p.field("Limit", fmt.Sprintf("its dependents roll %d at a time, and a failure halts the rest", v.MaxRollouts))
	}
	layOutStory(p, v.Source, v.Story)
	if len(v.Consumers) == 0 {
		p.heading("No workload consumes it, so an edit rolls nothing.")
	}

	layOutEffects(p, v, "If any key changes:", func(c inspect.Consumer) bool { return len(c.Keys) == 0 })
	var named []string
	for _, consumer := range v.Consumers {
		named = api.Union(named, consumer.Keys)
	}
	for _, key := range named {
		counts := func(c inspect.Consumer) bool { return slices.Contains(c.Keys, key) && !slices.Contains(c.Except, key) }
		layOutEffects(p, v, "If the key "+key+" changes:", counts)
	}
	p.list(warningsTitle, v.Warnings)
	p.list(uncheckedTitle, v.Unchecked)
}

// layOutEffects lists the consumers whose keys match, if there are any.
func layOutEffects(p *page, v *inspect.Preview, title string, match func(inspect.Consumer) bool) {
	consumers := slices.DeleteFunc(slices.Clone(v.Consumers), func(c inspect.Consumer) bool { return !match(c) })
	if len(consumers) > 0 {
		p.heading(title)
	}
	for _, consumer := range consumers {
		effect := withDetail(consumer.Effect, consumer.Detail)
		if len(consumer.Keys) == 0 && len(consumer.Except) > 0 {
			effect += " (but not for the " + describeKeys(consumer.Except) + ")"
		}
		p.row(2, consumer.From(v.Source.Namespace), effect)
	}
}
