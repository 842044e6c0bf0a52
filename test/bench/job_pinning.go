package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/bench/report"
)

const (
	podsPerWorkload = 3
	pinningRatio    = 1.2
)

const pinningOn = "pinning: {enabled: true, secrets: true}"

func pinningJob(ctx context.Context, s *session, job *report.Job) error {
	all, timed := apps("app", s.count(1000)), apps("timed", s.count(100))
	job.Work = fmt.Sprintf("%d workloads with a ConfigMap and a Secret each get a ReplicaSet and %d pods, are all rolled, and get those again: "+
		"once with pinning off, and once with both sources pinned. For the times, %d get theirs one pod at a time, "+
		"and the subjects take turns. Runs: %d.", len(all), podsPerWorkload, len(timed), s.Runs)
	return errors.Join(s.measurePinnedMemory(ctx, job, all), s.timePinnedPods(ctx, job, timed))
}

func (s *session) measurePinnedMemory(ctx context.Context, job *report.Job, all []app) error {
	var unpinned, pinned memory
	measure := func(pin bool, peak *memory) func(context.Context, *instance) error {
		return func(ctx context.Context, in *instance) (err error) {
			*peak, err = in.rollPods(ctx, all, pin)
			return err
		}
	}
	if err := s.with(ctx, restamp(restampConfig{}), measure(false, &unpinned)); err != nil {
		return err
	}
	if err := s.with(ctx, restamp(restampConfig{values: pinningOn}), measure(true, &pinned)); err != nil {
		return err
	}
	peakRows(job, ", unpinned").add(report.Restamp, unpinned)
	peakRows(job, ", pinned").add(report.Restamp, pinned).resident.AtMostTimes(pinningRatio, unpinned.resident, "unpinned")
	return nil
}

// podRows are the times for the first pod of a revision, which makes the copies, and for the others.
type podRows struct{ first, later *report.Row }

func (s *session) timePinnedPods(ctx context.Context, job *report.Job, all []app) error {
	rows := func(variant string) podRows {
		return podRows{
			first: job.Row("Creating a revision's first pod, "+variant, report.Milliseconds),
			later: job.Row("Creating a later pod, "+variant, report.Milliseconds),
		}
	}
	unpinned, pinned := rows("unpinned"), rows("pinned")
	measure := func(pin bool, rows podRows) func(context.Context, *instance) error {
		return func(ctx context.Context, in *instance) error { return in.timePods(ctx, all, pin, rows) }
	}
	err := s.inTurn(ctx,
		turn{restamp(restampConfig{}), measure(false, unpinned)},
		turn{bareWebhook("pods"), measure(false, unpinned)},
		turn{restamp(restampConfig{values: pinningOn}), measure(true, pinned)},
	)
	if err != nil {
		return err
	}
	pinned.later.AtMostTimes(2, unpinned.later.Median(report.Restamp), "unpinned")
	return nil
}

func (in *instance) timePods(ctx context.Context, all []app, pin bool, rows podRows) error {
	if err := errors.Join(in.deployForPods(ctx, all, pin), in.awaitIdle(ctx)); err != nil {
		return err
	}
	var first, later []float64
	for _, a := range all {
		took, err := in.startPods(ctx, a, pin)
		if err != nil {
			return err
		}
		first = append(first, took[0])
		later = append(later, took[1:]...)
	}
	rows.first.Add(in.name, report.Percentile(first, 50))
	rows.later.Add(in.name, report.Percentile(later, 50))
	return nil
}

// rollPods returns the peak after two revisions of each app have had their pods.
func (in *instance) rollPods(ctx context.Context, all []app, pin bool) (memory, error) {
	startAll := func() error {
		return inParallel(ctx, writers, all, func(ctx context.Context, a app) error {
			_, err := in.startPods(ctx, a, pin)
			return err
		})
	}
	if err := in.deployForPods(ctx, all, pin); err != nil {
		return memory{}, err
	}
	if err := startAll(); err != nil {
		return memory{}, err
	}
	if _, err := in.roll(ctx, all); err != nil {
		return memory{}, err
	}
	if err := startAll(); err != nil {
		return memory{}, err
	}
	return in.peak(ctx)
}

func (in *instance) deployForPods(ctx context.Context, all []app, pin bool) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := in.client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := in.createSources(ctx, sourcesOf(all)); err != nil {
		return err
	}
	return inParallel(ctx, writers, all, func(ctx context.Context, a app) error {
		d := a.deployment()
		if pin {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, "restamp.io/pin", "configmap/*, secret/"+only(secret, []app{a})[0].sources[0].name)
		}
		return in.admit(ctx, d)
	})
}

// startPods stands in for the controllers. A pod that misses its pins would look fast, so that fails.
func (in *instance) startPods(ctx context.Context, a app, pin bool) (took []float64, err error) {
	d, err := in.client.AppsV1().Deployments(namespace).Get(ctx, a.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	ownedBy := func(owner metav1.Object, kind string) []metav1.OwnerReference {
		return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
	}
	set, err := in.client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(a.name, "-", d.Generation), OwnerReferences: ownedBy(d, "Deployment")},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(podsPerWorkload)), Selector: d.Spec.Selector, Template: d.Spec.Template},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	for i := range podsPerWorkload {
		pod := &corev1.Pod{ObjectMeta: d.Spec.Template.ObjectMeta, Spec: d.Spec.Template.Spec}
		pod.Name, pod.OwnerReferences = fmt.Sprint(set.Name, "-", i), ownedBy(set, "ReplicaSet")
		began := time.Now()
		if pod, err = in.client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
		if took = append(took, milliseconds(time.Since(began))); pin != (pod.Labels["restamp.io/pinned"] == "true") {
			return nil, fmt.Errorf("the pod %s is pinned: %t; its annotations are %v", pod.Name, !pin, pod.Annotations)
		}
	}
	return took, nil
}
