package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// modesAnnotation holds "TIME MODES".
const modesAnnotation = "restamp.io/opt-in-since"

// modesSince returns since when the instance has run with these opt-in modes,
// which it notes on the Lease. If it cannot tell, the answer is now.
func modesSince(
	ctx context.Context,
	leases coordinationv1client.LeaseInterface,
	name, modes string,
) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	now := time.Now().UTC().Truncate(time.Second)
	note := now.Format(time.RFC3339) + " " + modes

	lease, err := leases.Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return now, err
	}
	at, noted, _ := strings.Cut(lease.Annotations[modesAnnotation], " ")
	switch since, unreadable := time.Parse(time.RFC3339, at); {
	case noted == modes && (modes == "" || unreadable == nil):
		return since, nil
	case err != nil:
		meta := metav1.ObjectMeta{Name: name, Annotations: map[string]string{modesAnnotation: note}}
		_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta}, metav1.CreateOptions{})
	default:
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, modesAnnotation, note)
		_, err = leases.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return now, err
}
