package workload

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// ErrNotServed is about a kind whose CRD is not installed.
var ErrNotServed = errors.New("the API server does not serve it")

// Discover notes where the kind is served, and returns the names that kubectl takes
// for it. It takes the most preferred version that has the kind, which need not be the group's.
func (k *Kind) Discover(ctx context.Context, client discovery.DiscoveryInterface) ([]string, error) {
	// Aggregated discovery would send every resource of every group.
	byGroup := discovery.ToDiscoveryInterfaceWithContext(client.WithLegacy())
	all, err := byGroup.ServerGroupsWithContext(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all.Groups, func(group metav1.APIGroup) bool { return group.Name == k.Group })
	if i < 0 {
		return nil, ErrNotServed
	}
	for _, version := range all.Groups[i].Versions {
		served, err := byGroup.ServerResourcesForGroupVersionWithContext(ctx, version.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range served.APIResources {
			if strings.EqualFold(r.Kind, k.Kind) && r.Namespaced && !strings.Contains(r.Name, "/") {
				k.resource.Store(&schema.GroupVersionResource{Group: k.Group, Version: version.Version, Resource: r.Name})
				return append(r.ShortNames, r.Name, strings.ToLower(r.Kind)), nil
			}
		}
	}
	return nil, ErrNotServed
}
