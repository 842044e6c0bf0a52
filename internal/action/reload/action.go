// Package reload brings changed files to running apps, with no restart.
//
// A new annotation on a pod makes its kubelet refresh the volumes at once. restamp then tells the app, through the API
// server. Nothing acknowledges a refresh, so it does both again once the kubelet has had time for its own next sync.
package reload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// Action is for a workload with restamp.io/reload.
type Action struct {
	*Caller
	// SyncPeriod is the longest that a kubelet leaves a volume's files as they are.
	SyncPeriod time.Duration
	// Otherwise has the actions for a change that no reload can bring to the pods.
	Otherwise action.Set
}

// Handles implements action.Action. It sees a reload through to its end, even if the setting has gone.
func (Action) Handles(w *workload.View) bool {
	return w.Reload != "" || w.Record.LastRollout().Reloading()
}

// Prepare implements action.Action.
func (a Action) Prepare(w *workload.View, c action.Change, last action.Progress) (action.Start, gate.Wait) {
	if c.OnlyFiles && Hindrance(w, c.Now) == "" {
		reload := &api.Reload{ConfirmAfter: api.Instant(c.Now.Add(a.SyncPeriod))}
		return action.Start{Reload: reload, Remark: ", so the pods reload it in place"}, gate.Wait{}
	}
	start, wait := a.Otherwise.For(w).Prepare(w, c, last)
	if c.OnlyFiles {
		wait = cmp.Or(wait, awaitStatus(w, c.Now))
	}
	return start, wait
}

// awaitStatus keeps a scale-up or a lifted hold from costing a restart.
// Until the controller has observed such an edit, it looks the same as a new template.
func awaitStatus(w *workload.View, now time.Time) gate.Wait {
	const lookAgain = 5 * time.Second
	if w.Counts.Observed || w.Referred != nil || w.Progress.Phase != workload.Rolling {
		return gate.Wait{}
	}
	const detail = "the reload waits for the workload's controller to observe its last edit"
	return gate.Wait{Reason: api.WaitSettling, Until: now.Add(lookAgain), Detail: detail}
}

// Hindrance says why a change of files would take an ordinary rollout for now, if it would.
func Hindrance(w *workload.View, now time.Time) string {
	last := w.Record.LastRollout()
	phase := rollout.Phase(w, now)
	switch {
	case w.Referred != nil:
		return "an Argo Rollout runs its template"
	case last.Reloading() && last.Reload.Abandoned:
		return "the last reload could not reach every pod"
	case last.Reloading():
		return ""
	case len(w.Record.Declined()) > 0:
		return "it has been rolled back"
	case phase == workload.Rolling, phase == workload.Failed:
		return "its pods have yet to come up on the present template"
	default:
		return ""
	}
}

// Observe implements action.Action.
func (a Action) Observe(ctx context.Context, w *workload.View, bookmark action.Bookmark) (action.Progress, error) {
	last := w.Record.LastRollout()
	switch {
	case !last.Reloading():
		return a.Otherwise.For(w).Observe(ctx, w, bookmark)
	case !w.Record.Due.IsZero():
		// The files are no longer those that this reload is for. The next rollout takes over, unless they change back.
		return action.Progress{}, nil
	case last.Reload.Abandoned, w.Reload == "":
		return abandon(last, api.ReloadAnnotation+" no longer applies"), nil
	}

	current, err := live.Confirm(ctx, a.Client, w)
	if err != nil {
		return action.Progress{}, err
	}
	template, err := current.PodTemplate()
	if err != nil {
		return action.Progress{}, err
	}
	m, err := parseMethod(w.Reload, &template.Spec)
	if err != nil {
		// The view has read the same text, so its template is an earlier one.
		return action.Progress{}, live.ErrOutdated
	}
	// Pods that are listed during a call may not show its result yet.
	calling := a.isCalling(w.ID)
	staying, err := pods.Staying(ctx, a.Client, current.Object)
	if apierrors.IsForbidden(err) || errors.Is(err, pods.ErrUnknowable) {
		return abandon(last, "restamp cannot list the pods"), nil
	} else if err != nil {
		return action.Progress{}, err
	}

	l := look{Caller: a.Caller, workload: w, rollout: last, method: m, pods: Survey(staying, last), calling: calling}
	return l.progress(nextStep(l.pods, last, trialOf(&template.Spec), time.Now()), bookmark), nil
}

// A look is one at the pods of a reload.
type look struct {
	*Caller
	workload *workload.View
	rollout  api.Rollout
	method   method
	pods     []Pod
	// calling is whether calls are on their way.
	calling bool
}

// progress keeps in the bookmark since when there has been a step to take, and none has left a trace on a pod.
func (l look) progress(s step, bookmark action.Bookmark) action.Progress {
	p := action.Progress{Polled: true, Next: s.next}
	if count(l.pods, Reloaded) > 0 {
		p.Milestone = Summary(l.pods)
	}
	if pod, found := find(l.pods, Unreachable); found {
		problem := "the reload waits, since " + pod.Trouble()
		p.Obstacle = advice.Notice{Topic: "PodUnreachable", Problem: problem, Remedy: "restamp tries again, and then rolls"}
	}

	switch {
	case s.complete:
		return action.Progress{Result: api.ResultComplete}
	case s.failed != nil:
		p.Result, p.Pod = api.ResultFailed, s.failed.Name
		p.Failure = "has stopped reloading, since " + s.failed.Trouble()
		p.Remedy = Remedy
		return p
	case s.abandoned != nil:
		return abandon(l.rollout, s.abandoned.Trouble())
	case len(s.annotate) > 0:
		p.IfUnchanged = func(ctx context.Context) error { return l.annotate(ctx, s.annotate) }
	case len(s.call) > 0 && !l.calling:
		p.IfUnchanged = func(ctx context.Context) error { return l.startCalls(ctx, s.call) }
	case len(s.call) == 0:
		return p
	}

	stalled, err := time.Parse(time.RFC3339Nano, string(bookmark))
	if err != nil {
		stalled = time.Now()
	}
	for _, pod := range l.pods {
		stalled = api.Latest(stalled, pod.Reload.Annotated, pod.Reload.Called)
	}
	if time.Since(stalled) >= l.workload.Progress.Deadline {
		return abandon(l.rollout, "restamp could not annotate the pod "+slices.Concat(s.annotate, s.call)[0].Name)
	}
	p.Bookmark = action.Bookmark(stalled.Format(time.RFC3339Nano))
	return p
}

// Remedy is for a reload that has failed. A restart is none, since the pods might not start on that config.
const Remedy = "that pod's log may say why; correcting the config reloads it"

// abandon has the record ask for an ordinary rollout, which then passes the gates as any other does.
func abandon(last api.Rollout, why string) action.Progress {
	last.Reload = &api.Reload{ConfirmAfter: last.Reload.ConfirmAfter, Abandoned: true}
	notice := advice.Notice{Topic: "ReloadAbandoned", Problem: "the reload gives way to an ordinary rollout, since " + why}
	return action.Progress{Step: func(context.Context) (action.Progress, error) {
		return action.Progress{Note: &last, DueAgain: notice}, nil
	}}
}
