package argo_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/argo"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// viewOf is the view of a workload, with those of the Rollouts that run its template.
func viewOf(t *testing.T, server *apitest.Server, w apitest.Object, referrers ...apitest.Object) *workload.View {
	t.Helper()
	var rollouts []*workload.View
	for _, rollout := range referrers {
		rollouts = append(rollouts, rollout.View(t, server.Kinds, workload.Terms{}))
	}
	return w.View(t, server.Kinds, workload.Terms{}).WithReferrers(rollouts)
}

func restarting(rollout apitest.Object) apitest.Object {
	return rollout.Annotation(api.StrategyAnnotation, string(api.StrategyRestart))
}

func isOutdated(err error) bool { return errors.Is(err, live.ErrOutdated) }

func TestPrepare(t *testing.T) {
	holder := apitest.Deployment("web").Set("spec.replicas", 0)
	blue, green := apitest.Rollout("blue").TemplateFrom("web"), apitest.Rollout("green").TemplateFrom("web")
	type answer struct {
		Handles bool
		Start   action.Start
		Wait    gate.Wait
	}
	byTemplate, inPlace := answer{Handles: true}, answer{Handles: true, Start: action.Start{InPlace: true}}

	for name, test := range map[string]struct {
		workload  apitest.Object
		referrers []apitest.Object
		want      answer
	}{
		"a Rollout":                            {workload: apitest.Rollout("web"), want: byTemplate},
		"a Rollout that restarts":              {workload: restarting(apitest.Rollout("web")), want: inPlace},
		"a Deployment that no Rollout runs":    {workload: holder},
		"a Deployment whose Rollouts restart":  {holder, []apitest.Object{restarting(blue), restarting(green)}, inPlace},
		"a Deployment whose Rollouts disagree": {holder, []apitest.Object{restarting(blue), green}, byTemplate},
		"a Deployment with pods of its own":    {holder.Set("spec.replicas", 1), []apitest.Object{restarting(blue)}, byTemplate},
	} {
		t.Run(name, func(t *testing.T) {
			view := viewOf(t, apitest.NewServer(t), test.workload, test.referrers...)
			got := answer{Handles: argo.Action{}.Handles(view)}
			got.Start, got.Wait = argo.Action{}.Prepare(view, action.Change{}, action.Progress{})
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestObserve(t *testing.T) {
	// Argo counts whole seconds, so the restart is at the next one.
	began := time.Date(2020, 1, 1, 12, 0, 0, 500e6, time.UTC)
	const earlier, wanted, later, future = "2020-01-01T11:00:00Z", "2020-01-01T12:00:01Z", "2020-01-01T13:00:00Z", "2999-01-01T00:00:00Z"
	restarts := func(rollouts ...string) (patches []apitest.Request) {
		for _, name := range rollouts {
			const body = `{"metadata":{"resourceVersion":"1"},"spec":{"restartAt":"` + wanted + `"}}`
			patches = append(patches, apitest.Request{Line: "PATCH rollouts/" + name, Body: body})
		}
		return patches
	}
	inPlace := api.Record{Rollout: &api.Rollout{At: began, InPlace: true}}
	web, holder := apitest.Rollout("web").Record(inPlace), apitest.Deployment("web").Set("spec.replicas", 0).Record(inPlace)
	blue, green := apitest.Rollout("blue").TemplateFrom("web"), apitest.Rollout("green").TemplateFrom("web")

	for name, test := range map[string]struct {
		workload  apitest.Object
		referrers []apitest.Object
		// refusal is the status of the answer to patching blue.
		refusal    int
		want       action.Progress
		wantWrites []apitest.Request
		wantErr    func(error) bool
	}{
		"a new template needs no restart": {
			workload: apitest.Rollout("web").Record(api.Record{Rollout: &api.Rollout{At: began}}),
		},
		"an abort is named": {
			workload: apitest.Rollout("web").Set("status", apitest.Fields{"phase": "Degraded", "abort": true}),
			want:     action.Progress{Failure: "was aborted"},
		},
		"another failure is left to the usual words": {
			workload: apitest.Rollout("web").Set("status.phase", "Degraded"),
		},
		"the webhook has set the restart": {
			workload: web.Set("spec.restartAt", wanted),
		},
		"the webhook has missed the restart": {
			workload:   web,
			wantWrites: restarts("web"),
		},
		"an earlier restart will not do": {
			workload:   web.Set("spec.restartAt", earlier).Set("status.restartedAt", earlier),
			wantWrites: restarts("web"),
		},
		"a later restart will do": {
			workload: web.Set("spec.restartAt", later),
		},
		"a restart that is only planned will not do": {
			workload:   web.Set("spec.restartAt", future),
			wantWrites: restarts("web"),
		},
		"a restart that is over is not repeated when the spec loses it": {
			workload: web.Set("status.restartedAt", wanted),
		},
		"a Deployment's record restarts each of its Rollouts": {
			workload: holder, referrers: []apitest.Object{blue, green},
			wantWrites: restarts("blue", "green"),
		},
		"a Rollout that has its restart is spared": {
			workload: holder, referrers: []apitest.Object{blue.Set("spec.restartAt", wanted), green},
			wantWrites: restarts("green"),
		},
		"a Rollout that has changed meanwhile ends the step": {
			workload: holder, referrers: []apitest.Object{blue, green}, refusal: http.StatusConflict,
			wantWrites: restarts("blue"), wantErr: isOutdated,
		},
		"a refused patch is an error": {
			workload: holder, referrers: []apitest.Object{blue}, refusal: http.StatusForbidden,
			wantWrites: restarts("blue"), wantErr: apierrors.IsForbidden,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t)
			server.Refuse("PATCH rollouts/blue", test.refusal)

			view := viewOf(t, server, test.workload, test.referrers...)
			got, err := argo.Action{Client: server.Client}.Observe(t.Context(), view, "")
			if requests := server.TakeRequests(); len(requests) > 0 {
				t.Errorf("even a dry run would send %v", requests)
			}
			if err == nil && got.Step != nil {
				got, err = got.Step(t.Context())
				got.Step = nil // The watcher takes one step, and looks at no other.
			}
			wantError(t, err, test.wantErr)
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.wantWrites, server.TakeWrites()); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
		})
	}
}

// wantError takes nil for wanting none.
func wantError(t *testing.T, err error, matches func(error) bool) {
	t.Helper()
	if matches == nil && err != nil || matches != nil && !matches(err) {
		t.Errorf("got the error %v", err)
	}
}
