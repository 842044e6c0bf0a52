package evict_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/evict"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// The revisions of the StatefulSet, which serve as their hashes too: one came up, the next failed, and the last mends it.
const good, bad, fixed = "good", "bad", "fixed"

func pinned(w apitest.Object) apitest.Object {
	return w.PodAnnotation(api.HashAnnotation, fixed).PodAnnotation(api.PinsAnnotation, "configmap/config=digest")
}

// stuckSet is short of a pod, and has none of its last revision.
func stuckSet() apitest.Object {
	return pinned(apitest.StatefulSet("db")).
		Set("spec.replicas", 2).
		Set("status", appsv1.StatefulSetStatus{Replicas: 2, ReadyReplicas: 1, CurrentRevision: good, UpdateRevision: fixed}).
		Record(api.Record{})
}

func unreadyPod(name, revision string) apitest.Object {
	return apitest.Pod(name).
		OwnedBy(stuckSet()).
		Label(appsv1.StatefulSetRevisionLabel, revision).
		Annotation(api.HashAnnotation, revision)
}

func readyPod(name, revision string) apitest.Object {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	return unreadyPod(name, revision).Set("status.conditions", []corev1.PodCondition{ready})
}

// evictions are each for the very pod, and so spare a successor of the same name.
func evictions(pods ...string) (requests []apitest.Request) {
	const body = `{"kind":"Eviction","apiVersion":"policy/v1","metadata":{"name":%q,"namespace":"shop"},"deleteOptions":{"preconditions":{"uid":%q}}}`
	for _, pod := range pods {
		requests = append(requests, apitest.Request{Line: "POST pods/" + pod + "/eviction", Body: fmt.Sprintf(body, pod, pod+"-uid")})
	}
	return requests
}

func TestStuckHandles(t *testing.T) {
	for name, test := range map[string]struct {
		workload apitest.Object
		want     bool
	}{
		"a pinned StatefulSet":    {pinned(apitest.StatefulSet("db")), true},
		"an unpinned StatefulSet": {apitest.StatefulSet("db"), false},
		"an OnDelete StatefulSet": {pinned(apitest.StatefulSet("db")).Set("spec.updateStrategy.type", "OnDelete"), false},
		"a pinned DaemonSet":      {pinned(apitest.DaemonSet("agent")), false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := (evict.Stuck{}).Handles(test.workload.View(t, workload.Kinds(), workload.Terms{})); got != test.want {
				t.Errorf("got %t, want %t", got, test.want)
			}
		})
	}
}

