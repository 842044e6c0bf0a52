package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// A Target is an object that a command line can name: a workload, a source or a namespace.
type Target struct {
	inspect.Name
	Resource schema.GroupVersionResource
	// APIKind is the kind as manifests spell it.
	APIKind string
	// WorkloadKind is nil unless it is a workload.
	WorkloadKind *workload.Kind
	// Implied is whether a manifest or a listing has it, and not the command line.
	// It is then passed over if the command has nothing to do with it.
	Implied bool
}

// TargetOf is for a workload that has been read.
func TargetOf(s inspect.Standing) Target {
	return WorkloadTarget(s.View.Kind, s.View.Namespace, s.View.Name)
}

// MayHaveEnded reports whether it is a manifest's Job, which may have been cleaned up since.
func (t Target) MayHaveEnded() bool {
	return t.Implied && t.IsWorkload() && t.WorkloadKind.RunsJobs() && !t.WorkloadKind.IsCronJob()
}

// WorkloadTarget needs a kind that has been located.
func WorkloadTarget(kind *workload.Kind, namespace, name string) Target {
	return Target{
		Name:         inspect.Name{Namespace: namespace, Kind: kind.String(), Name: name},
		Resource:     kind.Resource(),
		APIKind:      kind.Kind,
		WorkloadKind: kind,
	}
}

// SourceTarget is for a ConfigMap, Secret or SecretProviderClass.
func SourceTarget(ref api.Ref) Target {
	return Target{Name: inspect.SourceName(ref), Resource: ref.Kind.API(), APIKind: ref.Kind.Kind()}
}

// NamespaceTarget is for a namespace.
func NamespaceTarget(name string) Target {
	return Target{
		Name:     inspect.Name{Kind: setting.NamespaceKind, Name: name},
		Resource: api.Namespaces(),
		APIKind:  "Namespace",
	}
}

// IsWorkload reports whether the target is one.
func (t Target) IsWorkload() bool { return t.WorkloadKind != nil }

// IsNamespace reports whether the target is one.
func (t Target) IsNamespace() bool { return t.Kind == setting.NamespaceKind }

// IsSource reports whether the target is one.
func (t Target) IsSource() bool { return !t.IsWorkload() && !t.IsNamespace() }

// Target reads KIND/NAME.
func (r *Reader) Target(ctx context.Context, arg string) (Target, error) {
	if ref, err := api.ParseRef(arg, r.Home); err == nil {
		return SourceTarget(ref), nil
	}
	kindName, name, _ := strings.Cut(arg, "/")
	if kindName == "" || name == "" || strings.Contains(name, "/") {
		return Target{}, fmt.Errorf("write %q as KIND/NAME, such as deploy/web or secret/db", arg)
	}
	if slices.Contains([]string{"namespace", "namespaces", "ns"}, strings.ToLower(kindName)) {
		return NamespaceTarget(name), nil
	}
	kind, err := r.KindNamed(ctx, kindName)
	if err != nil {
		return Target{}, err
	}
	return WorkloadTarget(kind, r.Home, name), nil
}
