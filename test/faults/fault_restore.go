package faults

import (
	"context"
	"errors"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// restore backs the apps up while rollouts are pending, and moves the campaign to a new cluster.
// The rounds go through restoring with and without the key, before and after restamp is installed.
func restore(ctx context.Context, e *episode) error {
	withKey, restampFirst := e.round%2 == 0, e.round%4 >= 2
	if !withKey {
		e.excuses = append(e.excuses, lostKey)
	}
	// The backup has none of restamp's Jobs, so a run that it caught halfway would count as failed.
	jobless := slices.DeleteFunc(slices.Clone(e.apps), func(a *app) bool { return a.has(byJob) })
	if err := e.bothWaves(ctx, jobless)(); err != nil {
		return err
	}
	key, err := e.key(ctx)
	if err != nil {
		return err
	}
	objects, err := e.backUp(ctx)
	if err := errors.Join(err, e.rest(ctx), e.close()); err != nil {
		return err
	}

	if err := e.openSite(ctx); err != nil {
		return err
	}
	defer e.unattended()()
	if withKey {
		restored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: key.Labels, Annotations: key.Annotations}, Data: key.Data}
		if _, err := e.cluster.Client.CoreV1().Secrets(ownNamespace).Create(ctx, restored, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if restampFirst {
		return errors.Join(e.install(ctx), e.putBack(ctx, objects))
	}
	e.optsIn = true
	return errors.Join(e.putBack(ctx, objects), e.install(ctx))
}

// backUp leaves out what a backup tool does: whatever only the old cluster can mean.
func (e *episode) backUp(ctx context.Context) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, a := range e.allApps() {
		for _, o := range append(a.sources(), a.workloads[0].object, a.workloads[1].object) {
			object, err := e.client(o.kind).Get(ctx, o.name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
				unstructured.RemoveNestedField(object.Object, "metadata", field)
			}
			unstructured.RemoveNestedField(object.Object, "status")
			if o.kind == jobKind {
				unstructured.RemoveNestedField(object.Object, "spec", "selector")
				for _, label := range []string{"controller-uid", batchv1.ControllerUidLabel} {
					unstructured.RemoveNestedField(object.Object, "spec", "template", "metadata", "labels", label)
				}
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// putBack restores the apps, lifts the holds that came with them, and has their authors carry on at once.
func (e *episode) putBack(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := e.create(ctx, object); err != nil {
			return err
		}
	}
	for _, a := range e.allApps() {
		if err := a.hold(ctx, e.site, false); err != nil {
			return err
		}
	}
	return e.bothWaves(ctx, e.apps)()
}
