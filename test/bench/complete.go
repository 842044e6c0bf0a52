package bench

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// deployAndComplete deploys the apps, and returns when their status shows them rolled out. Each
// later rollout is completed too, since restamp's limit on rollouts in flight waits for that.
func (in *instance) deployAndComplete(ctx context.Context, all []app) error {
	if err := in.deploy(ctx, all); err != nil {
		return err
	}
	in.background(in.completeRollouts)
	return in.await(ctx, in.rolloutsComplete)
}

// completeRollouts stands in for the controllers and the node, for workloads of one replica.
func (p *plane) completeRollouts(ctx context.Context) error {
	const status = `{"status":{"observedGeneration":%d,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1,
		"conditions":[{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable","lastUpdateTime":%q}]}}`
	return watchDeployments(ctx, p.client, namespace, func(d *appsv1.Deployment) error {
		if d.Status.ObservedGeneration == d.Generation {
			return nil
		}
		patch := fmt.Appendf(nil, status, d.Generation, time.Now().Format(time.RFC3339))
		_, err := p.client.AppsV1().Deployments(namespace).Patch(ctx, d.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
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
