package argo_test

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/action/argo"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/workload"
)

// A cache has the views that the watch has delivered.
type cache map[workload.ID]*workload.View

func (c cache) View(id workload.ID) *workload.View { return c[id] }
func (cache) Terms(string) workload.Terms          { return workload.Terms{} }
func (cache) Enqueue(workload.ID)                  {}

// optInOf is for an installation that leaves out the workloads with the label "elsewhere".
func optInOf(t *testing.T, server *apitest.Server) argo.OptIn {
	t.Helper()
	selector, err := labels.Parse("!elsewhere")
	if err != nil {
		t.Fatal(err)
	}
	settings := &config.Settings{Kinds: server.Kinds, Scope: scope.Scope{WorkloadSelector: selector}}
	return argo.OptIn{Settings: settings, Client: server.Client}
}

func TestOptInPassesToTheDeployment(t *testing.T) {
	rollout, holder := apitest.Rollout("canary").TemplateFrom("web"), apitest.Deployment("web").Unlabelled()
	polled := feature.Findings{Polled: true}
	complaint := func(trouble string) feature.Findings {
		problem := "a change of config rolls nothing, since this Rollout's template is in deployment/web, which " + trouble
		return feature.Findings{Polled: true, Notices: []advice.Notice{{Topic: advice.InvalidSetting, Problem: problem}}}
	}
	label := []apitest.Request{{
		Line: "PATCH deployments/web",
		Body: `{"metadata":{"resourceVersion":"1","labels":{"restamp.io/enabled":"true"},` +
			`"annotations":{"restamp.io/enabled-by":"rollout.argoproj.io/canary"}}}`,
	}}

	for name, test := range map[string]struct {
		rollout        apitest.Object
		stored, cached []apitest.Object
		refusals       map[string]int
		want           feature.Findings
		wantWrites     []apitest.Request
		wantErr        func(error) bool
	}{
		"a Deployment that says nothing is labelled": {
			rollout: rollout, stored: []apitest.Object{holder},
			want: polled, wantWrites: label,
		},
		"a Rollout that has not opted in passes nothing on": {
			rollout: rollout.Unlabelled(), stored: []apitest.Object{holder},
		},
		"a Rollout with a template of its own passes nothing on": {
			rollout: apitest.Rollout("web"), stored: []apitest.Object{holder},
		},
		"a Deployment in the cache needs nothing": {
			rollout: rollout, cached: []apitest.Object{apitest.Deployment("web")},
		},
		"a Deployment that the watch has yet to deliver is awaited": {
			rollout: rollout, stored: []apitest.Object{apitest.Deployment("web")},
			want: polled,
		},
		"a Deployment that is missing": {
			rollout: rollout, stored: []apitest.Object{holder.In("other")},
			want: complaint("does not exist"),
		},
		"a Deployment that is out of scope": {
			rollout: rollout, stored: []apitest.Object{holder.Label("elsewhere", "")},
			want: complaint("does not match restamp's workload selector"),
		},
		"a Deployment that opts out has the last word": {
			rollout: rollout, stored: []apitest.Object{holder.Label(api.EnabledLabel, "false")},
			want: complaint("opts out"),
		},
		"a Deployment that has changed meanwhile": {
			rollout: rollout, stored: []apitest.Object{holder}, refusals: map[string]int{"PATCH deployments/web": http.StatusConflict},
			want: polled, wantWrites: label, wantErr: isOutdated,
		},
		"a failed lookup is not taken for a missing Deployment": {
			rollout: rollout, refusals: map[string]int{"GET deployments": http.StatusForbidden},
			want: polled, wantErr: apierrors.IsForbidden,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, delivered := apitest.NewServer(t, test.stored...), cache{}
			for line, code := range test.refusals {
				server.Refuse(line, code)
			}
			for _, w := range test.cached {
				delivered[w.ID(server.Kinds)] = viewOf(t, server, w)
			}

			got, err := optInOf(t, server).Examine(t.Context(), viewOf(t, server, test.rollout), delivered)
			wantError(t, err, test.wantErr)
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.wantWrites, server.TakeWrites()); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOptInIsTakenBack(t *testing.T) {
	own := apitest.Deployment("web")
	labelled := own.Annotation(api.EnabledByAnnotation, "rollout.argoproj.io/in")
	in, out := apitest.Rollout("in").TemplateFrom("web"), apitest.Rollout("out").TemplateFrom("web").Unlabelled()
	unlabel := []apitest.Request{{
		Line: "PATCH deployments/web",
		Body: `{"metadata":{"resourceVersion":"1","labels":{"restamp.io/enabled":null},"annotations":{"restamp.io/enabled-by":null}}}`,
	}}

	for name, test := range map[string]struct {
		holder    apitest.Object
		referrers []apitest.Object
		// unlisted is whether the watcher has yet to list the Rollouts.
		unlisted   bool
		refusal    int
		wantWrites []apitest.Request
		wantErr    func(error) bool
	}{
		"when the Rollout has gone":        {holder: labelled, wantWrites: unlabel, wantErr: isOutdated},
		"when the Rollout has opted out":   {holder: labelled, referrers: []apitest.Object{out}, wantWrites: unlabel, wantErr: isOutdated},
		"or else the refusal is returned":  {holder: labelled, refusal: http.StatusForbidden, wantWrites: unlabel, wantErr: apierrors.IsForbidden},
		"not while one Rollout is in":      {holder: labelled, referrers: []apitest.Object{out, in}},
		"not before the Rollouts are seen": {holder: labelled, unlisted: true, wantErr: isOutdated},
		"not if it is the Deployment's":    {holder: own, referrers: []apitest.Object{out}},
	} {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t)
			server.Refuse("PATCH deployments/web", test.refusal)
			view := viewOf(t, server, test.holder, test.referrers...)
			if test.unlisted {
				view = view.AwaitingReferrers()
			}

			got, err := optInOf(t, server).Examine(t.Context(), view, cache{})
			wantError(t, err, test.wantErr)
			if diff := cmp.Diff(feature.Findings{}, got); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.wantWrites, server.TakeWrites()); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
		})
	}
}
