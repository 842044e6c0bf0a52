package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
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

// podTimes are milliseconds: for the first pod of a revision, which makes the copies, and for the others.
type podTimes struct{ first, later []float64 }

func pinningJob(ctx context.Context, s *session, job *report.Job) error {
	all := apps("app", s.count(1000))
	job.Work = fmt.Sprintf("%d workloads with a ConfigMap and a Secret each get a ReplicaSet and %d pods, are all rolled, and get those again: "+
		"once with pinning off, and once with both sources pinned. Then 100 more get theirs one pod at a time, for the times.", len(all), podsPerWorkload)
	var unpinned memory
	for _, pin := range []bool{false, true} {
		config, variant := restampConfig{}, ", unpinned"
		if pin {
			config.values, variant = "pinning: {enabled: true, secrets: true}", ", pinned"
		}
		if err := s.with(ctx, restamp(config), func(ctx context.Context, in *instance) error {
			peak, times, err := in.runPods(ctx, all, apps("timed", s.count(100)), pin)
			if err != nil {
				return err
			}
			if cells := peakRows(job, variant).add(in.name, peak); pin {
				cells.resident.AtMostTimes(pinningRatio, unpinned.resident, "unpinned")
			}
			unpinned = peak
			job.Row("Creating a revision's first pod"+variant, report.Milliseconds).Add(in.name, report.Percentile(times.first, 50))
			job.Row("Creating a later pod"+variant, report.Milliseconds).Add(in.name, report.Percentile(times.later, 50))
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (in *instance) runPods(ctx context.Context, all, timed []app, pin bool) (peak memory, times podTimes, err error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := in.client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return peak, times, err
	}
	deploy := func(apps []app) error {
		return errors.Join(in.createSources(ctx, sourcesOf(apps)), inParallel(ctx, writers, apps, func(ctx context.Context, a app) error {
			d := a.deployment()
			if pin {
				metav1.SetMetaDataAnnotation(&d.ObjectMeta, "restamp.io/pin", "configmap/*, secret/"+only(secret, []app{a})[0].sources[0].name)
			}
			return in.admit(ctx, d)
		}))
	}
	var mu sync.Mutex
	start := func(apps []app, workers int) error {
		times = podTimes{}
		return inParallel(ctx, workers, apps, func(ctx context.Context, a app) error {
			took, err := in.startPods(ctx, a, pin)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				times.first, times.later = append(times.first, took[0]), append(times.later, took[1:]...)
			}
			return err
		})
	}
	for _, step := range []func() error{
		func() error { return deploy(all) },
		func() error { return start(all, writers) },
		func() error { _, err := in.roll(ctx, all); return err },
		func() error { return start(all, writers) },
		func() (err error) { peak, err = in.peak(ctx); return err },
		func() error { return errors.Join(deploy(timed), in.awaitIdle(ctx)) },
		func() error { return start(timed, 1) },
	} {
		if err = step(); err != nil {
			break
		}
	}
	return peak, times, err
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