func TestStuckObserve(t *testing.T) {
	waiting, moved := action.Progress{Polled: true}, action.Progress{Polled: true, Moved: true}
	oneFailed := []apitest.Object{readyPod("db-0", good), unreadyPod("db-1", bad)}
	neverCameUp := stuckSet().Record(api.Record{Starting: true})

	for name, test := range map[string]struct {
		set  apitest.Object
		pods []apitest.Object
		// refusal is the status of the answer to evicting db-1.
		refusal int
		// want is the progress after the step, if there is one.
		want       action.Progress
		wantWrites []apitest.Request
	}{
		"a pod that failed on earlier config goes": {
			set: stuckSet(), pods: oneFailed,
			want: moved, wantWrites: evictions("db-1"),
		},
		"all such pods go at once": {
			set: stuckSet(), pods: []apitest.Object{unreadyPod("db-0", bad), unreadyPod("db-1", bad)},
			want: moved, wantWrites: evictions("db-0", "db-1"),
		},
		"a ready pod is left to the controller": {
			set: stuckSet(), pods: []apitest.Object{readyPod("db-1", bad)},
			want: waiting,
		},
		"a pod of the present revision stays": {
			set: stuckSet(), pods: []apitest.Object{unreadyPod("db-1", fixed)},
			want: waiting,
		},
		"a pod that is going is not evicted again": {
			set: stuckSet(), pods: []apitest.Object{unreadyPod("db-1", bad).Set("metadata.deletionTimestamp", "2026-01-01T00:00:00Z")},
			want: waiting,
		},
		"another owner's pod stays, whatever its labels": {
			set: stuckSet(), pods: []apitest.Object{unreadyPod("db-1", bad).OwnedBy(apitest.StatefulSet("other")).Label("app", "db")},
			want: waiting,
		},
		"a pod of the revision that came up stays": {
			set: stuckSet(), pods: []apitest.Object{unreadyPod("db-0", good)},
			want: waiting,
		},
		"a pod of a first revision that never came up goes": {
			set: neverCameUp, pods: []apitest.Object{unreadyPod("db-0", good)},
			want: moved, wantWrites: evictions("db-0"),
		},
		"a partition would bring that pod back as it was": {
			set: neverCameUp.Set("spec.updateStrategy.rollingUpdate.partition", 1), pods: []apitest.Object{unreadyPod("db-0", good)},
			want: waiting,
		},
		"a status that lags the spec tells nothing": {
			set: stuckSet().Set("metadata.generation", 2).Set("status.observedGeneration", 1), pods: oneFailed,
		},
		"a status with every pod ready tells of none that is stuck": {
			set: stuckSet().Set("status.readyReplicas", 2), pods: oneFailed,
		},
		"a status with no old pod tells of none that is stuck": {
			set: stuckSet().Set("status.updatedReplicas", 2), pods: oneFailed,
		},
		"a pod that has gone meanwhile counts as evicted": {
			set: stuckSet(), pods: oneFailed, refusal: http.StatusNotFound,
			want: moved, wantWrites: evictions("db-1"),
		},
		"a pod that has a successor counts as evicted": {
			set: stuckSet(), pods: oneFailed, refusal: http.StatusConflict,
			want: moved, wantWrites: evictions("db-1"),
		},
		"a refusal is an obstacle, and no error": {
			set: stuckSet(), pods: oneFailed, refusal: http.StatusTooManyRequests,
			want: action.Progress{Polled: true, Obstacle: advice.Notice{
				Topic:   "EvictionRefused",
				Problem: "the rollout waits: evicting the pod db-1: Too Many Requests",
				Remedy:  "restamp keeps trying",
			}},
			wantWrites: evictions("db-1"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t, test.set)
			server.Put(test.pods...)
			server.Refuse("POST pods/db-1/eviction", test.refusal)

			view := test.set.View(t, server.Kinds, workload.Terms{})
			got, err := evict.Stuck{Client: server.Client}.Observe(t.Context(), view, "")
			if writes := server.TakeWrites(); len(writes) > 0 {
				t.Errorf("even a dry run would send %v", writes)
			}
			if err == nil && got.Step != nil {
				got, err = got.Step(t.Context())
			}
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.wantWrites, server.TakeWrites()); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestStuckTakesNoStepOnWhatItCannotConfirm(t *testing.T) {
	isOutdated := func(err error) bool { return errors.Is(err, live.ErrOutdated) }
	for name, test := range map[string]struct {
		meanwhile func(*apitest.Server)
		wantErr   func(error) bool
	}{
		"the hash has changed":      {func(s *apitest.Server) { s.Put(stuckSet().PodAnnotation(api.HashAnnotation, bad)) }, isOutdated},
		"the record has changed":    {func(s *apitest.Server) { s.Put(stuckSet().Record(api.Record{Starting: true})) }, isOutdated},
		"it has been deleted":       {func(s *apitest.Server) { s.Delete(stuckSet()) }, isOutdated},
		"it has been created again": {func(s *apitest.Server) { s.Put(stuckSet().Set("metadata.uid", "another")) }, isOutdated},
		"its pods cannot be listed": {func(s *apitest.Server) { s.Refuse("GET pods", http.StatusForbidden) }, apierrors.IsForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t, stuckSet(), unreadyPod("db-1", bad))
			view := stuckSet().View(t, server.Kinds, workload.Terms{})
			test.meanwhile(server)

			got, err := evict.Stuck{Client: server.Client}.Observe(t.Context(), view, "")
			if !test.wantErr(err) {
				t.Errorf("got the error %v", err)
			}
			if diff := cmp.Diff(action.Progress{}, got); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
		})
	}
}
