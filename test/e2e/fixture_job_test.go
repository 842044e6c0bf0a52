package e2e

import (
	"fmt"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	onChangeKey = "restamp.io/on-change"
	jobs        = "jobs: {enabled: true}"
)

func runOnChange() option { return annotation(onChangeKey, "run") }

// A runner is a Job or CronJob whose Jobs are counted, however briefly they exist.
type runner struct {
	*workload
	mu sync.Mutex
	// started says of each Job that it has owned whether that was ever resumed.
	started map[types.UID]bool
}

// runner creates one. A CronJob's schedule is for the 29th of February. Without the gate, a Job succeeds at once.
func (ns *namespace) runner(kind workloadKind, name string, options ...option) *runner {
	t, client := ns.t, suite.cluster.Client.BatchV1()
	t.Helper()
	r := &runner{workload: ns.workload(kind, name, options...), started: map[types.UID]bool{}}
	note := func(object any) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if j, ok := object.(*batchv1.Job); ok && len(j.OwnerReferences) > 0 && j.OwnerReferences[0].Name == name {
			r.started[j.UID] = r.started[j.UID] || !*j.Spec.Suspend
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "jobs", ns.name, fields.Everything()),
		ObjectType:    &batchv1.Job{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, object any) { note(object) }},
	})
	go informer.RunWithContext(t.Context())
	cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced)

	m := fromJSON[*manifest](t, toJSON(t, r.manifest()))
	m.pod().RestartPolicy = corev1.RestartPolicyNever
	spec := batchv1.JobSpec{Template: m.Spec.Template, BackoffLimit: new(int32(0))}
	var err error
	if kind == job {
		_, err = client.Jobs(ns.name).Create(t.Context(), &batchv1.Job{ObjectMeta: m.ObjectMeta, Spec: spec}, metav1.CreateOptions{})
	} else {
		// As in a chart, the same labels and annotations are on everything.
		template := batchv1.JobTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: m.Labels, Annotations: m.Annotations}, Spec: spec}
		_, err = client.CronJobs(ns.name).Create(t.Context(), &batchv1.CronJob{ObjectMeta: m.ObjectMeta, Spec: batchv1.CronJobSpec{Schedule: "0 0 29 2 *", JobTemplate: template}}, metav1.CreateOptions{})
	}
	must(t, err)
	return r
}

// wantJobs asserts the exact total of its Jobs, and that each has been started.
func (r *runner) wantJobs(want int) {
	r.ns.t.Helper()
	check := func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		started := 0
		for _, is := range r.started {
			if is {
				started++
			}
		}
		if started != want || len(r.started) != want {
			return fmt.Errorf("%v has had %d Jobs, of which %d started, want %d", r, len(r.started), started, want)
		}
		return nil
	}
	eventually(r.ns.t, check)
	r.ns.awaitDecisions(defaultSettle)
	must(r.ns.t, check())
}

// lastJob is the name that explain gives.
func (c *caller) lastJob(r *runner) string {
	c.ns.t.Helper()
	return fromJSON[struct {
		Workload struct{ LastRollout struct{ Job string } }
	}](c.ns.t, []byte(c.ask("explain", r.String(), "-o", "json"))).Workload.LastRollout.Job
}
