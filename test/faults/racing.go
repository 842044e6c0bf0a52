package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// racing is the mix of the racers. A value on which a pod may start stands for the given time.
func racing(stands time.Duration) []action {
	alone, withPod := passingValue(settle/2, false), passingValue(stands, true)
	return []action{alone, withPod, underHold(alone), underHold(withPod), releaseFolder(0), releaseFolder(settle / 2)}
}

func underHold(act action) action {
	return func(ctx context.Context, s *site, a *app) error {
		return errors.Join(a.hold(ctx, s, true), act(ctx, s, a))
	}
}

// passingValue changes a source and changes it back.
func passingValue(stands time.Duration, podStarts bool) action {
	return func(ctx context.Context, s *site, a *app) error {
		source := a.anySource()
		before, err := s.valueOf(ctx, source)
		if err != nil {
			return err
		}
		if err := s.set(ctx, source, ""); err != nil {
			return err
		}
		over := time.After(stands)
		if podStarts {
			err = s.deletePod(ctx, a.anyWorkload())
		}
		<-over
		return errors.Join(err, s.setTo(ctx, source, before, ""))
	}
}

func (a *app) anyWorkload() workload {
	if sometimes() {
		return a.workloads[1]
	}
	return a.workloads[0]
}

func (s *site) valueOf(ctx context.Context, source object) (value string, err error) {
	client := s.cluster.Client.CoreV1()
	err = await(ctx, "the API server", func(ctx context.Context) error {
		if source.kind == secretKind {
			secret, err := client.Secrets(appNamespace).Get(ctx, source.name, metav1.GetOptions{})
			value = string(secret.Data["value"])
			return err
		}
		configMap, err := client.ConfigMaps(appNamespace).Get(ctx, source.name, metav1.GetOptions{})
		value = configMap.Data["value"]
		return err
	})
	return value, err
}

// deletePod takes one of the workload's pods away, if it has any yet, so that another starts.
func (s *site) deletePod(ctx context.Context, w workload) error {
	client := s.cluster.Client.CoreV1().Pods(appNamespace)
	return s.write(ctx, w.name, func(ctx context.Context) error {
		pods, err := client.List(ctx, metav1.ListOptions{LabelSelector: podLabel + "=" + w.name})
		if err != nil || len(pods.Items) == 0 {
			return err
		}
		victim := pods.Items[0]
		s.ledger.expectDeletion(victim.UID)
		err = client.Delete(ctx, victim.Name, *metav1.NewPreconditionDeleteOptions(string(victim.UID)))
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
}

// releaseFolder writes in the order of kubectl apply -f: the ConfigMap, the workloads, and then the Secret.
// With a gap before the Secret, the new pods start on its old value, and are still unready when it comes.
func releaseFolder(gap time.Duration) action {
	return func(ctx context.Context, s *site, a *app) error {
		began := time.Now()
		a.image = "app:" + rand.Text()
		s.warmUntil.Store(a.image, began.Add(2*gap))
		err := errors.Join(s.set(ctx, a.configMap, a.image), a.apply(ctx, s, (*site).patch, nil))
		a.slowRelease = time.Since(began) >= settle
		time.Sleep(gap)
		return errors.Join(err, s.set(ctx, a.secret, a.image))
	}
}

func (s *site) warmsUp(pod *corev1.Pod) bool {
	stored, _ := s.warmUntil.Load(pod.Spec.Containers[0].Image)
	until, _ := stored.(time.Time)
	return time.Now().Before(until)
}
