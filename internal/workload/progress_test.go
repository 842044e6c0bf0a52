package workload

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"
)

func TestProgress(t *testing.T) {
	const (
		exceeded  = "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]"
		available = "conditions: [{type: Progressing, reason: NewReplicaSetAvailable}]"
		rolling   = "updateStrategy: {type: RollingUpdate, rollingUpdate: {}}"
		partition = "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}"
		onDelete  = "updateStrategy: {type: OnDelete}"
		twoRevs   = "currentRevision: a, updateRevision: b"
		oneRev    = "currentRevision: b, updateRevision: b"
	)
	kinds := Kinds()
	deployment, statefulSet, daemonSet := kinds[0], kinds[1], kinds[2]
	for _, tc := range []struct {
		name         string
		kind         *Kind
		spec, status string
		// behind is whether the controller has yet to see the spec.
		behind bool
		want   Progress
	}{
		// These follow kubectl rollout status, rule by rule.
		{name: "done", kind: deployment, spec: "replicas: 2", status: "replicas: 2, updatedReplicas: 2, availableReplicas: 2, " + available, want: Progress{Phase: Complete, Finished: true}},
		{name: "spec not observed", kind: deployment, status: "replicas: 1, updatedReplicas: 1, availableReplicas: 1, " + available, behind: true, want: Progress{Phase: Rolling, SelfTimed: true}},
		{name: "too few updated", kind: deployment, spec: "replicas: 2", status: "replicas: 1, updatedReplicas: 1, availableReplicas: 1", want: Progress{Phase: Rolling}},
		{name: "old pods remain", kind: deployment, spec: "replicas: 2", status: "replicas: 3, updatedReplicas: 2, availableReplicas: 3", want: Progress{Phase: Rolling}},
		{name: "ready but not available", kind: deployment, status: "replicas: 1, updatedReplicas: 1, readyReplicas: 1", want: Progress{Phase: Rolling}},
		{name: "deadline passed", kind: deployment, spec: "progressDeadlineSeconds: 600", status: exceeded, want: Progress{Phase: Failed, SelfTimed: true}},
		{name: "an earlier spec's deadline passed", kind: deployment, status: exceeded, behind: true, want: Progress{Phase: Rolling, SelfTimed: true}},

		{name: "done", kind: statefulSet, spec: "replicas: 3, " + rolling, status: "readyReplicas: 3, updatedReplicas: 3, " + oneRev, want: Progress{Phase: Complete, Finished: true}},
		{name: "spec not observed", kind: statefulSet, spec: rolling, status: "readyReplicas: 1, updatedReplicas: 1, " + oneRev, behind: true, want: Progress{Phase: Rolling, SelfTimed: true}},
		{name: "too few ready", kind: statefulSet, spec: "replicas: 3, " + rolling, status: "readyReplicas: 2, updatedReplicas: 3, " + twoRevs, want: Progress{Phase: Rolling}},
		{name: "too few updated", kind: statefulSet, spec: "replicas: 3, " + rolling, status: "readyReplicas: 3, updatedReplicas: 2, " + twoRevs, want: Progress{Phase: Rolling}},
		{name: "partition not reached", kind: statefulSet, spec: "replicas: 3, " + partition, status: "readyReplicas: 3, " + twoRevs, want: Progress{Phase: Rolling}},
		{name: "partition reached", kind: statefulSet, spec: "replicas: 3, " + partition, status: "readyReplicas: 3, updatedReplicas: 1, " + twoRevs, want: Progress{Phase: Complete}},
		{name: "no parameters, two revisions", kind: statefulSet, status: "readyReplicas: 1, updatedReplicas: 1, " + twoRevs, want: Progress{Phase: Rolling}},
		{name: "no parameters, one revision", kind: statefulSet, status: "readyReplicas: 1, " + oneRev, want: Progress{Phase: Complete, Finished: true}},

		{name: "done", kind: daemonSet, status: "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2", want: Progress{Phase: Complete, AllUpdated: true}},
		{name: "spec not observed", kind: daemonSet, status: "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2", behind: true, want: Progress{Phase: Rolling, SelfTimed: true}},
		{name: "too few updated", kind: daemonSet, status: "desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2", want: Progress{Phase: Rolling}},
		{name: "too few available", kind: daemonSet, status: "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1", want: Progress{Phase: Rolling, AllUpdated: true}},

		// These are distinctions that kubectl has no need of.
		{name: "paused", kind: deployment, spec: "paused: true", status: "replicas: 1", behind: true, want: Progress{Phase: Paused, SelfTimed: true}},
		{name: "no replicas", kind: deployment, spec: "replicas: 0", behind: true, want: Progress{Phase: Empty, SelfTimed: true}},
		{name: "no nodes", kind: daemonSet, status: "desiredNumberScheduled: 0", want: Progress{Phase: Empty}},
		{name: "deadline switched off", kind: deployment, spec: "progressDeadlineSeconds: 2147483647", want: Progress{Phase: Rolling}},
		{name: "not timed while it seems complete", kind: deployment, spec: "progressDeadlineSeconds: 600", status: "replicas: 2, updatedReplicas: 1, " + available, want: Progress{Phase: Rolling}},
		{name: "crashed after it finished", kind: deployment, status: "replicas: 1, updatedReplicas: 1, " + available, want: Progress{Phase: Rolling, Finished: true}},
		{name: "crashed after it finished", kind: statefulSet, spec: rolling, status: "updatedReplicas: 1, " + oneRev, want: Progress{Phase: Rolling, Finished: true}},
		{name: "on delete", kind: statefulSet, spec: onDelete, status: twoRevs, want: Progress{Phase: OnDelete}},
		{name: "on delete", kind: daemonSet, spec: onDelete, status: "desiredNumberScheduled: 2", want: Progress{Phase: OnDelete}},
	} {
		t.Run(tc.kind.String()+"/"+tc.name, func(t *testing.T) {
			o := Object{Kind: tc.kind}
			if err := yaml.Unmarshal([]byte("{spec: {"+tc.spec+"}, status: {"+tc.status+"}}"), &o); err != nil {
				t.Fatal(err)
			}
			o.Metadata.Generation, o.Status.ObservedGeneration = 2, 2
			if tc.behind {
				o.Metadata.Generation++
			}
			if diff := cmp.Diff(tc.want, o.Progress(), cmpopts.IgnoreFields(Progress{}, "Unhealthy", "Deadline")); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
		})
	}
}

func TestProgressSince(t *testing.T) {
	for _, tc := range []struct {
		name     string
		progress Progress
		elapsed  time.Duration
		want     Phase
	}{
		{"within the default deadline", Progress{Phase: Rolling, Deadline: defaultDeadline}, 10*time.Minute - time.Second, Rolling},
		{"at the default deadline", Progress{Phase: Rolling, Deadline: defaultDeadline}, 10 * time.Minute, Failed},
		{"with a deadline of its own", Progress{Phase: Rolling, SelfTimed: true}, time.Hour, Rolling},
		{"complete, however late", Progress{Phase: Complete}, time.Hour, Complete},
		{"paused, however long", Progress{Phase: Paused}, time.Hour, Paused},
	} {
		var started time.Time
		if got := tc.progress.Since(started, started.Add(tc.elapsed)); got != tc.want {
			t.Errorf("%s: got phase %d, want %d", tc.name, got, tc.want)
		}
	}
}
