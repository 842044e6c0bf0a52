package pods

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/apitest"
)

type objects = []apitest.Object

func podOf(name string, owner apitest.Object) apitest.Object {
	return apitest.Pod(name).OwnedBy(owner).Label("app", "web")
}

func earlier(workload apitest.Object) apitest.Object { return workload.EnvFrom("earlier") }

// withReplicaSets gives a workload the pods old and new, each of a revision of its own.
func withReplicaSets(workload apitest.Object) objects {
	old, present := apitest.ReplicaSet("web-1", earlier(workload)), apitest.ReplicaSet("web-2", workload)
	present = present.Set("spec.template.metadata.labels.pod-template-hash", "2")
	return objects{workload, old, present, podOf("old", old), podOf("new", present)}
}

// withControllerRevisions does the same. A StatefulSet labels its pods with
// a revision's name, and a DaemonSet with the hash that ends that name.
func withControllerRevisions(workload apitest.Object, prefix string) objects {
	const label = appsv1.ControllerRevisionHashLabelKey
	return objects{
		workload,
		apitest.ControllerRevision("web-1", earlier(workload)).Label(label, "1"),
		apitest.ControllerRevision("web-2", workload).Label(label, "2"),
		podOf("old", workload).Label(label, prefix+"1"),
		podOf("new", workload).Label(label, prefix+"2"),
	}
}

func TestStaying(t *testing.T) {
	halfway := func(workload apitest.Object) apitest.Object {
		return workload.Set("spec.replicas", 2).Set("status", apitest.Fields{"replicas": 2, "updatedReplicas": 1})
	}
	deployment, statefulSet := apitest.Deployment("web"), apitest.StatefulSet("web")
	daemonSet := apitest.DaemonSet("web").Set("status", apitest.Fields{"desiredNumberScheduled": 2, "updatedNumberScheduled": 1})
	set, stranger := apitest.ReplicaSet("web-2", deployment), apitest.ReplicaSet("canary-1", apitest.Deployment("canary")).Label("app", "web")
	bare := apitest.Pod("bare").Label("app", "web")
	orphan := apitest.Pod("orphan").Label("app", "web").Label(appsv1.ControllerRevisionHashLabelKey, "web-1")

	tests := map[string]struct {
		// The first is the workload.
		objects objects
		want    string
	}{
		"no pod": {objects{deployment, set}, ""},
		"a Deployment's own, among those that its selector matches": {
			objects{deployment, set, stranger, podOf("own", set), podOf("canary", stranger), bare, orphan}, "own",
		},
		"a StatefulSet's own, and an orphan that it will adopt": {
			objects{statefulSet, podOf("own", statefulSet), podOf("other", apitest.StatefulSet("other")), bare, orphan}, "orphan own",
		},
		"a pod that the selector no longer matches": {objects{deployment, set, podOf("own", set).Label("app", "debug")}, ""},
		"terminating and finished pods": {objects{
			deployment, set,
			podOf("terminating", set).Set("metadata.deletionTimestamp", at(created)),
			podOf("evicted", set).Set("status.phase", "Failed"),
			podOf("pending", set).Set("status.phase", "Pending"),
		}, "pending"},

		"a Deployment that rolls":                {withReplicaSets(halfway(deployment)), "new"},
		"one whose controller has yet to see it": {withReplicaSets(deployment.Set("metadata.generation", 2)), "new"},
		"one that is paused":                     {withReplicaSets(halfway(deployment).Set("spec.paused", true)), "new old"},
		"one whose status counts no old pod":     {withReplicaSets(deployment), "new old"},
		"an Argo Rollout, which may keep both":   {withReplicaSets(halfway(apitest.Rollout("web"))), "new old"},
		"a StatefulSet that rolls":               {withControllerRevisions(halfway(statefulSet), "web-"), "new"},
		"a DaemonSet that rolls":                 {withControllerRevisions(daemonSet, ""), "new"},
		"a partition": {
			withControllerRevisions(halfway(statefulSet).Set("spec.updateStrategy.rollingUpdate.partition", 1), "web-"), "new old",
		},
		"OnDelete": {withControllerRevisions(daemonSet.Set("spec.updateStrategy.type", "OnDelete"), ""), "new old"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t, test.objects...)
			staying, err := Staying(t.Context(), server.Client, test.objects[0].Workload(t, server.Kinds))
			if got := strings.Join(Names(staying), " "); err != nil || got != test.want {
				t.Errorf("got %q and %v, want %q", got, err, test.want)
			}
		})
	}
}

func TestStayingDoesNotTakeWhatItCannotTellForNoPods(t *testing.T) {
	deployment, rollout := apitest.Deployment("web"), apitest.Rollout("web")
	unknowable := func(err error) bool { return errors.Is(err, ErrUnknowable) }
	tests := map[string]struct {
		objects objects
		refused string
		want    func(error) bool
	}{
		"no selector":                    {objects{deployment.Set("spec.selector", nil)}, "", unknowable},
		"a custom kind's unknown owners": {objects{rollout, podOf("own", apitest.StatefulSet("between"))}, "", unknowable},
		"no right to list pods":          {withReplicaSets(deployment), "GET pods", apierrors.IsForbidden},
		"no right to list revisions":     {withReplicaSets(deployment), "GET replicasets", apierrors.IsForbidden},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := apitest.NewServer(t, test.objects...)
			server.Refuse(test.refused, http.StatusForbidden)
			if _, err := Staying(t.Context(), server.Client, test.objects[0].Workload(t, server.Kinds)); !test.want(err) {
				t.Errorf("got the error %v", err)
			}
		})
	}
}

func TestOwnedHasTerminatingPodsAndNoOrphans(t *testing.T) {
	set := apitest.StatefulSet("web")
	server := apitest.NewServer(t,
		podOf("own", set),
		podOf("terminating", set).Set("metadata.deletionTimestamp", at(created)),
		apitest.Pod("orphan").Label("app", "web").Label(appsv1.ControllerRevisionHashLabelKey, "web-1"),
	)
	owned, err := Owned(t.Context(), server.Client, set.Workload(t, server.Kinds))
	if want := []string{"own", "terminating"}; err != nil || !slices.Equal(Names(owned), want) {
		t.Errorf("got %v and %v, want %v", Names(owned), err, want)
	}
}
