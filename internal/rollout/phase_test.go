package rollout

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

func TestPhaseOfAWorkloadThatIsStarting(t *testing.T) {
	const (
		starting = `'{"v":1,"key":"k","starting":true,"sources":[]}'`
		cameUp   = `'{"v":1,"key":"k","sources":[]}'`
		noRecord = `''`
		unready  = "replicas: 1, updatedReplicas: 1, currentRevision: a, updateRevision: a"
		noDaemon = "desiredNumberScheduled: 1, updatedNumberScheduled: 1"
		onDelete = "updateStrategy: {type: OnDelete}"
	)
	statefulSet, daemonSet := workload.Kinds()[1], workload.Kinds()[2]
	for name, tc := range map[string]struct {
		kind                       *workload.Kind
		record, more, spec, status string
		age                        time.Duration
		want                       workload.Phase
	}{
		"no pod is ready yet":        {kind: statefulSet, record: starting, status: unready, want: workload.Rolling},
		"none has been ready":        {kind: statefulSet, record: starting, status: unready, age: time.Hour, want: workload.Failed},
		"within its own deadline":    {kind: statefulSet, record: starting, more: "restamp.io/progress-deadline: 2h", status: unready, age: time.Hour, want: workload.Rolling},
		"the pod is ready":           {kind: statefulSet, record: starting, status: unready + ", readyReplicas: 1", want: workload.Complete},
		"the pod has crashed since":  {kind: statefulSet, record: cameUp, status: unready, want: workload.Complete},
		"nobody has seen it start":   {kind: statefulSet, record: noRecord, status: unready, want: workload.Rolling},
		"on delete":                  {kind: statefulSet, record: starting, spec: onDelete, status: unready, want: workload.Rolling},
		"by eviction":                {kind: statefulSet, record: starting, more: "restamp.io/strategy: evict", spec: "replicas: 1, " + onDelete, status: unready, want: workload.Rolling},
		"no replicas":                {kind: statefulSet, record: starting, spec: "replicas: 0", want: workload.Empty},
		"a daemon is never ready":    {kind: daemonSet, record: starting, status: noDaemon, age: time.Hour, want: workload.Failed},
		"a daemon has crashed since": {kind: daemonSet, record: cameUp, status: noDaemon, age: time.Hour, want: workload.Complete},
	} {
		o := workload.Object{Kind: tc.kind}
		manifest := "{metadata: {annotations: {restamp.io/sources: " + tc.record + ", " + tc.more + "}}, spec: {" + tc.spec + "}, status: {" + tc.status + "}}"
		if err := yaml.Unmarshal([]byte(manifest), &o); err != nil {
			t.Fatal(err)
		}
		created := time.Unix(1000, 0)
		o.Metadata.CreationTimestamp.Time = created
		view, err := o.View(workload.Terms{Features: workload.Features{Eviction: true}})
		if got := Phase(view, created.Add(tc.age)); err != nil || got != tc.want {
			t.Errorf("%s: got phase %d (%v), want %d", name, got, err, tc.want)
		}
	}
}

func TestPhaseCountsFromTheLastChangeOfTheStatus(t *testing.T) {
	started := time.Unix(1000, 0)
	view := workload.View{
		Progress: workload.Progress{Phase: workload.Rolling, Deadline: 10 * time.Minute},
		Counts:   workload.Counts{Written: started.Add(8 * time.Minute)},
		Record:   &api.Record{Rollout: &api.Rollout{At: started}},
	}
	for elapsed, want := range map[time.Duration]workload.Phase{12 * time.Minute: workload.Rolling, 18 * time.Minute: workload.Failed} {
		if got := Phase(&view, started.Add(elapsed)); got != want {
			t.Errorf("after %v: got phase %d, want %d", elapsed, got, want)
		}
	}
}

func TestPhaseOfTheLastRollout(t *testing.T) {
	started := time.Unix(1000, 5e8)
	earlier, later := time.Unix(1000, 0), time.Unix(1001, 0)
	for name, tc := range map[string]struct {
		progress workload.Progress
		result   api.Result
		want     workload.Phase
	}{
		"a completed DaemonSet loses a pod":   {workload.Progress{Phase: workload.Rolling, AllUpdated: true}, api.ResultComplete, workload.Complete},
		"its last pod has never been ready":   {workload.Progress{Phase: workload.Rolling, AllUpdated: true}, "", workload.Failed},
		"a failed one is scaled to zero":      {workload.Progress{Phase: workload.Empty}, api.ResultFailed, workload.Failed},
		"a failed one recovers":               {workload.Progress{Phase: workload.Complete}, api.ResultFailed, workload.Complete},
		"the condition of the rollout before": {workload.Progress{Phase: workload.Failed, SelfTimed: true, Concluded: earlier, Deadline: 2 * time.Hour}, "", workload.Rolling},
		"the condition of this rollout":       {workload.Progress{Phase: workload.Failed, SelfTimed: true, Concluded: later, Deadline: 2 * time.Hour}, "", workload.Failed},
		"a completion from before it":         {workload.Progress{Phase: workload.Rolling, Finished: true, Concluded: earlier.Add(-time.Second), Deadline: 2 * time.Hour}, "", workload.Rolling},
		"a completed Deployment loses a pod":  {workload.Progress{Phase: workload.Rolling, Finished: true, Concluded: later}, "", workload.Complete},
	} {
		view := workload.View{Progress: tc.progress, Record: &api.Record{Rollout: &api.Rollout{At: started, Result: tc.result}}}
		if got := Phase(&view, started.Add(time.Hour)); got != tc.want {
			t.Errorf("%s: got phase %d, want %d", name, got, tc.want)
		}
	}
}
