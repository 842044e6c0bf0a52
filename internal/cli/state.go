package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

// addState reads the record and the workload's status.
func (in *inspector) addState(ctx context.Context, d *description) {
	if last := d.stored.Rollout; last != nil && !d.stored.RolledBack() {
		d.LastRollout = &Rollout{At: last.At, For: sourceNames(last.For, d.Namespace)}
	}
	if r := d.stored; !r.Due.IsZero() || r.Waits != "" {
		d.Due = &Owed{Since: r.Due, Waits: r.Waits, For: sourceNames(r.DueFor, d.Namespace)}
		d.Due.HaltedBy = workloadName(r.HaltedBy, d.Namespace)
		if len(d.Due.For) == 0 {
			d.Due.For = sourceNames(slices.Compact(d.written), d.Namespace)
		}
	}
	in.addDelay(ctx, d)

	phase := d.view.Phase(in.now)
	stale := d.addStaleness()
	switch {
	case len(d.lacking) > 0:
		d.State, d.Detail = Blocked, "missing, or short of a key: "+advice.Names(slices.Compact(d.lacking))
	case phase == workload.Failed && !d.stored.RolledBack():
		d.State, d.Detail = Failed, "its new pods were not ready in time"
		d.trouble("RolloutFailed", d.Detail+": find out why, and mend the config, which rolls it again", kubectl(d.Name, "describe"))
	case d.Due != nil:
		d.State, d.Detail = Due, d.Due.describe(d.Namespace)
	case d.stored.RolledBack():
		notice := advice.RolledBack(d.stored.Rollout.For)
		d.State, d.Detail = RolledBack, "an undo declined the live content of "+advice.Names(d.stored.Rollout.For)
		d.trouble(string(notice.Topic), notice.String(), "")
	case stale != "":
		d.State, d.Detail = Stale, stale
	case phase == workload.Rolling, phase != workload.Empty && int64(d.standing.Status.ObservedGeneration) < d.standing.Metadata.Generation:
		d.State = Rolling
	case len(d.written) > 0:
		d.State, d.Detail = Pending, "written since the record, perhaps with the same content: "+advice.Names(slices.Compact(d.written))
	case len(d.unfollowed) > 0:
		d.State, d.Detail = Stale, "not watched, and written since the pods started: "+advice.Names(slices.Compact(d.unfollowed))
	default:
		d.State = Current
	}
}

// addStaleness says why the pods stay on an earlier template, if they do.
func (d *description) addStaleness() (reason string) {
	status := d.standing.Status
	if status.UpdatedReplicas >= status.Replicas && status.UpdatedNumberScheduled >= status.DesiredNumberScheduled {
		return ""
	}
	switch d.view.Progress.Phase {
	case workload.Paused:
		reason = "it is paused"
		d.trouble("PodsStale", "its pods have an earlier template, since "+reason, kubectl(d.Name, "patch", "--type=merge", "-p", `{"spec":{"paused":false}}`))
	case workload.OnDelete:
		reason = "its update strategy is OnDelete"
		d.trouble("PodsStale", "its pods have an earlier template, since "+reason, shell("kubectl", "-n", d.Namespace, "delete", "pod", "POD"))
	case workload.Complete:
		if rolling := d.standing.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition > 0 {
			reason = fmt.Sprintf("its partition is %d", rolling.Partition)
			d.trouble("PodsStale", "some of its pods have an earlier template, since "+reason+": lowering that restarts them", kubectl(d.Name, "edit"))
		}
	default:
	}
	return reason
}

