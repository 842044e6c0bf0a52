package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// A Wait is why a rollout may not start. Without a Reason, it may.
type Wait struct {
	Reason api.Wait
	// Until is zero unless time alone ends the wait.
	Until time.Time
	// Rule has the hold or the window, and Complaint says what is unreadable about it.
	Rule      *setting.Rule
	Complaint string
	// Source is the one whose limit applies.
	Source api.Ref
	// By names the dependent that has failed on that source, or the workload that comes first.
	By string
	// Awaited is a workload whose next change may end the wait, or nil.
	Awaited *workload.View
	// Detail takes the place of the reason's own explanation.
	Detail string
}

// UsuallyShort reports whether the wait is worth an Event only if it lasts.
func (w Wait) UsuallyShort() bool { return w.Reason == api.WaitSettling || w.isQueue() }

// isQueue reports whether the rollout only waits for its turn.
func (w Wait) isQueue() bool {
	return w.Reason == api.WaitSlot || w.Reason == api.WaitSourceLimit || w.Reason == api.WaitListing
}

// AwaitsPerson reports whether it is up to someone when the rollout starts.
func (w Wait) AwaitsPerson() bool {
	return w.Complaint != "" || w.Reason == api.WaitHold || w.Reason == api.WaitHalted
}

// IsTrouble reports whether something is wrong, so that its Event is a Warning.
func (w Wait) IsTrouble() bool {
	troubles := []api.Wait{api.WaitFlapping, api.WaitOverwritten, api.WaitHalted}
	return w.Complaint != "" || slices.Contains(troubles, w.Reason)
}

// EventReason is the reason of its Event.
func (w Wait) EventReason() string {
	switch w.Reason {
	case api.WaitFlapping:
		return "SourceFlapping"
	case api.WaitHalted:
		return "RolloutHalted"
	default:
		return "RolloutWaiting"
	}
}

// Summary is a few words for a row of restamp status. The workload is in home, and is spelled there as name.
func (w Wait) Summary(home, name string) string {
	summary, _ := w.words(home, name)
	return summary
}

// Explanation is a clause for an Event.
func (w Wait) Explanation(home, name string) string {
	if w.Complaint != "" {
		return "the rollout waits for a setting of " + w.holder(home, name) + " to be mended: " + w.Complaint
	}
	_, explanation := w.words(home, name)
	return cmp.Or(w.Detail, explanation)
}

func (w Wait) words(home, name string) (summary, explanation string) {
	until := w.Until.UTC().Format(time.RFC3339)
	source := w.Source.From(home)
	switch w.Reason {
	case api.WaitHold:
		return "held" + w.elsewhere(" by ", home, name) + w.holdTerms(),
			"the rollout waits while " + w.holder(home, name) + " has " + api.HoldAnnotation + w.holdTerms()
	case api.WaitWindow:
		return cmp.Or(w.elsewhere("outside the window of ", home, name), "outside its window") + w.end(),
			"the rollout waits for the window of " + w.holder(home, name) + ", which opens at " + until
	case api.WaitFlapping:
		return "slowed after many rollouts" + w.end(),
			"this workload has rolled too often, so the next rollout waits until " + until
	case api.WaitOverwritten:
		return "overwritten while restamp's webhook is unreachable",
			"something keeps replacing this workload while restamp's webhook is unreachable, and would take " +
				"a rollout back; the rollout waits until either ends, and kubectl restamp doctor checks the webhook"
	case api.WaitSettling:
		return "settling" + w.end(),
			"the rollout waits for the config to settle, until " + until + " unless it changes again"
	case api.WaitHalted:
		return "halted by the failure of " + cmp.Or(w.By, "another dependent"),
			w.By + ", another dependent of " + source + ", has failed on it or was rolled back; " +
				"the rollout waits until that recovers or the source changes again"
	case api.WaitSourceLimit:
		return "queued behind other rollouts",
			"the rollout waits for other dependents of " + source + ", " +
				"since as many are rolling as its " + api.MaxRolloutsAnnotation + " allows"
	case api.WaitSlot:
		return "queued behind other rollouts",
			"the rollout waits for others to end, since as many are under way as --max-rollouts allows"
	case api.WaitListing:
		return "queued while restamp starts up",
			"the rollout waits until restamp has listed all workloads, without which it cannot keep to its limits; " +
				"its log says why that fails"
	case api.WaitOrder:
		return "queued behind the rollout of " + cmp.Or(w.By, "another workload"),
			"the rollout waits for that of " + w.By + ", by " + api.AfterAnnotation
	case api.WaitJob:
		return "suspended, or queued behind an earlier Job",
			"the Job waits while this workload is suspended, or an earlier Job has yet to end"
	case api.WaitBlocked:
		return "a source is missing", "the rollout waits for a source that is missing"
	case api.WaitDryRun:
		return "only reported, since restamp is in a dry run", "restamp is in a dry run"
	default:
		return "waiting", "the rollout waits"
	}
}

// elsewhere names the object that has the rule, after the prefix. It is empty if that is the workload itself.
func (w Wait) elsewhere(prefix, home, name string) string {
	if w.Rule == nil || w.Rule.From(home) == name {
		return ""
	}
	return prefix + w.Rule.From(home)
}

// holder names the object that has the rule, within a sentence.
func (w Wait) holder(home, name string) string {
	if w.Rule != nil && w.Rule.Kind == setting.NamespaceKind {
		return "namespace " + w.Rule.Name
	}
	return cmp.Or(w.elsewhere("", home, name), "this workload")
}

func (w Wait) holdTerms() string {
	if w.Rule == nil {
		return w.end()
	}
	return w.Rule.Hold.Terms()
}

func (w Wait) end() string {
	if w.Until.IsZero() {
		return ""
	}
	return " until " + w.Until.UTC().Format(time.RFC3339)
}
