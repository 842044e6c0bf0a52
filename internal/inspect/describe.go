package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/action/reload"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// A Description is a Workload, with what the commands that act on it need to know besides.
type Description struct {
	Workload
	// Wait is what the gates say to the rollout that is due, or would say to one.
	Wait gate.Wait
	// SourceWritten is whether a watched source is newer than the record, whatever the state.
	SourceWritten bool
	// Versions are those of the sources whose metadata has been read.
	Versions []api.Version
	// PinPending is whether the next revision would pin a source that the present one does not.
	PinPending bool
	// Busy is whether a Job or CronJob lets no Job start now, and Suspended whether only a person can end that.
	Busy, Suspended bool

	// rules bear on a rollout whichever source changes.
	rules []setting.Rule
	// reloadHindrance is why even a change of files would roll for now, if it would.
	reloadHindrance string
}

// HasUnseenSource reports whether a source that can start a rollout is only known from the record.
func (d Description) HasUnseenSource() bool {
	unseen := func(s Source) bool { return s.Basis != FromMetadata && s.Trigger != Excluded }
	return slices.ContainsFunc(d.Sources, unseen)
}

// InDoubt reports whether comparing the sources' content could give another state.
// A write that changes no consumed key may take hours to show in the record.
func (d Description) InDoubt() bool {
	switch {
	case !d.State.HasRecord():
		return false
	case d.State == Blocked:
		return true
	default:
		return d.Due == nil && (d.HasUnseenSource() || d.SourceWritten || d.State == Stale)
	}
}

// Describe works out where a workload stands.
// An Argo Rollout that takes its template from a Deployment needs [DescribeReferrer] instead.
func Describe(f Facts) Description {
	s := f.Standing
	d := Description{Busy: s.View.Busy, Suspended: s.Object.Spec.Suspend, Workload: Workload{
		Name:        s.Name(),
		ChangeCause: s.Object.Metadata.Annotations[api.ChangeCauseAnnotation],
		Sources:     []Source{},
		Since:       s.View.SpecWritten,
	}}
	if s.Installation != nil {
		d.Installation = s.Installation.String()
	}
	if s.Unreadable != nil {
		d.State = Unrecorded
		d.Detail = s.Unreadable.Error()
		d.Troubles = invalidSettings(d.Name, []string{d.Detail})
		return d
	}
	f.View = s.View.WithReferrers(f.Referrers)

	sources := assessSources(f)
	d.Sources = sources.list
	d.SourceWritten = len(sources.written) > 0
	d.Versions = sources.versions()

	if f.Record() == nil {
		v := withoutRecord(f)
		d.State = v.state
		d.Detail = v.detail
		d.Troubles = slices.Concat(v.troubles, sources.troubles)
	} else {
		d.addRecorded(f, sources)
	}
	d.Troubles = distinct(append(d.Troubles, setupTroubles(f.Standing)...))
	return d
}

// addRecorded adds all that takes a record to tell.
func (d *Description) addRecorded(f Facts, sources assessments) {
	d.LastRollout = lastRollout(f.View)
	d.Reload = reloadOf(f)
	d.Changes = changes(f.View)
	d.After = after(f.Before)

	delay := delayOf(f, sources)
	d.Due = delay.due
	if d.Due != nil {
		d.SourceWritten = len(api.Without(sources.written, sources.notedIn(f.View))) > 0
	}
	d.Holds = delay.holds
	d.Window = delay.window
	d.Wait = delay.wait
	d.reloadHindrance = reload.Hindrance(f.View, f.Now)
	d.rules = delay.rules
	d.Since = since(f.View)

	pods := stalePodsOf(f)
	judged := judgePods(f)
	v := stateOf(evidence{Facts: f, sources: sources, delay: delay, pods: pods, judged: judged})
	d.StalePods = judged.pods
	d.State = v.state
	d.Detail = v.detail

	d.PinPending = sources.pinPending
	if d.PinPending && d.State == Current {
		d.Detail = advice.NotArmed
	}

	missed := missedPinsOf(f)
	d.MissedPins = missed.pods
	d.Detail = joinDetails(d.Detail, missed.detail)

	d.Troubles = slices.Concat(
		sources.troubles,
		delay.troubles,
		pods.troubles,
		v.troubles,
		missed.troubles,
		invalidSettings(d.Name, f.OrderComplaints),
	)
}

// lastRollout is nil if restamp has started none, or an undo has gone back from it.
func lastRollout(view *workload.View) *Rollout {
	record := view.Record
	if record.Rollout == nil || record.RolledBack() {
		return nil
	}
	last := &Rollout{At: record.Rollout.At, For: parseSources(record.Rollout.For, view.Namespace)}
	last.Reload = record.Rollout.Reload != nil
	if view.Kind.RunsJobs() {
		last.Job = view.JobName(*record.Rollout)
	}
	return last
}

func changes(view *workload.View) []Change {
	var all []Change
	for _, change := range view.Record.Changes {
		ref, err := api.ParseRef(change.Ref, view.Namespace)
		if err != nil {
			continue
		}
		all = append(all, changeOf(ref, change))
	}
	return all
}

func changeOf(ref api.Ref, change api.Change) Change {
	return Change{
		Name:        SourceName(ref),
		Keys:        change.Keys,
		MoreKeys:    change.More,
		RemovedKeys: change.Removed,
		Writer:      change.By,
		At:          change.At,
		Text:        change.String(),
	}
}

func after(before []*workload.View) []Name {
	var names []Name
	for _, view := range before {
		if name := viewName(view); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func since(view *workload.View) time.Time {
	started := view.Record.LastRollout().At
	switch {
	case !view.Record.Due.IsZero():
		return view.Record.Due
	case started.After(view.SpecWritten):
		return started
	default:
		return view.SpecWritten
	}
}

func joinDetails(first, second string) string {
	if first == "" || second == "" {
		return cmp.Or(first, second)
	}
	return first + "; " + second
}