// addDelay finds where a hold or a window is set, which the record does not say.
func (in *inspector) addDelay(ctx context.Context, d *description) {
	places, policies := []Name{d.Name}, []api.Policy{d.view.Policy}
	for _, namespace := range []string{d.Namespace, d.settings.OwnNamespace} {
		if namespace == "" {
			continue
		}
		if meta := in.namespace(ctx, namespace); meta != nil {
			places, policies = append(places, Name{Kind: "namespace", Name: namespace}), append(policies, api.PolicyOf(meta.Annotations))
		}
	}
	d.Window = windowOf(policies, in.now)
	delay := decide.Gate(decide.GateInput{Now: in.now, Policies: policies, Last: d.stored.LastRollout(), MinInterval: d.settings.MinInterval})
	place := places[delay.Policy]
	if delay.Complaint != "" && delay.Policy > 0 {
		d.trouble(string(advice.InvalidSetting), place.from("")+": "+delay.Complaint, kubectl(place, "edit"))
	}
	// The time that flapping ends depends on a setting, and so is not guessed at.
	if d.Due != nil && d.Due.Waits == delay.Wait && (delay.Wait != api.WaitFlapping || d.standing.installation != nil) {
		d.Due.Until = delay.Until.UTC()
	}

	const waiting = "RolloutWaiting"
	switch {
	case delay.Wait == api.WaitHold:
		d.trouble("Held", "rollouts are held on "+place.from(place.Namespace), kubectl(place, "annotate", api.HoldAnnotation+"-"))
	case d.Due == nil, d.Due.Waits == api.WaitBlocked:
	case d.Due.Waits == api.WaitWindow && delay.Wait == api.WaitWindow:
		d.trouble(waiting, fmt.Sprintf("it waits for the window %.60q of %s: to go ahead now, restart it", policies[delay.Policy].Window, place.from(place.Namespace)), d.restartCommand())
	case d.Due.Waits == api.WaitHalted:
		culprit, command := "another dependent", shell("kubectl", "restamp", "status", "--by-source", "-n", d.Namespace)
		if by := d.Due.HaltedBy; by != nil {
			culprit, command = by.from(d.Namespace), kubectl(*by, "describe")
		}
		d.trouble("RolloutHalted", culprit+" failed on this config, or was rolled back: mend the source, or the one that failed", command)
	case d.Due.Waits == api.WaitDryRun:
		d.trouble(waiting, "restamp only reports rollouts: set the chart's dryRun to false, or restart it", d.restartCommand())
	default:
		d.trouble(waiting, d.Due.describe(d.Namespace)+": to go ahead now, restart it", d.restartCommand())
	}
}

// windowOf is the nearest window, or nil if there is none or it cannot be read.
func windowOf(policies []api.Policy, now time.Time) *Window {
	for _, policy := range policies {
		switch w, complaint := policy.ParsedWindow(); {
		case complaint != "":
			return nil
		case w.Open(now):
			return &Window{Times: w.String()}
		case w != nil:
			return &Window{Times: w.String(), Opens: w.Next(now).UTC()}
		}
	}
	return nil
}

// restartCommand is empty for the kinds that kubectl cannot restart.
func (d *description) restartCommand() string {
	if !hasKind(workload.Kinds(), d.view.Kind) {
		return ""
	}
	return shell("kubectl", "-n", d.Namespace, "rollout", "restart", d.from(d.Namespace))
}

func (o *Owed) describe(home string) string {
	text := map[api.Wait]string{
		api.WaitHold:        "held",
		api.WaitWindow:      "outside its window",
		api.WaitFlapping:    "slowed after many rollouts",
		api.WaitHalted:      "halted by another dependent's failure",
		api.WaitSourceLimit: "waiting its turn under " + api.MaxRolloutsAnnotation,
		api.WaitSlot:        "waiting its turn under --max-rollouts",
		api.WaitListing:     "waiting until restamp has listed all workloads",
		api.WaitBlocked:     "a source is missing",
		api.WaitDryRun:      "dry run",
		api.WaitSettling:    "settling",
	}[o.Waits]
	if text == "" {
		text = "waiting"
	}
	if o.HaltedBy != nil {
		text = "halted by the failure of " + o.HaltedBy.from(home)
	}
	if !o.Until.IsZero() {
		text += " until " + o.Until.Format(time.RFC3339)
	}
	if len(o.For) > 0 {
		text += ", for " + joinNames(o.For, home)
	}
	return text
}
