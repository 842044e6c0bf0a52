package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/audit"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

func replicaSets() schema.GroupVersionResource {
	return appsv1.SchemeGroupVersion.WithResource("replicasets")
}

func podResource() schema.GroupVersionResource { return corev1.SchemeGroupVersion.WithResource("pods") }

func jobs() schema.GroupVersionResource { return batchv1.SchemeGroupVersion.WithResource("jobs") }

// targetsOf takes whatever matches, whether or not it has opted in. With no KIND, labels choose pods too.
// A survey has no target.
func targetsOf(ctx context.Context, reader *cluster.Reader, s cluster.Selection) ([]cluster.Target, error) {
	if !s.ByLabels() || len(s.Kinds) == 0 && s.Labels.Empty() {
		return s.Targets, nil
	}
	var examples []cluster.Target
	kinds := s.Kinds
	if len(kinds) == 0 {
		kinds = reader.Kinds()
		examples = append(examples, cluster.Target{Name: inspect.Name{Kind: audit.PodKind}, Resource: podResource()})
	}
	for _, kind := range kinds {
		if err := reader.Locate(ctx, kind); errors.Is(err, workload.ErrNotServed) {
			continue
		} else if err != nil {
			return nil, err
		}
		examples = append(examples, cluster.WorkloadTarget(kind, "", ""))
	}

	targets := s.Targets
	for _, example := range examples {
		found, err := reader.Like(ctx, example, s)
		if err != nil {
			return nil, err
		}
		targets = append(targets, found...)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("found nothing %s", s.Bounds())
	}
	return targets, nil
}

// parseTarget takes pods and ReplicaSets beside what the other commands do.
func parseTarget(ctx context.Context, reader *cluster.Reader, arg string) (cluster.Target, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if name == "" || strings.Contains(name, "/") {
		return reader.Target(ctx, arg)
	}
	target := cluster.Target{Name: inspect.Name{Namespace: reader.Home, Name: name}}
	switch strings.TrimSuffix(strings.ToLower(kind), "."+appsv1.GroupName) {
	case "pod", "pods", "po":
		target.Kind = audit.PodKind
		target.Resource = podResource()
	case "replicaset", "replicasets", "rs":
		target.Kind = audit.ReplicaSetKind
		target.Resource = replicaSets()
	default:
		return reader.Target(ctx, arg)
	}
	return target, nil
}

func isSource(target cluster.Target) bool { return target.Ref() != api.Ref{} }

func validate(targets []cluster.Target) error {
	for _, target := range targets {
		switch {
		case target.IsNamespace():
			return errors.New("this command takes a namespace as -n NAME")
		case isSource(target) && target.Ref().Kind == api.SecretProviderClass:
			return errors.New("an audit does not cover the volumes of the Secrets Store CSI driver")
		}
	}
	return nil
}

// mustExist keeps a typo from passing for an object that has no old container.
func mustExist(ctx context.Context, reader *cluster.Reader, targets []cluster.Target) error {
	for _, target := range targets {
		switch _, err := reader.Meta(ctx, target); {
		case apierrors.IsNotFound(err) && target.MayHaveEnded():
		case apierrors.IsNotFound(err):
			return fmt.Errorf("found no %s in namespace %s", target.Local(), target.Namespace)
		case err != nil:
			return fmt.Errorf("could not read %s: %s", target.Qualified(), cluster.Why(err))
		}
	}
	return nil
}
