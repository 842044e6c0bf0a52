package bench

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/bench/report"
)

func defaultsJob(ctx context.Context, s *session, job *report.Job) error {
	all := apps("app", s.count(1000))
	job.Work = fmt.Sprintf("Both sources of %d workloads change, with restamp's delays at their defaults. "+
		"In place of the controllers, the benchmark writes a status that shows each rollout complete as soon as it sees it.", len(all))
	return s.with(ctx, restamp(restampConfig{delays: true}), func(ctx context.Context, in *instance) error {
		if err := in.deploy(ctx, all); err != nil {
			return err
		}
		in.background(in.completeRollouts)
		if err := in.await(ctx, in.rolloutsComplete); err != nil {
			return err
		}
		took, err := in.roll(ctx, all)
		if err != nil {
			return err
		}
		// A second rollout would be held back by the delays. One that is asked
		// for now, of the workload that rolled last, comes after any such.
		lastOf := in.rollouts.soFar().lastOf
		last := slices.IndexFunc(all, func(a app) bool { return a.name == lastOf })
		if _, err := in.roll(ctx, only(configMap, all[last:last+1])); err != nil {
			return err
		}
		if err := in.awaitIdle(ctx); err != nil {
			return err
		}
		job.Row("Rollouts", report.Count).Add(in.name, float64(in.rollouts.soFar().count-1)).Exactly(float64(len(all)))
		job.Row("Time to the last rollout", report.Seconds).Add(in.name, took.Seconds())
		return nil
	})
}

// completeRollouts stands in for the controllers and the node, for workloads of one replica.
func (p *plane) completeRollouts(ctx context.Context) error {
	const status = `{"status":{"observedGeneration":%d,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1}}`
	return watchDeployments(ctx, p.client, namespace, func(d *appsv1.Deployment) error {
		if d.Status.ObservedGeneration == d.Generation {
			return nil
		}
		_, err := p.client.AppsV1().Deployments(namespace).
			Patch(ctx, d.Name, types.MergePatchType, fmt.Appendf(nil, status, d.Generation), metav1.PatchOptions{}, "status")
		return err
	})
}

func (p *plane) rolloutsComplete(ctx context.Context) error {
	list, err := p.client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range list.Items {
		if d := &list.Items[i]; d.Status.ObservedGeneration != d.Generation {
			// Listing is dear, and would slow the writer down.
			if err := pause(ctx, idleTime); err != nil {
				return err
			}
			return fmt.Errorf("the rollout of %s is not complete", d.Name)
		}
	}
	return nil
}
