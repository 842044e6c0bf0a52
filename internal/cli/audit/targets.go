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
)

func replicaSets() schema.GroupVersionResource {
	return appsv1.SchemeGroupVersion.WithResource("replicasets")
}

func jobs() schema.GroupVersionResource { return batchv1.SchemeGroupVersion.WithResource("jobs") }

// resolve reads KIND/NAME ..., or KIND NAME ..., and takes pods and ReplicaSets beside what the other commands do.
func resolve(ctx context.Context, reader *cluster.Reader, args []string) ([]cluster.Target, error) {
	prefix := ""
	if len(args) > 1 && !strings.Contains(strings.Join(args, ""), "/") {
		prefix = args[0] + "/"
		args = args[1:]
	}
	var targets []cluster.Target
	for _, arg := range args {
		target, err := resolveOne(ctx, reader, prefix+arg)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func resolveOne(ctx context.Context, reader *cluster.Reader, arg string) (cluster.Target, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if name == "" || strings.Contains(name, "/") {
		return reader.Target(ctx, arg)
	}
	target := cluster.Target{Name: inspect.Name{Namespace: reader.Home, Name: name}}
	switch strings.TrimSuffix(strings.ToLower(kind), "."+appsv1.GroupName) {
	case "pod", "pods", "po":
		target.Kind = audit.PodKind
		target.Resource = corev1.SchemeGroupVersion.WithResource("pods")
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
		case apierrors.IsNotFound(err):
			return fmt.Errorf("found no %s in namespace %s", target.Local(), target.Namespace)
		case err != nil:
			return fmt.Errorf("could not read %s: %s", target.Qualified(), cluster.Why(err))
		}
	}
	return nil
}
